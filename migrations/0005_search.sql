-- Kept by triggers, so that a list's filters and its search take no longer as the store grows.

-- How many runs or series have each label, in each project and, under the scope '', in all. The key '' counts projects.
CREATE TABLE label_counts (
    kind  TEXT NOT NULL,
    scope TEXT NOT NULL,
    key   TEXT NOT NULL,
    value TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (kind, scope, key, value)
) STRICT, WITHOUT ROWID;
CREATE TRIGGER label_unused AFTER UPDATE ON label_counts WHEN new.count = 0 BEGIN
    DELETE FROM label_counts WHERE (kind, scope, key, value) = (new.kind, new.scope, new.key, new.value);
END;

CREATE VIEW runs_labels AS
    SELECT runs.id, project AS scope, key, value FROM runs, json_each(labels)
    UNION ALL SELECT runs.id, '', key, value FROM runs, json_each(labels)
    UNION ALL SELECT id, '', '', project FROM runs;
CREATE VIEW runs_text AS
    SELECT id, concat_ws(' ', name, project, (SELECT group_concat(key || '=' || value, ' ') FROM json_each(labels))) AS text
    FROM runs;
CREATE VIRTUAL TABLE runs_search USING fts5 (text, content = '', contentless_delete = 1, tokenize = 'trigram');
-- Small pages and few segments let a search skip through the trigrams that every item has.
INSERT INTO runs_search (runs_search, rank) VALUES ('pgsz', 400), ('automerge', 2);
CREATE TRIGGER runs_added AFTER INSERT ON runs BEGIN
    INSERT INTO label_counts SELECT 'runs', scope, key, value, 1 FROM runs_labels WHERE id = new.id
        ON CONFLICT DO UPDATE SET count = count + 1;
    INSERT INTO runs_search (rowid, text) SELECT id, text FROM runs_text WHERE id = new.id;
END;
CREATE TRIGGER runs_changing BEFORE UPDATE OF project, name, labels ON runs BEGIN
    UPDATE label_counts SET count = count - 1
        WHERE kind = 'runs' AND (scope, key, value) IN (SELECT scope, key, value FROM runs_labels WHERE id = old.id);
    DELETE FROM runs_search WHERE rowid = old.id;
END;
CREATE TRIGGER runs_changed AFTER UPDATE OF project, name, labels ON runs BEGIN
    INSERT INTO label_counts SELECT 'runs', scope, key, value, 1 FROM runs_labels WHERE id = new.id
        ON CONFLICT DO UPDATE SET count = count + 1;
    INSERT INTO runs_search (rowid, text) SELECT id, text FROM runs_text WHERE id = new.id;
END;
CREATE TRIGGER runs_going BEFORE DELETE ON runs BEGIN
    UPDATE label_counts SET count = count - 1
        WHERE kind = 'runs' AND (scope, key, value) IN (SELECT scope, key, value FROM runs_labels WHERE id = old.id);
    DELETE FROM runs_search WHERE rowid = old.id;
END;

CREATE VIEW series_labels AS
    SELECT series.id, project AS scope, key, value FROM series, json_each(labels)
    UNION ALL SELECT series.id, '', key, value FROM series, json_each(labels)
    UNION ALL SELECT id, '', '', project FROM series;
CREATE VIEW series_text AS
    SELECT id, concat_ws(' ', name, project, (SELECT group_concat(key || '=' || value, ' ') FROM json_each(labels))) AS text
    FROM series;
CREATE VIRTUAL TABLE series_search USING fts5 (text, content = '', contentless_delete = 1, tokenize = 'trigram');
INSERT INTO series_search (series_search, rank) VALUES ('pgsz', 400), ('automerge', 2);
CREATE TRIGGER series_added AFTER INSERT ON series BEGIN
    INSERT INTO label_counts SELECT 'series', scope, key, value, 1 FROM series_labels WHERE id = new.id
        ON CONFLICT DO UPDATE SET count = count + 1;
    INSERT INTO series_search (rowid, text) SELECT id, text FROM series_text WHERE id = new.id;
END;
CREATE TRIGGER series_changing BEFORE UPDATE OF project, name, labels ON series BEGIN
    UPDATE label_counts SET count = count - 1
        WHERE kind = 'series' AND (scope, key, value) IN (SELECT scope, key, value FROM series_labels WHERE id = old.id);
    DELETE FROM series_search WHERE rowid = old.id;
END;
CREATE TRIGGER series_changed AFTER UPDATE OF project, name, labels ON series BEGIN
    INSERT INTO label_counts SELECT 'series', scope, key, value, 1 FROM series_labels WHERE id = new.id
        ON CONFLICT DO UPDATE SET count = count + 1;
    INSERT INTO series_search (rowid, text) SELECT id, text FROM series_text WHERE id = new.id;
END;
CREATE TRIGGER series_going BEFORE DELETE ON series BEGIN
    UPDATE label_counts SET count = count - 1
        WHERE kind = 'series' AND (scope, key, value) IN (SELECT scope, key, value FROM series_labels WHERE id = old.id);
    DELETE FROM series_search WHERE rowid = old.id;
END;
