//! Works out what a mirror must do, without any model: which files to judge, and which documents and holds to drop.

use std::collections::{HashMap, HashSet};

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Error, Result,
    decision::{Action, Decision, Provenance, Stance},
    document::{Document, Origin, State, Version},
    ids::{DocumentId, VersionId},
};
use factwarden_store::VersionFilter;
use factwarden_verify::Candidate;

use super::renames;
use crate::admission::{Admission, Circumstances, admit_again_under, admit_under};

/// The files of a mirrored folder.
pub struct Folder {
    /// The files that differ from their live version, or have none.
    pub changed: Vec<Document>,
    pub unchanged: Vec<DocumentId>,
    /// Nothing is known of these, so their versions are left as they are.
    pub unreadable: Vec<DocumentId>,
}

impl Folder {
    /// Leaves these documents as they are, whatever their files say.
    pub(super) fn leave(&mut self, documents: &HashSet<DocumentId>) {
        self.changed.retain(|file| !documents.contains(&file.id));
        self.unreadable.extend(documents.iter().cloned());
    }
}

#[derive(Default)]
pub(super) struct Plan {
    pub candidates: Vec<Candidate>,
    /// The decisions that still apply to files that are not live.
    pub standing: Vec<Decision>,
    pub vanished: Vec<Version>,
    /// The held versions that no file has any more.
    pub retired: Vec<Version>,
    pub failures: Vec<(DocumentId, Error)>,
    /// How many documents the source has now.
    pub live: usize,
    /// The source's live and held versions when the mirror began. It drops no others, because those are newer than the folder.
    known: HashSet<VersionId>,
}

#[derive(Default)]
pub(super) struct Interference {
    /// Whether the plan must be made again.
    pub is_outdated: bool,
    /// The files whose live version a later request has replaced or withdrawn. That request must not be undone.
    pub overtaken: HashSet<DocumentId>,
}

impl Plan {
    /// Pass the `earlier` plan if this one replaces it.
    pub fn new(
        context: &RequestContext<'_>,
        folder: &Folder,
        origin: &Origin,
        action: Action,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let (mut live, mut held) = (own(context, origin, State::Live)?, own(context, origin, State::Held)?);
        let all = || live.iter().chain(&held).map(|version| version.id.clone()).collect();
        let known: HashSet<VersionId> = earlier.map_or_else(all, |earlier| earlier.known.clone());
        live.retain(|version| known.contains(&version.id));
        held.retain(|version| known.contains(&version.id));
        // A file that was emptied says nothing any more, so it counts as deleted.
        let changed: Vec<&Document> = folder.changed.iter().filter(|it| !factwarden_formats::is_blank(it)).collect();
        let mut present: HashSet<DocumentId> = folder.unchanged.iter().chain(&folder.unreadable).cloned().collect();
        if let Some(twice) = changed.iter().find(|document| !present.insert(document.id.clone())) {
            return Err(Code::InvalidRequest.error(format!("the folder has {} twice", twice.id)));
        }
        let mut plan = Self { live: live.len(), known, ..Self::default() };
        plan.vanished = live.into_iter().filter(|version| !present.contains(&version.document_id)).collect();
        let mut new = Vec::new();
        for document in changed.iter().copied().filter(|_| !plan.vanished.is_empty()) {
            new.extend(context.corpus.ledger.live(&context.corpus.tenant, &document.id)?.is_none().then_some(document));
        }
        let renamed = renames::pair(&context.corpus, &plan.vanished, &new)?;
        let kept: HashSet<&VersionId> = renamed.values().map(|version| &version.id).collect();
        plan.vanished.retain(|version| !kept.contains(&version.id));
        plan.admit(context, changed, &renamed, origin, action)?;

        let untouched: HashSet<&DocumentId> =
            folder.unreadable.iter().chain(plan.failures.iter().map(|(id, _)| id)).collect();
        let candidates = plan.candidates.iter().map(|it| &it.version().id);
        let current: HashSet<&VersionId> = candidates.chain(plan.standing.iter().map(|it| &it.version_id)).collect();
        let replaced: HashSet<&DocumentId> = plan.candidates.iter().map(|it| &it.version().document_id).collect();
        let is_retired = |it: &Version| {
            let is_ours = it.origin.batch.is_mirrored() || replaced.contains(&it.document_id);
            is_ours && !current.contains(&it.id) && !untouched.contains(&it.document_id)
        };
        plan.retired = held.into_iter().filter(is_retired).collect();
        Ok(plan)
    }

    /// Finds out what other requests have done to the plan's documents and holds since it was made.
    pub fn interference(&self, context: &RequestContext<'_>) -> Result<Interference> {
        let (ledger, tenant, mut found) = (context.corpus.ledger, &context.corpus.tenant, Interference::default());
        for dropped in self.vanished.iter().chain(&self.retired) {
            found.is_outdated |= context.corpus.version(&dropped.id)?.decision_id != dropped.decision_id;
        }
        for candidate in &self.candidates {
            let version = candidate.version();
            let earlier_id = candidate.previous.as_ref().map(|previous| &previous.version.document_id);
            let earlier_id = earlier_id.filter(|id| **id != version.document_id);
            let renamed = earlier_id.map(|id| ledger.live(tenant, id)).transpose()?.flatten();
            let circumstances = Circumstances { renamed, is_hold_outdated: true, parsed: None };
            match admit_again_under(context, candidate, Action::Ingest, circumstances) {
                Ok(None) => continue,
                Ok(Some(Admission::New(now))) if now.version().replaces != version.replaces => {
                    found.overtaken.insert(version.document_id.clone());
                }
                Err(error) if error.code.status() >= 500 => return Err(error),
                _ => {}
            }
            found.is_outdated = true;
        }
        Ok(found)
    }

    /// Sorts the files into candidates, standing decisions and failures.
    fn admit(
        &mut self,
        context: &RequestContext<'_>,
        documents: Vec<&Document>,
        renamed: &HashMap<DocumentId, Version>,
        origin: &Origin,
        action: Action,
    ) -> Result<()> {
        let admit = |document: &Document, is_hold_outdated| {
            let circumstances =
                Circumstances { renamed: renamed.get(&document.id).cloned(), is_hold_outdated, parsed: None };
            admit_under(context, document.clone(), origin, action, circumstances)
        };
        let mut standing = Vec::new();
        for document in documents {
            match admit(document, false) {
                Ok(Admission::New(candidate)) => self.candidates.push(*candidate),
                Ok(Admission::Standing(decision)) if decision.state == Some(State::Live) => {}
                Ok(Admission::Standing(decision)) => standing.push((document, *decision)),
                Err(error) if error.code.status() < 500 => self.failures.push((document.id.clone(), error)),
                Err(error) => return Err(error),
            }
        }
        let changing = self.candidates.iter().map(Candidate::version).chain(&self.vanished);
        let changing: HashSet<DocumentId> = changing.map(|version| version.document_id.clone()).collect();
        let still_held: HashSet<VersionId> = standing.iter().map(|(_, decision)| decision.version_id.clone()).collect();
        let has_changed = |it: &Version| {
            changing.contains(&it.document_id) || it.state != State::Live && !still_held.contains(&it.id)
        };
        for (document, decision) in standing {
            let is_outdated = decision.state == Some(State::Held)
                && is_hold_outdated(context, &decision, renamed.get(&document.id), &has_changed)?;
            match is_outdated.then(|| admit(document, true)).transpose()? {
                Some(Admission::New(candidate)) => self.candidates.push(*candidate),
                _ => self.standing.push(decision),
            }
        }
        self.candidates.sort_by(|a, b| a.version().document_id.cmp(&b.version().document_id));
        Ok(())
    }
}

/// Returns the source's versions in a state, as far as the caller may read them.
fn own(context: &RequestContext<'_>, origin: &Origin, state: State) -> Result<Vec<Version>> {
    let filter = VersionFilter { source: Some(origin.source.clone()), state: Some(state), ..Default::default() };
    let versions = context.corpus.ledger.versions(&context.corpus.tenant, &filter)?.into_iter();
    Ok(versions.filter(|version| context.caller.may_read(&version.origin.access)).collect())
}

/// Whether a hold rests on something that has changed, or changes now: the policy, the version that it would replace,
/// another document that contradicts it, or the hold of a document to which it moves text.
fn is_hold_outdated(
    context: &RequestContext<'_>,
    hold: &Decision,
    renamed: Option<&Version>,
    has_changed: &dyn Fn(&Version) -> bool,
) -> Result<bool> {
    let (ledger, tenant) = (context.corpus.ledger, &context.corpus.tenant);
    let (record, replaces) = (ledger.record(tenant, &hold.id)?, context.corpus.version(&hold.version_id)?.replaces);
    let (signals, live) = (&record.case.signals, ledger.live(tenant, &hold.document_id)?.or(renamed.cloned()));
    // If its own mirror dropped the evidence, judging it again would let the changed fact through unseen.
    let evidence =
        hold.findings.iter().flat_map(|finding| &finding.evidence).filter(|_| !signals.contradicts_dropped_text);
    let against = evidence.filter(|it| it.stance == Stance::Contradicts && Some(&it.version_id) != replaces.as_ref());
    let mut causes = ledger.versions_by_id(tenant, &against.map(|it| it.version_id.clone()).collect::<Vec<_>>())?;
    let mut is_destination_free = false;
    for known in &signals.provenance {
        let Provenance::MovesToHeld(document) = known else { continue };
        let filter = VersionFilter { document: Some(document.clone()), state: Some(State::Held), ..Default::default() };
        let held = ledger.versions(tenant, &filter)?;
        is_destination_free |= held.is_empty();
        causes.extend(held);
    }
    let has_other_policy = record.policy != context.policy.for_source(&hold.source);
    Ok(live.map(|live| live.id) != replaces
        || causes.iter().any(has_changed)
        || is_destination_free
        || has_other_policy)
}
