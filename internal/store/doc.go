// Package store keeps gasto's data in SQLite or PostgreSQL. All of gasto's SQL is here.
//
// DB.Read and DB.Write run a function with a transaction, a Tx. Its queries are grouped by
// table, as in tx.Keys().Insert(key), and each group has a file named after it. There is one
// writer at a time, across all processes. The SQL is written once, in SQLite's dialect.
//
// Start with these files, which follow a call from its storage to a report:
//
//   - db.go, tx.go and write.go: transactions, and how writes share a commit.
//   - calls.go and codec.go: up to 128 calls of a run are packed into one row, a call block.
//   - callindex.go: finds the blocks in which a newly reported call may already be stored.
//   - runs.go and rollups.go: the totals by run and by quarter of an hour, which reports read.
//   - cache.go: packed copies of runs and rollups, which make large reports fast.
//   - accounts.go, holds.go and ledgers.go: what is spent and held under each cap.
//
// The schema is the files in migrations/, applied in order. To change it, add a file with the
// next number, and never edit one that was released. Migration 16 renames several tables of
// the earlier files.
package store
