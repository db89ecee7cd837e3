-- Generated from the migrations. Do not edit.
-- To rewrite it: go test ./internal/store -run Baseline -write-baseline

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
, detail TEXT NOT NULL DEFAULT '');
CREATE UNIQUE INDEX runs_by_name ON runs (name, workspace, client, scope);
CREATE INDEX runs_by_agent ON runs (workspace, agent, id) WHERE agent <> '';
CREATE INDEX runs_by_parent ON runs (parent_id) WHERE parent_id > 0;
CREATE TABLE "subtree_totals" (
    run_id INTEGER PRIMARY KEY,
    cost   INTEGER NOT NULL,
    calls  INTEGER NOT NULL
);
CREATE TABLE "call_blocks" (
    id     INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL,
    calls  BLOB    NOT NULL
);
CREATE INDEX pages_by_run ON "call_blocks" (run_id);
CREATE TABLE "call_index" (
    index_key    INTEGER NOT NULL,
    block_id INTEGER NOT NULL,
    PRIMARY KEY (index_key, block_id)
) WITHOUT ROWID;
CREATE TABLE "call_index_log" (
    id    INTEGER PRIMARY KEY,
    tag   INTEGER NOT NULL, -- random, to tell the row from an earlier one with its id
    pairs BLOB    NOT NULL
);
CREATE TABLE label_sets (
    id     INTEGER PRIMARY KEY,
    labels TEXT    NOT NULL UNIQUE
);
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
    images         INTEGER NOT NULL, detail TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (workspace, quarter, run_id, labels_id, sources)
) WITHOUT ROWID;
CREATE TABLE snapshots (
    run_id   INTEGER NOT NULL,
    epoch    INTEGER NOT NULL,
    models   TEXT    NOT NULL, -- JSON: usage by model
    taken_at INTEGER NOT NULL,
    until_at INTEGER NOT NULL,
    digest   INTEGER NOT NULL, duration_ms INTEGER NOT NULL DEFAULT 0, -- of models, which may be too long for a key
    PRIMARY KEY (run_id, epoch, digest)
);
CREATE INDEX snapshots_by_epoch ON snapshots (epoch);
CREATE TABLE "linked_runs" (
    run_id   INTEGER NOT NULL,
    other_id INTEGER NOT NULL,
    PRIMARY KEY (run_id, other_id)
) WITHOUT ROWID;
CREATE TABLE cursors (
    path        TEXT    PRIMARY KEY,
    version     INTEGER NOT NULL, -- of the parsers
    size        INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    bad_lines   INTEGER NOT NULL,
    progress    BLOB    NOT NULL  -- JSON: the offset, and the parser's memory
);
CREATE TABLE "cache_blocks" (
    series   TEXT    NOT NULL, -- 'runs', or 'rollups/' and a workspace
    since_at INTEGER NOT NULL, -- the first run's id, or the first quarter
    until_at INTEGER NOT NULL, -- the first that it does not cover
    part     INTEGER NOT NULL,
    body     BLOB    NOT NULL
);
CREATE UNIQUE INDEX packs_by_end ON "cache_blocks" (series, until_at, part, since_at);
CREATE TABLE "cached_results" (
    workspace TEXT NOT NULL,
    name      TEXT NOT NULL,
    stamp     TEXT NOT NULL, -- stands for all that the body was made from
    body      BLOB NOT NULL,
    PRIMARY KEY (workspace, name)
);
CREATE TABLE keys (
    hash       TEXT    PRIMARY KEY, -- SHA-256, in hex
    workspace  TEXT    NOT NULL,
    name       TEXT    NOT NULL,
    role       TEXT    NOT NULL,
    labels     TEXT    NOT NULL,
    created_at INTEGER NOT NULL,
    revoked_at INTEGER NOT NULL     -- 0 while it is live
) WITHOUT ROWID;
CREATE UNIQUE INDEX live_keys_by_name ON keys (workspace, name) WHERE revoked_at = 0;
CREATE TABLE "last_seen" (
    workspace TEXT    NOT NULL, -- empty for a sender without a key
    key_name  TEXT    NOT NULL,
    client    TEXT    NOT NULL,
    signal    TEXT    NOT NULL,
    first_at  INTEGER NOT NULL,
    last_at   INTEGER NOT NULL,
    reason    TEXT    NOT NULL,
    PRIMARY KEY (workspace, key_name, client, signal)
) WITHOUT ROWID;
CREATE TABLE alerts (
    workspace    TEXT    NOT NULL,
    name         TEXT    NOT NULL, -- the key
    kind         TEXT    NOT NULL,
    happened_at  INTEGER NOT NULL,
    raised_at    INTEGER NOT NULL,
    summary      TEXT    NOT NULL,
    cure         TEXT    NOT NULL,
    cost         INTEGER NOT NULL,
    dismissed_at INTEGER NOT NULL, -- 0 while it is open
    PRIMARY KEY (workspace, name)
);
CREATE INDEX alerts_by_time ON alerts (workspace, raised_at);
CREATE TABLE deliveries (
    workspace TEXT    NOT NULL,
    webhook   TEXT    NOT NULL, -- a hash, since the URL is a secret
    alert     TEXT    NOT NULL,
    attempts  INTEGER NOT NULL,
    retry_at  INTEGER NOT NULL, -- 0 once it has arrived or was given up
    failure   TEXT    NOT NULL, -- of the last attempt
    PRIMARY KEY (workspace, webhook, alert)
) WITHOUT ROWID;
CREATE TABLE fixes (
    workspace  TEXT    NOT NULL,
    kind       TEXT    NOT NULL,
    applied_at INTEGER NOT NULL,
    PRIMARY KEY (workspace, kind)
) WITHOUT ROWID;
CREATE TABLE watches (
    workspace TEXT    PRIMARY KEY,
    baseline  TEXT    NOT NULL, -- JSON: that import's last day
    judged_at INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE ledgers (
    workspace TEXT PRIMARY KEY,
    policy    TEXT    NOT NULL, -- JSON: budgets and limits
    credits   TEXT    NOT NULL, -- JSON: the plan and the balance, or null
    due_at    INTEGER NOT NULL  -- when time alone next changes the credits; 0 for never
);
CREATE TABLE credit_entries (
    workspace  TEXT    NOT NULL,
    number     INTEGER NOT NULL,
    made_at    INTEGER NOT NULL,
    kind       TEXT    NOT NULL,
    amount     INTEGER NOT NULL,
    grant_id   INTEGER NOT NULL,
    origin     TEXT    NOT NULL,
    expires_at INTEGER NOT NULL,
    reference  TEXT    NOT NULL,
    PRIMARY KEY (workspace, number)
) WITHOUT ROWID;
CREATE UNIQUE INDEX top_ups_by_id ON credit_entries (workspace, reference) WHERE kind = 'grant' AND reference <> '';
CREATE TABLE accounts (
    workspace TEXT    NOT NULL,
    name      TEXT    NOT NULL,
    amount    INTEGER NOT NULL,
    PRIMARY KEY (workspace, name)
) WITHOUT ROWID;
CREATE TABLE controls (
    run_id  INTEGER PRIMARY KEY,
    due_at  INTEGER NOT NULL, -- when its lease ends or its wait has lasted too long; 0 for never
    waiting INTEGER NOT NULL,
    control TEXT    NOT NULL  -- JSON
);
CREATE INDEX controls_due ON controls (due_at) WHERE due_at > 0;
CREATE INDEX controls_waiting ON controls (waiting) WHERE waiting > 0;
CREATE TABLE run_events (
    run_id  INTEGER NOT NULL,
    kind    TEXT    NOT NULL,
    name    TEXT    NOT NULL, -- the caller's id
    number  INTEGER NOT NULL,
    made_at INTEGER NOT NULL,
    content TEXT    NOT NULL, -- JSON
    PRIMARY KEY (run_id, kind, name)
) WITHOUT ROWID;
CREATE TABLE approvals (
    workspace  TEXT    NOT NULL,
    name       TEXT    NOT NULL,
    run_id     INTEGER NOT NULL,
    reason     TEXT    NOT NULL,
    state      TEXT    NOT NULL,
    asked_at   INTEGER NOT NULL,
    decided_at INTEGER NOT NULL,
    decided_by TEXT    NOT NULL,
    PRIMARY KEY (workspace, name)
);
CREATE INDEX approvals_by_run ON approvals (run_id);
CREATE INDEX approvals_by_state ON approvals (workspace, state, asked_at);
CREATE TABLE holds (
    id      INTEGER PRIMARY KEY, -- its holder's id, and then 32 bits of its own
    settled INTEGER NOT NULL,
    hold    BLOB    NOT NULL     -- packed as holds.go says
);
CREATE TABLE holders (
    id          INTEGER PRIMARY KEY,
    machine     TEXT    NOT NULL,
    process     INTEGER NOT NULL,
    lease_until INTEGER NOT NULL
, refiled INTEGER NOT NULL DEFAULT 0);
CREATE TABLE verdicts (
    workspace      TEXT NOT NULL,
    provider       TEXT NOT NULL,
    agent          TEXT NOT NULL,
    task           TEXT NOT NULL,
    project        TEXT NOT NULL,
    day            BIGINT NOT NULL,
    model          TEXT NOT NULL,
    candidate      TEXT NOT NULL,
    compared       TEXT NOT NULL,
    target         BIGINT NOT NULL, -- the agreement that a switch needs, in millionths
    agreed         BIGINT NOT NULL,
    differed       BIGINT NOT NULL,
    cost           BIGINT NOT NULL,
    candidate_cost BIGINT NOT NULL,
    spent          BIGINT NOT NULL,
    PRIMARY KEY (workspace, provider, agent, task, project, day, model, candidate, compared)
);
CREATE TABLE edits (
    workspace   TEXT NOT NULL,
    made_at     BIGINT NOT NULL,
    call_key    TEXT NOT NULL,
    asked_model TEXT NOT NULL,
    asked_size  BIGINT NOT NULL, -- of the prompt, in estimated tokens
    sent_size   BIGINT NOT NULL,
    PRIMARY KEY (workspace, made_at, call_key)
);
CREATE TABLE "sessions" (
    hash       TEXT    PRIMARY KEY, -- SHA-256, in hex
    kind       TEXT    NOT NULL,    -- link or session
    key_hash   TEXT    NOT NULL,
    expires_at INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE pushes (
    server TEXT   NOT NULL, -- its database's id, and the workspace there
    run_id BIGINT NOT NULL,
    part   BIGINT NOT NULL, -- a page's id, 0 for the run itself, or -1 for its snapshots
    stamp  BIGINT NOT NULL, -- a hash of what was sent
    PRIMARY KEY (server, run_id, part)
) WITHOUT ROWID;
CREATE TABLE batches (
    name     TEXT PRIMARY KEY, -- gasto's own
    provider TEXT    NOT NULL,
    batch_id TEXT    NOT NULL, -- the provider's; empty until it has answered
    made_at  INTEGER NOT NULL,
    due_at   INTEGER NOT NULL, -- when it is booked as an estimate, or after that forgotten
    batch    TEXT    NOT NULL  -- JSON
);
CREATE INDEX batches_due ON batches (due_at);
CREATE INDEX batches_by_id ON batches (provider, batch_id);
CREATE TABLE objects (
    provider  TEXT NOT NULL,
    object_id TEXT NOT NULL,
    workspace TEXT NOT NULL,
    key_name  TEXT NOT NULL,
    input     TEXT NOT NULL, -- JSON: what a batch of the file's requests may use, or null
    PRIMARY KEY (provider, object_id)
);
CREATE TABLE imports (
    id         TEXT    PRIMARY KEY,
    workspace  TEXT    NOT NULL,
    path_hash  INTEGER NOT NULL, -- 0 where it is not known
    digest     INTEGER NOT NULL, -- of the file's content
    format     TEXT    NOT NULL, -- '' for a table of the user's own
    first_at   INTEGER NOT NULL, -- the times of its first and last rows
    last_at    INTEGER NOT NULL,
    revision   INTEGER NOT NULL, -- when it was read, in nanoseconds
    command    INTEGER NOT NULL  -- the same for the files of one command
) WITHOUT ROWID;
CREATE TABLE import_rows (
    id          INTEGER PRIMARY KEY,
    import_id   TEXT    NOT NULL,
    revision    INTEGER NOT NULL,
    replaced_by TEXT    NOT NULL, -- the import that keeps these rows out of the bill, or ''
    calls       BLOB    NOT NULL
);
CREATE INDEX import_rows_by_import ON import_rows (import_id);
CREATE TABLE statement_days (
    workspace TEXT    NOT NULL,
    day_at    INTEGER NOT NULL,
    provider  TEXT    NOT NULL,
    seen      TEXT    NOT NULL, -- JSON: what gasto metered, by model. It can be rebuilt from the rollups
    PRIMARY KEY (workspace, day_at, provider)
) WITHOUT ROWID;
CREATE TABLE unconfirmed (
    workspace TEXT    NOT NULL,
    call_key  TEXT    NOT NULL,
    run_id    INTEGER NOT NULL,
    due_at    INTEGER NOT NULL,
    content   TEXT    NOT NULL, -- JSON
    PRIMARY KEY (workspace, call_key)
);
CREATE INDEX unconfirmed_by_run ON unconfirmed (run_id);
CREATE INDEX unconfirmed_due ON unconfirmed (due_at);
CREATE TABLE trace_parts (
    id        INTEGER PRIMARY KEY, -- rises by one for each span
    workspace TEXT    NOT NULL,
    trace     INTEGER NOT NULL, -- a hash of its id and its sender
    earlier   INTEGER NOT NULL, -- how many of its spans came before this part
    spans     INTEGER NOT NULL, -- and with it
    placed    INTEGER NOT NULL, -- how many it had when it was last placed as a whole
    body      BLOB    NOT NULL
);
CREATE INDEX trace_parts_by_trace ON trace_parts (workspace, trace, earlier);
CREATE TABLE stated_costs (
    run_id INTEGER NOT NULL,
    name   TEXT    NOT NULL, -- of the counter and its period, or of the span
    cost   INTEGER NOT NULL,
    body   BLOB    NOT NULL,
    PRIMARY KEY (run_id, name)
);
CREATE TABLE backlog (
    id        INTEGER PRIMARY KEY, -- rises by one for each call
    workspace TEXT NOT NULL,
    batch     BLOB NOT NULL        -- packed as backlog.go says
);
CREATE VIEW hint_log AS SELECT 1 AS unused;
