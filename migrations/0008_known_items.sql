-- A hash of a few of an item's figures, by which an upload finds what is stored already.
-- Items from before have none, and are compared in full wherever their name is the same.
ALTER TABLE runs ADD COLUMN digest TEXT;
ALTER TABLE series ADD COLUMN digest TEXT;
CREATE INDEX runs_by_name ON runs (project, parsed_name, digest);
CREATE INDEX series_by_name ON series (project, parsed_name, digest);

-- The places in an import whose run or series was stored before it came.
CREATE TABLE known_items (
    import   INTEGER NOT NULL REFERENCES imports ON DELETE CASCADE,
    kind     TEXT NOT NULL CHECK (kind IN ('runs', 'series')),
    position INTEGER NOT NULL,
    item     INTEGER NOT NULL,
    PRIMARY KEY (import, kind, position)
) STRICT, WITHOUT ROWID;

-- The token that a node's agent registered with, and whether that agent has said that it stops.
ALTER TABLE nodes ADD COLUMN token_hash TEXT;
ALTER TABLE nodes ADD COLUMN has_left INTEGER NOT NULL DEFAULT 0;
