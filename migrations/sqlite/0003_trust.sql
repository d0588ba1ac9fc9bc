-- A version's signature was verified; and the date that it gives itself.
ALTER TABLE versions ADD COLUMN signed BIGINT NOT NULL DEFAULT 0;
ALTER TABLE versions ADD COLUMN dated BIGINT;

-- One version confirms another in its own words, or was approved against it. It counts while by_version is live.
CREATE TABLE opinions (
    tenant     TEXT NOT NULL,
    version_id TEXT NOT NULL,
    by_version TEXT NOT NULL REFERENCES versions (id),
    agrees     BIGINT NOT NULL,
    PRIMARY KEY (tenant, version_id, by_version, agrees)
);

-- Each source's score when it was last computed, as JSON.
CREATE TABLE sources (
    tenant TEXT NOT NULL,
    source TEXT NOT NULL,
    body   TEXT NOT NULL,
    PRIMARY KEY (tenant, source)
);
