-- Two sentences that cannot both be true. The row holds no text, and is deleted when either version is erased.
CREATE TABLE conflicts (
    tenant          TEXT NOT NULL,
    id              TEXT NOT NULL,
    -- These follow a rename, and take the place of the ids in the body.
    first_document  TEXT NOT NULL,
    second_document TEXT NOT NULL,
    first_version   TEXT NOT NULL,
    second_version  TEXT NOT NULL,
    body            TEXT NOT NULL,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX conflicts_by_first_document ON conflicts (tenant, first_document);
CREATE INDEX conflicts_by_second_document ON conflicts (tenant, second_document);

-- The versions that the audit has compared with the others. The stamp names the models and thresholds that it used.
CREATE TABLE audited (
    version_id TEXT PRIMARY KEY REFERENCES versions (id),
    tenant     TEXT NOT NULL,
    stamp      TEXT NOT NULL
);

-- A document's history follows its versions, since a rename changes its id.
CREATE INDEX index_changes_by_version ON index_changes (version_id);
