-- Each change to a golden question or its baseline, as JSON. Erasing a version removes the answers that were read from it.
CREATE TABLE golden_changes (
    tenant      TEXT NOT NULL,
    -- A tenant's changes are numbered from 1.
    place       BIGINT NOT NULL,
    question_id TEXT NOT NULL,
    -- The ids of the versions that it quotes, with spaces between.
    versions    TEXT NOT NULL,
    body        TEXT NOT NULL,
    PRIMARY KEY (tenant, place)
);
CREATE INDEX golden_changes_by_question ON golden_changes (tenant, question_id, place);
