-- Who is signed in to the console. A backup leaves this table out.
CREATE TABLE sessions (
    -- The hash of the session's cookie.
    hash          TEXT PRIMARY KEY,
    key_reference TEXT NOT NULL,
    expires_at    BIGINT NOT NULL,
    -- The hash of the form that was sent last and, once that is carried out, where it leads.
    form_hash     TEXT NOT NULL,
    location      TEXT NOT NULL,
    -- What the next page is to show.
    notes         TEXT NOT NULL
);

CREATE INDEX versions_with_labels ON versions (tenant) WHERE access <> '[]';
CREATE INDEX decisions_by_version ON decisions (version_id, place);
