CREATE TABLE nodes (
    name      TEXT PRIMARY KEY,
    version   TEXT NOT NULL,
    inventory TEXT NOT NULL CHECK (json_valid(inventory)),
    seen_at   INTEGER NOT NULL
) STRICT;

-- The queue is this table. seen_at, lease_until and deadline are Unix seconds.
CREATE TABLE jobs (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    node         TEXT NOT NULL,
    project      TEXT NOT NULL,
    plan         TEXT NOT NULL CHECK (json_valid(plan)),
    origin       TEXT NOT NULL CHECK (json_valid(origin)),
    time_limit_s INTEGER NOT NULL,
    state        TEXT NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'running', 'done', 'failed', 'cancelled')),
    -- Rises with every claim, which fences off the agent of an earlier one.
    attempt      INTEGER NOT NULL DEFAULT 0,
    -- How often its agent vanished.
    losses       INTEGER NOT NULL DEFAULT 0,
    agent        TEXT,
    lease_until  INTEGER,
    deadline     INTEGER,
    progress     TEXT NOT NULL DEFAULT '{"done":0,"total":0,"step":""}' CHECK (json_valid(progress)),
    waiting      TEXT,
    slurm_job    TEXT,
    error        TEXT,
    import       INTEGER REFERENCES imports ON DELETE SET NULL,
    created_at   TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    finished_at  TEXT
) STRICT;
CREATE INDEX jobs_by_state ON jobs (state, node, id);
CREATE INDEX jobs_by_import ON jobs (import);

CREATE TABLE job_log (
    job     INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    attempt INTEGER NOT NULL,
    number  INTEGER NOT NULL,
    line    TEXT NOT NULL,
    PRIMARY KEY (job, attempt, number)
) STRICT, WITHOUT ROWID;
