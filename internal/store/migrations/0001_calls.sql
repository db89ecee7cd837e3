-- Times are milliseconds since 1970 UTC, and money is nano-dollars.

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE runs (
    id             INTEGER PRIMARY KEY,
    workspace      TEXT    NOT NULL,
    name           TEXT    NOT NULL,
    client         TEXT    NOT NULL,
    scope          TEXT    NOT NULL,
    parent_id      INTEGER NOT NULL, -- 0 for a root
    origin         TEXT    NOT NULL,
    cause          TEXT    NOT NULL, -- the trigger, which is a word of SQL's
    state          TEXT    NOT NULL,
    error_code     TEXT    NOT NULL,
    labels         TEXT    NOT NULL,
    born_at        INTEGER NOT NULL,
    started_at     INTEGER NOT NULL,
    ended_at       INTEGER NOT NULL,
    hidden_known   INTEGER NOT NULL,
    managed        INTEGER NOT NULL,
    agent          TEXT    NOT NULL, -- one of the labels, again, for its index
    revision       INTEGER NOT NULL, -- rises whenever one of the run's calls changes
    calls          INTEGER NOT NULL,
    unpriced_calls INTEGER NOT NULL,
    partial_calls  INTEGER NOT NULL,
    cost           INTEGER NOT NULL,
    hidden         INTEGER NOT NULL,
    estimated      INTEGER NOT NULL,
    input          INTEGER NOT NULL,
    cache_read     INTEGER NOT NULL,
    cache_write_5m INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    output         INTEGER NOT NULL,
    web_searches   INTEGER NOT NULL,
    images         INTEGER NOT NULL
);
CREATE UNIQUE INDEX runs_by_name ON runs (name, workspace, client, scope);
CREATE INDEX runs_by_agent ON runs (workspace, agent, id) WHERE agent <> '';
CREATE INDEX runs_by_parent ON runs (parent_id) WHERE parent_id > 0;

-- What all the runs below a run have spent, so that its limits are checked in constant time.
CREATE TABLE below (
    run_id INTEGER PRIMARY KEY,
    cost   INTEGER NOT NULL,
    calls  INTEGER NOT NULL
);

-- A page holds calls of one run that arrived together, packed as codec.go says.
CREATE TABLE pages (
    id     INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL,
    calls  BLOB    NOT NULL
);
CREATE INDEX pages_by_run ON pages (run_id);

-- The pages in which to look for a call. A hint that has gone stale does no harm.
CREATE TABLE hints (
    hint    INTEGER NOT NULL,
    page_id INTEGER NOT NULL,
    PRIMARY KEY (hint, page_id)
) WITHOUT ROWID;

-- The latest hints, a row for each commit, until they are moved to hints.
CREATE TABLE hint_log (
    id    INTEGER PRIMARY KEY,
    tag   INTEGER NOT NULL, -- random, to tell the row from an earlier one with its id
    pairs BLOB    NOT NULL
);

CREATE TABLE label_sets (
    id     INTEGER PRIMARY KEY,
    labels TEXT    NOT NULL UNIQUE
);

-- Totals by quarter of an hour, which fits every time zone.
CREATE TABLE rollups (
    workspace      TEXT    NOT NULL,
    quarter        INTEGER NOT NULL,
    run_id         INTEGER NOT NULL,
    labels_id      INTEGER NOT NULL,
    sources        INTEGER NOT NULL,
    calls          INTEGER NOT NULL,
    unpriced_calls INTEGER NOT NULL,
    partial_calls  INTEGER NOT NULL,
    cost           INTEGER NOT NULL,
    hidden         INTEGER NOT NULL,
    estimated      INTEGER NOT NULL,
    input          INTEGER NOT NULL,
    cache_read     INTEGER NOT NULL,
    cache_write_5m INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    output         INTEGER NOT NULL,
    web_searches   INTEGER NOT NULL,
    images         INTEGER NOT NULL,
    PRIMARY KEY (workspace, quarter, run_id, labels_id, sources)
) WITHOUT ROWID;

-- A client's own running totals. The same totals written again are one snapshot.
CREATE TABLE snapshots (
    run_id   INTEGER NOT NULL,
    epoch    INTEGER NOT NULL,
    models   TEXT    NOT NULL, -- JSON: usage by model
    taken_at INTEGER NOT NULL,
    until_at INTEGER NOT NULL,
    digest   INTEGER NOT NULL, -- of models, which may be too long for a key
    PRIMARY KEY (run_id, epoch, digest)
);
CREATE INDEX snapshots_by_epoch ON snapshots (epoch);

-- Runs whose running totals may hold each other's calls. Each pair stands both ways round.
CREATE TABLE relatives (
    run_id   INTEGER NOT NULL,
    other_id INTEGER NOT NULL,
    PRIMARY KEY (run_id, other_id)
) WITHOUT ROWID;

-- How far each log has been read. A cursor commits with the calls before it.
CREATE TABLE cursors (
    path        TEXT    PRIMARY KEY,
    version     INTEGER NOT NULL, -- of the parsers
    size        INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    bad_lines   INTEGER NOT NULL,
    progress    BLOB    NOT NULL  -- JSON: the offset, and the parser's memory
);

-- Copies of stretches of rollups and of runs, packed so that a report need not
-- step through their rows. A write deletes those that it would make untrue, and
-- any may be deleted: what no pack covers is read from the rows.
CREATE TABLE packs (
    series   TEXT    NOT NULL, -- 'runs', or 'rollups/' and a workspace
    since_at INTEGER NOT NULL, -- the first run's id, or the first quarter
    until_at INTEGER NOT NULL, -- the first that it does not cover
    part     INTEGER NOT NULL,
    body     BLOB    NOT NULL
);
CREATE UNIQUE INDEX packs_by_end ON packs (series, until_at, part, since_at);
