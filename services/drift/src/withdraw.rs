//! Taking versions out of the knowledge base: rollback, deletion and erasure.

use std::collections::HashSet;

use factwarden_answer::Knowledge;
use factwarden_core::{
    Code, Result,
    decision::{Action, Case, Decision, Record, Signals},
    document::{State, Version},
    ids::{DocumentId, VersionId},
};
use factwarden_store::{Change, Entry, VersionFilter, Writer};

use crate::api::{Erasure, RollbackRequest};

/// The nearest earlier version that can go live again.
pub fn predecessor(
    knowledge: &Knowledge<'_>,
    version: &Version,
    leaving: &HashSet<VersionId>,
) -> Result<Option<Version>> {
    let (mut earlier, mut seen) = (version.replaces.clone(), HashSet::new());
    while let Some(id) = earlier.filter(|id| seen.insert(id.clone())) {
        let version = knowledge.version(&id)?;
        if version.state == State::Superseded && !version.erased && !leaving.contains(&id) {
            return Ok(Some(version));
        }
        earlier = version.replaces;
    }
    Ok(None)
}

/// A version in its new state and, if it was live, its predecessor live again.
pub fn from_publication(
    knowledge: &Knowledge<'_>,
    version: Version,
    state: State,
    leaving: &HashSet<VersionId>,
) -> Result<Vec<Version>> {
    let restored = if version.state == State::Live { predecessor(knowledge, &version, leaving)? } else { None };
    let restored = restored.map(|previous| Version { state: State::Live, ..previous });
    Ok([Version { state, approved: false, ..version }].into_iter().chain(restored).collect())
}

/// A person's decision about a version.
pub fn ruling(
    knowledge: &Knowledge<'_>,
    version: &Version,
    action: Action,
    signals: Signals,
    reason: &str,
) -> Result<Record> {
    let reason = factwarden_core::decision::reason(reason)?;
    let (caller, origin) = (&knowledge.caller, &version.origin);
    if !caller.speaks_for(&origin.source) || !caller.may_read(&origin.access) {
        return Err(Code::Forbidden.error(format!(
            "the key {:?} may not act on {}: its source or access labels are not the key's",
            caller.name, version.document_id
        )));
    }
    let record = knowledge.decide(Case::about(version, action, signals));
    Ok(Record { reason: Some(reason), follows: Some(version.decision_id.clone()), ..record })
}

pub fn entry(record: Record, versions: Vec<Version>) -> Entry {
    Entry { record, versions, content: None, overrides: Vec::new() }
}

pub fn commit(knowledge: &Knowledge<'_>, writer: &Writer<'_>, change: Change) -> Result<Vec<Decision>> {
    writer.commit(change)?.iter().map(|record| knowledge.view(record)).collect()
}

fn live(knowledge: &Knowledge<'_>, document: &DocumentId) -> Result<Version> {
    knowledge
        .ledger
        .live(&knowledge.tenant, document)?
        .ok_or_else(|| Code::NotFound.error(format!("no document {document} is live")))
}

/// A superseded version is marked too, so that no later rollback brings it back; the edit after it stays live.
pub fn rollback(knowledge: &Knowledge<'_>, request: RollbackRequest) -> Result<Vec<Decision>> {
    let writer = knowledge.ledger.writer(&knowledge.tenant)?;
    let RollbackRequest { document, batch, source, since, reason, dry_run } = request;
    let mut versions = match (document, batch.is_some(), source.is_some(), since.is_some()) {
        (Some(document), false, false, false) => vec![live(knowledge, &document)?],
        (None, true, false, false) | (None, false, true, true) => knowledge
            .ledger
            .versions(&knowledge.tenant, &VersionFilter { batch, source, since, ..Default::default() })?,
        _ => {
            return Err(
                Code::InvalidRequest.error("name one document, or one batch, or a source and a time since when")
            );
        }
    };
    versions.retain(|version| matches!(version.state, State::Live | State::Superseded));
    if versions.is_empty() {
        return Err(Code::NotFound.error("nothing that was published matches, so there is nothing to roll back"));
    }
    let leaving = versions.iter().map(|version| version.id.clone()).collect();
    let mut change = Change::default();
    for version in versions {
        let record = ruling(knowledge, &version, Action::Rollback, Signals::default(), &reason)?;
        change.entries.push(entry(
            record,
            from_publication(knowledge, Version { queued: false, ..version }, State::RolledBack, &leaving)?,
        ));
    }
    if dry_run {
        change.entries.iter().map(|entry| knowledge.view(&entry.record)).collect()
    } else {
        commit(knowledge, &writer, change)
    }
}

/// No earlier version comes back, and the text is kept, so that this can be undone.
pub fn delete(knowledge: &Knowledge<'_>, document: &DocumentId, reason: &str) -> Result<Vec<Decision>> {
    let writer = knowledge.ledger.writer(&knowledge.tenant)?;
    let version = live(knowledge, document)?;
    let record = ruling(knowledge, &version, Action::Delete, Signals::default(), reason)?;
    let entries = vec![entry(record, vec![Version { state: State::Deleted, queued: false, ..version }])];
    commit(knowledge, &writer, Change { entries, ..Change::default() })
}

/// Removes the text from its version, from every decision that quotes it and from the golden answers. It cannot be undone.
pub fn erase(knowledge: &Knowledge<'_>, request: Erasure) -> Result<Vec<Decision>> {
    let (ledger, tenant) = (knowledge.ledger, &knowledge.tenant);
    let writer = ledger.writer(tenant)?;
    let mut versions =
        ledger.versions(tenant, &VersionFilter { document: Some(request.document.clone()), ..Default::default() })?;
    versions.retain(|version| !version.erased && request.version.as_ref().is_none_or(|id| *id == version.id));
    if versions.is_empty() {
        return Err(Code::NotFound.error(format!("no such text of {} is stored", request.document)));
    }
    let mut change = Change { golden: ledger.golden(tenant)?, ..Change::default() };
    change.golden.retain_mut(|golden| versions.iter().filter(|version| golden.forget(&version.id)).count() > 0);
    for version in versions {
        let record = ruling(knowledge, &version, Action::Erase, Signals::default(), &request.reason)?;
        let state =
            if matches!(version.state, State::Rejected | State::RolledBack) { version.state } else { State::Deleted };
        change.entries.push(entry(record, vec![Version { state, erased: true, queued: false, ..version }]));
    }
    commit(knowledge, &writer, change)
}
