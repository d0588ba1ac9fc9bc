//! Taking versions out of the knowledge base: rollback, deletion and erasure.

use std::collections::HashSet;

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    decision::{Action, Case, Decision, Record, Signals},
    document::{State, Version},
    golden::Golden,
    ids::{BatchId, DocumentId, Source, VersionId},
};
use factwarden_retrieval::Corpus;
use factwarden_store::{Change, Entry, Lock, VersionFilter, Writer};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One of: `document`; `batch`; `source` with `since`.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RollbackRequest {
    pub document: Option<DocumentId>,
    pub batch: Option<BatchId>,
    pub source: Option<Source>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub since: Option<Timestamp>,
    pub reason: String,
    #[serde(default)]
    pub dry_run: bool,
    /// With `document`: also withdraw the other live documents that have the same text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub copies: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Erasure {
    pub document: DocumentId,
    /// Only this version. By default, all.
    pub version: Option<VersionId>,
    pub reason: String,
}

/// Returns the version in its new state. If it was live, its predecessor is returned too, made live again.
pub fn from_publication(
    corpus: &Corpus<'_>,
    version: Version,
    state: State,
    leaving: &HashSet<VersionId>,
) -> Result<Vec<Version>> {
    let restored = if version.state == State::Live { corpus.predecessor(&version, leaving)? } else { None };
    let restored = restored.map(|previous| Version { state: State::Live, ..previous });
    Ok([Version { state, approved: false, ..version }].into_iter().chain(restored).collect())
}

/// Builds the record of a person's decision about a version, after checking that their key may act on it.
pub fn ruling(
    context: &RequestContext<'_>,
    version: &Version,
    action: Action,
    signals: Signals,
    reason: &str,
) -> Result<Record> {
    let reason = factwarden_core::decision::reason(reason)?;
    let caller = &context.caller;
    if !caller.may_act_on(&version.origin) || !context.corpus.may_read(version)? {
        return Err(Code::Forbidden.error(format!(
            "the key {:?} may not act on {}: its source or access labels are not the key's",
            caller.name, version.document_id
        )));
    }
    let record = context.decide(Case::about(version, action, signals));
    Ok(Record { reason: Some(reason), follows: Some(version.decision_id.clone()), ..record })
}

/// Commits one ruling. Its decisions all get the same time, by which an undo finds them again.
pub fn commit(context: &RequestContext<'_>, writer: &Writer<'_>, mut change: Change) -> Result<Vec<Decision>> {
    let now = Timestamp::now();
    change.entries.iter_mut().for_each(|entry| entry.record.at = now);
    writer.commit(change)?.iter().map(|record| context.view(record)).collect()
}

fn live(corpus: &Corpus<'_>, document: &DocumentId) -> Result<Version> {
    corpus
        .ledger
        .live(&corpus.tenant, document)?
        .ok_or_else(|| Code::NotFound.error(format!("no document {document} is live")))
}

/// Returns the other live versions that have the same text, and that the caller may act on.
pub fn live_copies(context: &RequestContext<'_>, version: &Version) -> Result<Vec<Version>> {
    let content_hash = Some(version.content_hash.clone());
    let filter = VersionFilter { content_hash, state: Some(State::Live), ..Default::default() };
    let mut copies = context.corpus.ledger.versions(&context.corpus.tenant, &filter)?;
    copies.retain(|copy| copy.id != version.id && context.caller.may_act_on(&copy.origin));
    Ok(copies)
}

/// Rolls back the published versions that match. A superseded one is marked too, so that no later rollback restores it,
/// but the version that replaced it stays live.
pub fn rollback(context: &RequestContext<'_>, request: RollbackRequest) -> Result<Vec<Decision>> {
    let writer = context.corpus.ledger.writer(&context.corpus.tenant)?;
    let RollbackRequest { document, batch, source, since, reason, dry_run, copies } = request;
    let mut versions = match (document, batch.is_some(), source.is_some(), since.is_some()) {
        (Some(document), false, false, false) => {
            let version = live(&context.corpus, &document)?;
            let others = if copies { live_copies(context, &version)? } else { Vec::new() };
            [version].into_iter().chain(others).collect()
        }
        (None, true, false, false) | (None, false, true, true) => context
            .corpus
            .ledger
            .versions(&context.corpus.tenant, &VersionFilter { batch, source, since, ..Default::default() })?,
        _ => {
            return Err(
                Code::InvalidRequest.error("name one document, or one batch, or a source and a time since when")
            );
        }
    };
    versions.retain(|version| matches!(version.state, State::Live | State::Superseded) && version.published.is_some());
    if versions.is_empty() {
        return Err(Code::NotFound.error("nothing that was published matches, so there is nothing to roll back"));
    }
    let leaving = versions.iter().map(|version| version.id.clone()).collect();
    let mut change = Change::default();
    for version in versions {
        let record = ruling(context, &version, Action::Rollback, Signals::default(), &reason)?;
        change.entries.push(Entry::new(
            record,
            from_publication(&context.corpus, Version { queued: false, ..version }, State::RolledBack, &leaving)?,
        ));
    }
    // An old id must be given up by its new holder before a renamed document can return to it.
    change.entries.sort_by_key(Entry::renames);
    if dry_run {
        change.entries.iter().map(|entry| context.view(&entry.record)).collect()
    } else {
        commit(context, &writer, change)
    }
}

/// Deletes a document without restoring an earlier version. The text is kept, so that the deletion can be undone.
pub fn delete(context: &RequestContext<'_>, document: &DocumentId, reason: &str) -> Result<Vec<Decision>> {
    let _in_order = context.corpus.ledger.lock(&context.corpus.tenant, Lock::Document(document))?;
    let writer = context.corpus.ledger.writer(&context.corpus.tenant)?;
    let version = live(&context.corpus, document)?;
    let record = ruling(context, &version, Action::Delete, Signals::default(), reason)?;
    let entries = vec![Entry::new(record, vec![Version { state: State::Deleted, queued: false, ..version }])];
    commit(context, &writer, Change { entries, ..Change::default() })
}

/// Erases a text from its version, from every decision that quotes it and from the golden answers. The golden
/// questions that were taken from it are erased too. This cannot be undone.
pub fn erase(context: &RequestContext<'_>, request: Erasure) -> Result<Vec<Decision>> {
    let Corpus { ledger, tenant, .. } = &context.corpus;
    let writer = ledger.writer(tenant)?;
    let mut versions = ledger.history(tenant, &request.document)?;
    versions.retain(|version| !version.erased && request.version.as_ref().is_none_or(|id| *id == version.id));
    if versions.is_empty() {
        return Err(Code::NotFound.error(format!("no such text of {} is stored", request.document)));
    }
    let mut change = Change { golden: ledger.golden(tenant)?, ..Change::default() };
    let is_taken_from_it = |golden: &mut Golden| versions.iter().any(|version| golden.source() == Some(&version.id));
    change.golden_erased = change.golden.extract_if(.., is_taken_from_it).map(|golden| golden.id).collect();
    change.golden_removed.clone_from(&change.golden_erased);
    // A question that only a labelled text answered stays hidden once that answer is gone.
    for labelled in versions.iter().filter(|version| !version.origin.access.is_empty()) {
        let rests_on_it =
            |it: &&mut Golden| it.baseline.iter().chain(&it.support).any(|it| it.text.version_id == labelled.id);
        change.golden.iter_mut().filter(rests_on_it).for_each(|golden| golden.source = Some(labelled.id.clone()));
    }
    change.golden.retain_mut(|golden| versions.iter().filter(|version| golden.forget(&version.id)).count() > 0);
    for version in versions {
        let record = ruling(context, &version, Action::Erase, Signals::default(), &request.reason)?;
        let state =
            if matches!(version.state, State::Rejected | State::RolledBack) { version.state } else { State::Deleted };
        change.entries.push(Entry::new(record, vec![Version { state, erased: true, queued: false, ..version }]));
    }
    commit(context, &writer, change)
}
