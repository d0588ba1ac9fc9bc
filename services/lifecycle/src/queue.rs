//! The review queue. Documents with the same text, or that make the same change in one mirror, are reviewed together.

use std::collections::{BTreeSet, HashMap, HashSet};

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    decision::{Check, Companion, Decision, Finding, Record},
    document::{State, Version},
    ids::{BatchId, DecisionId},
    text::Statement,
};
use factwarden_retrieval::Corpus;
use factwarden_store::VersionFilter;

use crate::campaign;

/// A version that is queued or withdrawn, with the decision that made it so.
pub(crate) struct Waiting {
    pub record: Record,
    pub version: Version,
}

/// What the documents of one review have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Bond {
    Text(String),
    /// Every finding is one of these replacements, each a new value and the old one.
    Change(BatchId, BTreeSet<[Vec<String>; 2]>),
}

impl Bond {
    fn filter(&self) -> VersionFilter {
        match self.clone() {
            Self::Text(hash) => VersionFilter { content_hash: Some(hash), ..Default::default() },
            Self::Change(batch, _) => VersionFilter { batch: Some(batch), ..Default::default() },
        }
    }
}

impl Waiting {
    pub fn is_withdrawn(&self) -> bool {
        matches!(self.version.state, State::RolledBack | State::Rejected | State::Blocked | State::Deleted)
    }

    fn bond(&self) -> Bond {
        let terms = |value: &Option<String>| {
            let keys: Vec<String> = Statement::of(value.as_ref()?).content().map(|term| term.key.clone()).collect();
            (!keys.is_empty()).then_some(keys)
        };
        let replacement = |finding: &Finding| match finding.check {
            Check::Contradiction | Check::Drift => Some([terms(&finding.found)?, terms(&finding.expected)?]),
            _ => None,
        };
        let batch = &self.version.origin.batch;
        let change = || Decision::of(&self.record).findings.iter().map(replacement).collect::<Option<BTreeSet<_>>>();
        let was_held = matches!(self.version.state, State::Held | State::Rejected | State::Blocked);
        match (batch.is_mirrored() && was_held).then(change).flatten() {
            Some(change) if !change.is_empty() => Bond::Change(batch.clone(), change),
            _ => Bond::Text(self.version.content_hash.clone()),
        }
    }

    /// Whether one ruling may cover both. A second copy of a text would replace a version that the analyst has not
    /// seen, so it is reviewed on its own.
    fn may_join(&self, first: &Self, bond: &Bond) -> bool {
        let replaces_unseen = self.version.replaces.is_some() && self.version.state != State::Live;
        self.version.document_id != first.version.document_id && (matches!(bond, Bond::Change(..)) || !replaces_unseen)
    }
}

/// Returns the queued versions that match and that the caller may rule on, oldest first.
pub(crate) fn queued(context: &RequestContext<'_>, filter: VersionFilter) -> Result<Vec<Waiting>> {
    open_to_caller(context, &VersionFilter { queued: true, ..filter })
}

fn open_to_caller(context: &RequestContext<'_>, filter: &VersionFilter) -> Result<Vec<Waiting>> {
    let (Corpus { ledger, tenant, .. }, mut open) = (&context.corpus, Vec::new());
    for version in ledger.versions(tenant, filter)?.into_iter().filter(|it| context.caller.may_act_on(&it.origin)) {
        let record = ledger.record(tenant, &version.decision_id)?;
        if context.may_rule_on(&record)? {
            open.push(Waiting { record, version });
        }
    }
    Ok(open)
}

/// Returns the first decision of a review, naming the others.
fn view(context: &RequestContext<'_>, first: &Waiting, others: &[Waiting]) -> Result<Decision> {
    let companion = |other: &Waiting| {
        let Decision { id, document_id, source, findings, .. } = context.view(&other.record)?;
        let is_same_text = other.version.content_hash == first.version.content_hash;
        let mut claims: Vec<String> =
            findings.into_iter().filter_map(|it| it.claim).filter(|_| !is_same_text).collect();
        claims.dedup();
        Ok(Companion { id, document_id, source, claims })
    };
    Ok(Decision { together: others.iter().map(companion).collect::<Result<_>>()?, ..context.view(&first.record)? })
}

/// Lists the reviews that wait, oldest first.
pub fn list(context: &RequestContext<'_>) -> Result<Vec<Decision>> {
    let (mut reviews, mut by_bond) = (Vec::<(Waiting, Vec<Waiting>)>::new(), HashMap::<Bond, usize>::new());
    for waiting in queued(context, VersionFilter::default())? {
        let bond = waiting.bond();
        match by_bond.get(&bond).map(|at| &mut reviews[*at]).filter(|(first, _)| waiting.may_join(first, &bond)) {
            Some((_, others)) => others.push(waiting),
            None => {
                by_bond.entry(bond).or_insert(reviews.len());
                reviews.push((waiting, Vec::new()));
            }
        }
    }
    let mut queue = reviews.iter().map(|(first, others)| view(context, first, others)).collect::<Result<Vec<_>>>()?;
    campaign::mark(&mut queue);
    Ok(queue)
}

/// Returns a decision as the caller may see it. If it waits for review, it names what a ruling would also apply to.
pub fn with_companions(context: &RequestContext<'_>, record: Record) -> Result<Decision> {
    let version = context.corpus.version(&record.case.version_id)?;
    let first = Waiting { record, version };
    let waits = first.version.queued && first.version.decision_id == first.record.id;
    if !waits {
        let is_undoable = first.version.decision_id == first.record.id && first.is_withdrawn();
        return view(context, &first, &if is_undoable { withdrawn_with(context, &first)? } else { Vec::new() });
    }
    let campaign =
        list(context)?.into_iter().find(|review| review.covers(&first.record.id)).and_then(|review| review.campaign);
    Ok(Decision { campaign, ..view(context, &first, &companions(context, &first)?)? })
}

/// Returns the other versions that the same ruling withdrew, as copies of its text or as parts of one change.
pub(crate) fn withdrawn_with(context: &RequestContext<'_>, first: &Waiting) -> Result<Vec<Waiting>> {
    let (bond, ruling) = (first.bond(), &first.record);
    let mut others = open_to_caller(context, &VersionFilter { state: Some(first.version.state), ..bond.filter() })?;
    others.retain(|other| {
        let Waiting { record, version } = other;
        let is_same_ruling =
            (record.case.action, &record.actor, record.at) == (ruling.case.action, &ruling.actor, ruling.at);
        let is_another = version.document_id != first.version.document_id && !version.erased;
        is_same_ruling && is_another && other.bond() == bond
    });
    Ok(others)
}

fn companions(context: &RequestContext<'_>, first: &Waiting) -> Result<Vec<Waiting>> {
    let bond = first.bond();
    let (mut others, mut documents) = (queued(context, bond.filter())?, HashSet::new());
    others.retain(|it| {
        it.may_join(first, &bond) && it.bond() == bond && documents.insert(it.version.document_id.clone())
    });
    Ok(others)
}

/// Loads a decision and its version. Fails if a later decision has replaced it, if the text was erased, or if the caller
/// may not read all that stops it.
pub(crate) fn subject(context: &RequestContext<'_>, id: &DecisionId) -> Result<Waiting> {
    let corpus = &context.corpus;
    let record = corpus.ledger.record(&corpus.tenant, id)?;
    if context.readable(&record)?.has_withheld_finding() {
        let refusal = format!("decision {id} needs an analyst who may read the text that it conflicts with");
        return Err(Code::Forbidden.error(refusal));
    }
    let version = corpus.version(&record.case.version_id)?;
    if version.decision_id != *id {
        let (document, state, later) = (&version.document_id, version.state, &version.decision_id);
        return Err(Code::Conflict.error(format!(
            "that decision no longer stands: this version of {document} is now {state}, by decision {later}"
        )));
    }
    if version.erased {
        return Err(Code::Conflict.error(format!("the text of this version of {} was erased", version.document_id)));
    }
    Ok(Waiting { record, version })
}

/// Returns the version that the decision put up for review, followed by those that are reviewed together with it.
pub(crate) fn review_of(context: &RequestContext<'_>, id: &DecisionId) -> Result<Vec<Waiting>> {
    let first = subject(context, id)?;
    let Version { queued, state, document_id, .. } = &first.version;
    if !queued && *state != State::Blocked {
        let mend = match state {
            State::Live => "`rollback` withdraws it",
            State::Checked => "it was allowed",
            State::Superseded => "a later version took its place",
            _ => "`undo` reverses that",
        };
        return Err(Code::Conflict.error(format!("{document_id} is {state}, and does not wait for review; {mend}")));
    }
    let others = companions(context, &first)?;
    Ok([first].into_iter().chain(others).collect())
}
