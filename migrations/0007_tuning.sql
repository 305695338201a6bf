-- The search for flags that an import reports on, if any.
ALTER TABLE imports ADD COLUMN tuning TEXT CHECK (tuning IS NULL OR json_valid(tuning));
