-- Derived from run_bodies whenever a run is written, so that a history reads a few loops of each run instead of all.

-- The run's own figures in native JSON, with one loop that sums up all of its loops.
ALTER TABLE runs ADD COLUMN head TEXT NOT NULL DEFAULT '{"name":""}';

CREATE TABLE loop_index (
    run          INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    file         TEXT NOT NULL,
    line         INTEGER NOT NULL,
    position     INTEGER NOT NULL,
    last         INTEGER NOT NULL,
    function     TEXT,
    module       TEXT,
    is_outer     INTEGER NOT NULL,
    wall_time_s  REAL,
    max_time_s   REAL,
    coverage_pct REAL,
    gflops       REAL,
    threads      INTEGER,
    samples_s    TEXT,
    suspect      TEXT,
    PRIMARY KEY (run, file, line, position)
) STRICT, WITHOUT ROWID;
