-- What each server is known to hold of this database, so that a push sends only the rest.
CREATE TABLE pushes (
    server TEXT   NOT NULL, -- its database's id, and the workspace there
    run_id BIGINT NOT NULL,
    part   BIGINT NOT NULL, -- a page's id, 0 for the run itself, or -1 for its snapshots
    stamp  BIGINT NOT NULL, -- a hash of what was sent
    PRIMARY KEY (server, run_id, part)
) WITHOUT ROWID;
