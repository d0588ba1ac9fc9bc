-- The vectors of each live version's passages, as little-endian floats, so that the index can be built without the
-- models. The stamp names the embedder and the parser that made them.
CREATE TABLE vectors (
    version_id TEXT PRIMARY KEY REFERENCES versions (id),
    tenant     TEXT NOT NULL,
    stamp      TEXT NOT NULL,
    body       BLOB NOT NULL
);

-- Counts the transactions that wrote golden questions, so that a process knows whether its copy is current.
ALTER TABLE tenants ADD COLUMN golden_writes BIGINT NOT NULL DEFAULT 1;

-- Counts the starts and ends of `reindex`, so that a check knows whether it may have searched a half-built index.
ALTER TABLE tenants ADD COLUMN reindex_marks BIGINT NOT NULL DEFAULT 0;

-- Running counts, so that no page has to count the whole ledger: decisions by verdict, and versions by source.
CREATE TABLE tallies (
    tenant TEXT NOT NULL,
    kind   TEXT NOT NULL,
    name   TEXT NOT NULL,
    number BIGINT NOT NULL,
    PRIMARY KEY (tenant, kind, name)
);
INSERT INTO tallies SELECT tenant, 'decisions', verdict, COUNT(*) FROM decisions GROUP BY tenant, verdict;
INSERT INTO tallies SELECT tenant, 'versions', source, COUNT(*) FROM versions GROUP BY tenant, source;
INSERT INTO tallies SELECT tenant, 'live', source, COUNT(*) FROM versions WHERE state = 'live' GROUP BY tenant, source;
CREATE INDEX versions_ruled_on ON versions (tenant, source) WHERE approved = 1 OR state IN ('rejected', 'rolled_back');
