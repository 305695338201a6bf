-- A history needs each file's loops in full to give the verdicts that a comparison gives.
-- Both tables are derived from run_bodies. The server fills them for any run that lacks an outline
-- when it starts, so a later migration that changes their content only has to empty run_outlines.

DROP TABLE loop_index;
ALTER TABLE runs DROP COLUMN head;

CREATE TABLE run_outlines (
    run     INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    -- The run without its loops, and what they add up to.
    outline TEXT NOT NULL
) STRICT;

CREATE TABLE loops_by_file (
    run     INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    -- A base name; empty for loops that are known by their function alone.
    file    TEXT NOT NULL,
    -- The other files with loops around or within these, as a JSON list.
    related TEXT NOT NULL,
    -- Native JSON, without assembly and source.
    loops   TEXT NOT NULL,
    PRIMARY KEY (run, file)
) STRICT;
