-- What each run of `drift` found, as JSON. It holds no document's text.
CREATE TABLE drift_runs (
    tenant TEXT NOT NULL,
    ran_at BIGINT NOT NULL,
    body   TEXT NOT NULL,
    PRIMARY KEY (tenant, ran_at)
);

-- How far the mail and the webhook have got.
CREATE TABLE deliveries (
    tenant   TEXT NOT NULL,
    channel  TEXT NOT NULL,
    done     BIGINT NOT NULL,
    sent_at  BIGINT,
    failures BIGINT NOT NULL,
    next_try BIGINT NOT NULL,
    error    TEXT NOT NULL,
    PRIMARY KEY (tenant, channel)
);

CREATE INDEX index_changes_by_decision ON index_changes (decision_id);
