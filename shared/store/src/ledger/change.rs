//! What one transaction changes in a tenant's ledger.

use factwarden_core::{
    decision::Record,
    document::{Document, Version},
    golden::Golden,
    golden_history::Cause,
    ids::QuestionId,
};

/// A decision, and what it does.
pub struct Entry {
    pub record: Record,
    /// As they are to be. The ledger fills in `decision_id` and `published`; a version marked erased loses its text.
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
}

#[derive(Default)]
pub struct Change {
    pub entries: Vec<Entry>,
    pub golden: Vec<Golden>,
    pub golden_removed: Vec<QuestionId>,
    /// Questions whose words are to leave the history.
    pub golden_erased: Vec<QuestionId>,
    /// Who changes the questions, and why. Without one, it is the first entry's decision, or else a withdrawal.
    pub golden_cause: Option<Cause>,
    /// Questions or baselines were edited, which advances the revision.
    pub golden_edited: bool,
    /// With this change, every question's hits and answer are current. The stamp says what computed them.
    pub golden_current: Option<String>,
}
