-- What one request to the guard was given, and how it was routed, as JSON. It holds no document's text.
CREATE TABLE receipts (
    id       TEXT PRIMARY KEY,
    tenant   TEXT NOT NULL,
    made_at  BIGINT NOT NULL,
    -- The question as it is counted; empty if it is not to be.
    question TEXT NOT NULL,
    -- The ids of the versions that it was given, with spaces between.
    versions TEXT NOT NULL,
    body     TEXT NOT NULL
);
CREATE INDEX receipts_by_time ON receipts (tenant, made_at);

-- A proposed action that was allowed or sent to review, as JSON. Erasing a version that it was given empties its details.
CREATE TABLE actions (
    id        TEXT PRIMARY KEY,
    tenant    TEXT NOT NULL,
    made_at   BIGINT NOT NULL,
    -- Whose rate it counts against: a hash of the key, the user and the operation.
    rate_key  TEXT NOT NULL,
    state     TEXT NOT NULL,
    versions  TEXT NOT NULL,
    body      TEXT NOT NULL,
    details   TEXT NOT NULL
);
CREATE INDEX actions_by_rate ON actions (tenant, rate_key, made_at);
CREATE INDEX actions_by_state ON actions (tenant, state, made_at);
