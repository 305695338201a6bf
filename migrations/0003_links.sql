-- A user's corrections to the pairing of a project's loops.
CREATE TABLE links (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    link    TEXT NOT NULL CHECK (json_valid(link)),
    UNIQUE (project, link)
) STRICT;
