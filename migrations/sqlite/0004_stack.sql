-- One row: a random name for this ledger, which its collections on a Qdrant server carry.
CREATE TABLE installation (
    one  BIGINT PRIMARY KEY,
    name TEXT NOT NULL
);

-- A request that outlives its connection: sent to be done later, or under an idempotency key. The body goes once it is done.
CREATE TABLE jobs (
    id              TEXT PRIMARY KEY,
    tenant          TEXT NOT NULL,
    actor           TEXT NOT NULL,
    key_hash        TEXT NOT NULL,
    idempotency_key TEXT,
    request_hash    TEXT NOT NULL,
    route           TEXT NOT NULL,
    query           TEXT NOT NULL,
    body            BLOB NOT NULL,
    background      BIGINT NOT NULL,
    created_at      BIGINT NOT NULL,
    attempts        BIGINT NOT NULL,
    -- Until then a process is at work on it, or a failure is waited out.
    busy_until      BIGINT NOT NULL,
    status          BIGINT,
    reply           TEXT,
    UNIQUE (tenant, actor, idempotency_key)
);
CREATE INDEX jobs_waiting ON jobs (tenant, route, created_at) WHERE status IS NULL;
CREATE INDEX jobs_by_time ON jobs (created_at);

-- The user's own collection that a tenant follows, as JSON.
CREATE TABLE adoptions (
    tenant TEXT PRIMARY KEY,
    body   TEXT NOT NULL
);

-- What that collection holds of each document: which version, in which points.
CREATE TABLE placements (
    tenant      TEXT NOT NULL,
    document_id TEXT NOT NULL,
    version_id  TEXT NOT NULL REFERENCES versions (id),
    fingerprint TEXT NOT NULL,
    points      TEXT NOT NULL,
    -- The decision after which the webhook was told to withdraw these points.
    announced   TEXT NOT NULL,
    PRIMARY KEY (tenant, document_id)
);
CREATE INDEX placements_by_version ON placements (version_id);
CREATE INDEX versions_kept_out ON versions (tenant) WHERE state NOT IN ('live', 'superseded', 'checked');

-- Where factwarden publishes: a version's points with their vectors, as Qdrant's UpsertPoints message. Erasing deletes them.
CREATE TABLE points (
    version_id TEXT PRIMARY KEY REFERENCES versions (id),
    tenant     TEXT NOT NULL,
    body       BLOB NOT NULL
);

-- The chunks and vectors that a caller sent for publishing, as JSON.
ALTER TABLE contents ADD COLUMN chunks TEXT NOT NULL DEFAULT 'null';
