-- Times are microseconds since 1970, flags are 0 or 1, and lists are JSON.

CREATE TABLE tenants (
    tenant          TEXT PRIMARY KEY,
    revision        BIGINT NOT NULL,
    -- The revision for which the golden questions' hits and answers were computed, and by what.
    golden_revision BIGINT NOT NULL,
    golden_stamp    TEXT NOT NULL,
    chain_length    BIGINT NOT NULL,
    chain_head      TEXT NOT NULL,
    change_count    BIGINT NOT NULL
);

CREATE TABLE versions (
    id            TEXT PRIMARY KEY,
    tenant        TEXT NOT NULL REFERENCES tenants (tenant),
    document_id   TEXT NOT NULL,
    content_hash  TEXT NOT NULL,
    state         TEXT NOT NULL,
    source        TEXT NOT NULL,
    batch         TEXT NOT NULL,
    access        TEXT NOT NULL,
    imported      BIGINT NOT NULL,
    approved      BIGINT NOT NULL,
    queued        BIGINT NOT NULL,
    erased        BIGINT NOT NULL,
    parser        TEXT NOT NULL,
    replaces      TEXT,
    published     BIGINT,
    decision_id   TEXT NOT NULL,
    received_at   BIGINT NOT NULL,
    blocked_until BIGINT
);
CREATE UNIQUE INDEX one_live_version ON versions (tenant, document_id) WHERE state = 'live';
CREATE INDEX versions_by_document ON versions (tenant, document_id);
CREATE INDEX versions_by_content ON versions (tenant, content_hash);
CREATE INDEX versions_by_batch ON versions (tenant, batch);
CREATE INDEX versions_by_source ON versions (tenant, source, received_at);
CREATE INDEX versions_in_queue ON versions (tenant, received_at) WHERE queued = 1;

-- The original bytes. Erasing a version deletes its row here.
CREATE TABLE contents (
    version_id TEXT PRIMARY KEY REFERENCES versions (id),
    tenant     TEXT NOT NULL,
    format     TEXT NOT NULL,
    title      TEXT NOT NULL,
    metadata   TEXT NOT NULL,
    content    BLOB NOT NULL
);

-- One hash chain for each tenant: hash covers previous and body.
CREATE TABLE decisions (
    id          TEXT PRIMARY KEY,
    tenant      TEXT NOT NULL REFERENCES tenants (tenant),
    place       BIGINT NOT NULL,
    document_id TEXT NOT NULL,
    version_id  TEXT NOT NULL,
    action      TEXT NOT NULL,
    verdict     TEXT NOT NULL,
    made_at     BIGINT NOT NULL,
    body        TEXT NOT NULL,
    previous    TEXT NOT NULL,
    hash        TEXT NOT NULL,
    UNIQUE (tenant, place)
);
CREATE INDEX decisions_by_document ON decisions (tenant, document_id, place);
CREATE INDEX decisions_by_time ON decisions (tenant, made_at);

-- What a decision quotes from a version. The body holds only a salted hash of it, so the row can be erased.
CREATE TABLE decision_texts (
    decision_id TEXT NOT NULL REFERENCES decisions (id),
    version_id  TEXT NOT NULL,
    tenant      TEXT NOT NULL,
    texts       TEXT NOT NULL,
    PRIMARY KEY (decision_id, version_id)
);
CREATE INDEX decision_texts_by_version ON decision_texts (tenant, version_id);

-- Each time a version goes live or stops being live. An index remembers the last one that it has durably applied;
-- those after it are pending.
CREATE TABLE index_changes (
    tenant      TEXT NOT NULL REFERENCES tenants (tenant),
    place       BIGINT NOT NULL,
    version_id  TEXT NOT NULL REFERENCES versions (id),
    live        BIGINT NOT NULL,
    revision    BIGINT NOT NULL,
    decision_id TEXT NOT NULL,
    PRIMARY KEY (tenant, place)
);
CREATE INDEX index_changes_by_revision ON index_changes (tenant, revision);

CREATE TABLE golden (
    tenant TEXT NOT NULL REFERENCES tenants (tenant),
    id     TEXT NOT NULL,
    vector BLOB NOT NULL,
    body   TEXT NOT NULL,
    PRIMARY KEY (tenant, id)
);

-- Differences between a claim and its evidence that an analyst approved, by hash.
CREATE TABLE overrides (
    tenant     TEXT NOT NULL,
    pair       TEXT NOT NULL,
    version_id TEXT NOT NULL REFERENCES versions (id),
    PRIMARY KEY (tenant, pair, version_id)
);

CREATE TABLE api_keys (
    hash       TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    name       TEXT NOT NULL,
    role       TEXT NOT NULL,
    sources    TEXT NOT NULL,
    labels     TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT,
    UNIQUE (tenant, name)
);
