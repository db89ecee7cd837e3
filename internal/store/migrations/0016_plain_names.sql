-- Gives nine tables the names that the code uses. No row changes. Indexes keep
-- their names, because SQLite can only rename an index by building it again.
ALTER TABLE pages     RENAME TO call_blocks;
ALTER TABLE hints     RENAME TO call_index;
ALTER TABLE hint_log  RENAME TO call_index_log;
ALTER TABLE packs     RENAME TO cache_blocks;
ALTER TABLE memos     RENAME TO cached_results;
ALTER TABLE passes    RENAME TO sessions;
ALTER TABLE arrivals  RENAME TO last_seen;
ALTER TABLE below     RENAME TO subtree_totals;
ALTER TABLE relatives RENAME TO linked_runs;

ALTER TABLE call_index RENAME COLUMN hint TO index_key;
ALTER TABLE call_index RENAME COLUMN page_id TO block_id;

-- Earlier releases recognize a backup by this name. Without it they would call a
-- newer backup damaged, instead of asking for an upgrade.
CREATE VIEW hint_log AS SELECT 1 AS unused;
