-- AUTOINCREMENT throughout, because an id is never reused. Times are RFC 3339 in UTC.

CREATE TABLE imports (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    -- A hash of project, labels and content, by which a second upload finds the first.
    fingerprint TEXT NOT NULL UNIQUE,
    -- The project and labels that came with the upload, apart from those in its files.
    project     TEXT,
    labels      TEXT NOT NULL CHECK (json_valid(labels)),
    warnings    TEXT NOT NULL CHECK (json_valid(warnings)),
    -- How many were parsed, which tells what a user deleted from what a better parser finds.
    run_count    INTEGER NOT NULL,
    series_count INTEGER NOT NULL,
    imported_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
) STRICT;

CREATE TABLE originals (
    import   INTEGER NOT NULL REFERENCES imports ON DELETE CASCADE,
    position INTEGER NOT NULL,
    path     TEXT NOT NULL,
    bytes    BLOB NOT NULL,
    PRIMARY KEY (import, position)
) STRICT;

-- name and labels are those in force: what was parsed, then the import's labels, then edit.
CREATE TABLE runs (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    import          INTEGER NOT NULL REFERENCES imports,
    position        INTEGER NOT NULL,
    project         TEXT NOT NULL,
    parsed_name     TEXT NOT NULL,
    name            TEXT NOT NULL,
    labels          TEXT NOT NULL CHECK (json_valid(labels)),
    edit            TEXT NOT NULL DEFAULT '{}' CHECK (json_valid(edit)),
    wall_time_s     REAL CHECK (wall_time_s >= 0),
    profiled_time_s REAL CHECK (profiled_time_s >= 0),
    loop_count      INTEGER NOT NULL,
    warnings        TEXT NOT NULL CHECK (json_valid(warnings)),
    UNIQUE (import, position)
) STRICT;
CREATE INDEX runs_by_project ON runs (project, id);

-- The run as parsed, in native JSON with every optional field. Runs are read whole, and lists never touch this table.
CREATE TABLE run_bodies (
    run    INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    parsed TEXT NOT NULL
) STRICT;

CREATE TABLE series (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    import      INTEGER NOT NULL REFERENCES imports,
    position    INTEGER NOT NULL,
    project     TEXT NOT NULL,
    parsed_name TEXT NOT NULL,
    name        TEXT NOT NULL,
    labels      TEXT NOT NULL CHECK (json_valid(labels)),
    edit        TEXT NOT NULL DEFAULT '{}' CHECK (json_valid(edit)),
    unit        TEXT NOT NULL,
    point_count INTEGER NOT NULL,
    parsed      TEXT NOT NULL,
    UNIQUE (import, position)
) STRICT;
CREATE INDEX series_by_project ON series (project, id);
CREATE INDEX ceilings ON series (id) WHERE parsed ->> 'role' = 'ceiling';

CREATE TABLE tokens (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    hash       TEXT NOT NULL UNIQUE,
    name       TEXT NOT NULL,
    scopes     TEXT NOT NULL CHECK (json_valid(scopes)),
    node       TEXT,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
) STRICT;

-- A browser acts as the token that signed it in, so revoking the token ends the session.
CREATE TABLE sessions (
    hash       TEXT PRIMARY KEY,
    token_hash TEXT NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;

CREATE TABLE settings (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;
-- Cookies ignore ports, so each data folder names its cookie after itself.
INSERT INTO settings VALUES ('instance', lower(hex(randomblob(4))));
