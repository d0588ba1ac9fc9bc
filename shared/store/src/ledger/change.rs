//! What one transaction changes in a tenant's ledger.

use factwarden_core::{
    conflict::StoredConflict,
    decision::Record,
    document::{Document, State, Version},
    golden::Golden,
    golden_history::Cause,
    ids::QuestionId,
};

use super::Vectors;

/// A decision, and what it does.
pub struct Entry {
    pub record: Record,
    /// The versions in their new states. The ledger fills in `decision_id` and `published`, and deletes the text of a
    /// version that is marked erased.
    pub versions: Vec<Version>,
    /// The bytes of the record's version, if they are new.
    pub content: Option<Document>,
    /// Differences between claims and evidence that this decision approves.
    pub overrides: Vec<String>,
}

impl Entry {
    /// A decision about versions whose bytes the ledger already has.
    pub fn new(record: Record, versions: Vec<Version>) -> Self {
        Self { record, versions, content: None, overrides: Vec::new() }
    }

    /// Whether one document's version goes live in place of another's, as in a rename or the rollback of one.
    pub fn renames(&self) -> bool {
        self.versions.iter().any(|version| version.document_id != self.record.case.document_id)
    }

    /// Whether the version that the decision is about ends up live.
    pub fn publishes(&self) -> bool {
        self.versions.iter().any(|version| version.id == self.record.case.version_id && version.state == State::Live)
    }
}

#[derive(Default)]
pub struct Change {
    pub entries: Vec<Entry>,
    /// The vectors of versions that may go live. Without them, the next search has to wait for the embedder.
    pub vectors: Vec<Vectors>,
    /// Conflicts that no entry brings: those that follow a sentence into another document, and dismissed findings.
    pub new_conflicts: Vec<StoredConflict>,
    /// Stored conflicts that have a new ruling.
    pub ruled_conflicts: Vec<StoredConflict>,
    pub golden: Vec<Golden>,
    pub golden_removed: Vec<QuestionId>,
    /// The questions whose text is to be erased from the history.
    pub golden_erased: Vec<QuestionId>,
    /// Who changes the questions, and why. It defaults to the first entry's decision, or else to a withdrawal.
    pub golden_cause: Option<Cause>,
    /// Questions or baselines were edited, which advances the revision.
    pub golden_edited: bool,
    /// Set if this change brings every question's hits and answer up to date. The stamp identifies what computed them.
    pub golden_current: Option<String>,
}
