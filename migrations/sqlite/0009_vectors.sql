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
