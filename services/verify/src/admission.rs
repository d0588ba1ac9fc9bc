//! What the ledger already knows of a document that arrives: a standing decision, or the version that it would be.

use std::sync::Arc;

use factwarden_answer::{Edition, Knowledge};
use factwarden_core::{
    Result,
    adoption::ASSEMBLED,
    decision::{Action, Case, Decision, Provenance, Record, Signals, Verdict},
    document::{Document, Origin, State, Version},
    ids::{DecisionId, VersionId},
    policy::OnFinding,
    text::is_cut_from,
};
use factwarden_formats::PARSER;
use factwarden_store::{DecisionFilter, Entry, VersionFilter};
use jiff::{SignedDuration, Timestamp};

use crate::{Subject, examine, scan::scan, signature};

pub enum Admission {
    Standing(Box<Decision>),
    New(Box<Candidate>),
}

pub struct Candidate {
    pub document: Document,
    pub edition: Arc<Edition>,
    /// The live version that it would replace.
    pub previous: Option<Arc<Edition>>,
    pub provenance: Vec<Provenance>,
    /// The decision that gave this version its present state, if it has one.
    pub follows: Option<DecisionId>,
}

pub fn admit(knowledge: &Knowledge<'_>, document: Document, origin: &Origin, action: Action) -> Result<Admission> {
    let (ledger, tenant) = (knowledge.ledger, &knowledge.tenant);
    let content_hash = document.content_hash();
    let twins =
        ledger.versions(tenant, &VersionFilter { content_hash: Some(content_hash.clone()), ..Default::default() })?;
    let live = ledger.live(tenant, &document.id)?;
    let own = live.as_ref().filter(|live| live.content_hash == content_hash);
    let mut same: Vec<&Version> = twins.iter().rev().filter(|twin| twin.document_id == document.id).collect();
    if let Some(live) = own.filter(|live| live.origin.access == origin.access)
        && ledger.content(tenant, live)?.is_some_and(|stored| stored.metadata == document.metadata)
    {
        return Ok(Admission::Standing(standing(knowledge, live)?.into()));
    }
    // With this text live, only its labels or metadata change, and older fates of the text are beside the point.
    same.retain(|twin| own.is_none() || twin.origin.access == origin.access && twin.published.is_none());
    let (mut reused, signed) = (None, signature::check(&document, &origin.source, knowledge.policy));
    for twin in same {
        let stands = match twin.state {
            _ if twin.erased => true,
            State::RolledBack => true,
            // Or anyone could keep a text out for good, by sending it first with a false signature.
            State::Rejected => {
                let case = ledger.record(tenant, &twin.decision_id)?.case;
                let by_analyst = |known: &Provenance| matches!(known, Provenance::Rejected(_));
                let cause_remains = signed == Some(false) || knowledge.policy.blocked_sources.contains(&origin.source);
                cause_remains || case.action == Action::Reject || case.signals.provenance.iter().any(by_analyst)
            }
            State::Blocked => twin.blocked_until.is_some_and(|until| until > Timestamp::now()),
            State::Held => {
                let record = ledger.record(tenant, &twin.decision_id)?;
                let more_is_asked =
                    action == Action::Import || action == Action::Ingest && record.case.action == Action::Verify;
                !record.outcome.failed() && !more_is_asked
            }
            State::Checked => false,
            State::Live | State::Superseded | State::Deleted => continue,
        };
        if stands {
            return Ok(Admission::Standing(standing(knowledge, twin)?.into()));
        }
        reused = reused.or(Some(twin).filter(|twin| twin.origin.access == origin.access && twin.published.is_none()));
    }
    let reading = Arc::new(factwarden_formats::read(&document)?);
    let version = Version {
        id: reused.map_or_else(VersionId::generate, |twin| twin.id.clone()),
        document_id: document.id.clone(),
        content_hash,
        state: State::Held,
        origin: origin.clone(),
        imported: action == Action::Import,
        approved: reused.is_some_and(|twin| twin.approved),
        queued: false,
        erased: false,
        signed: signed == Some(true),
        dated: document.dated(),
        parser: PARSER.to_owned(),
        replaces: live.as_ref().map(|live| live.id.clone()),
        published: None,
        decision_id: DecisionId::generate(),
        received_at: Timestamp::now(),
        blocked_until: None,
    };
    let mut provenance =
        if action == Action::Import { Vec::new() } else { provenance(knowledge, &version, &twins, live.as_ref())? };
    provenance.extend((signed == Some(false)).then_some(Provenance::BadSignature));
    Ok(Admission::New(Box::new(Candidate {
        document,
        follows: reused.map(|twin| twin.decision_id.clone()),
        edition: Arc::new(Edition::new(version, reading)),
        previous: live.map(|live| knowledge.edition(live)).transpose()?,
        provenance,
    })))
}

fn provenance(
    knowledge: &Knowledge<'_>,
    new: &Version,
    twins: &[Version],
    live: Option<&Version>,
) -> Result<Vec<Provenance>> {
    let mut known = Vec::new();
    let in_force = |twin: &&Version| twin.approved && matches!(twin.state, State::Live | State::Checked);
    // An approval is of a text, not of putting that text in the place of some other document.
    let approval = twins.iter().filter(in_force).find(|twin| twin.document_id == new.document_id || live.is_none());
    known.extend(approval.map(|twin| Provenance::Approved(twin.decision_id.clone())));
    for twin in twins.iter().filter(|_| approval.is_none()) {
        let decision = twin.decision_id.clone();
        let barred = match twin.state {
            State::Rejected if knowledge.ledger.record(&knowledge.tenant, &decision)?.case.action == Action::Reject => {
                Provenance::Rejected(decision)
            }
            State::Blocked if twin.blocked_until.is_some_and(|until| until > new.received_at) => {
                Provenance::Withdrawn(decision)
            }
            State::RolledBack => Provenance::Withdrawn(decision),
            _ if twin.erased => Provenance::Withdrawn(decision),
            _ => continue,
        };
        known.push(barred);
    }
    let foreign = live.filter(|live| live.origin.source != new.origin.source);
    let approved_so =
        approval.is_some_and(|twin| twin.origin.source == new.origin.source && twin.replaces == new.replaces);
    known.extend(
        foreign.filter(|_| !approved_so).map(|live| Provenance::ReplacesOtherSource(live.origin.source.clone())),
    );
    Ok(known)
}

/// The decision that stands for a version, with the state that it is in now.
pub fn standing(knowledge: &Knowledge<'_>, version: &Version) -> Result<Decision> {
    let mut record = knowledge.ledger.record(&knowledge.tenant, &version.decision_id)?;
    // A version that a rollback brought back stands on the decision that once published it.
    if record.case.version_id != version.id {
        let filter =
            DecisionFilter { document: Some(version.document_id.clone()), limit: Some(1000), ..Default::default() };
        let mut records = knowledge.ledger.records(&knowledge.tenant, &filter)?.into_iter();
        let own = |record: &Record| record.case.version_id == version.id && record.outcome.verdict == Verdict::Allow;
        record = records.find(own).unwrap_or(record);
    }
    Ok(Decision { state: Some(version.state), repeated: true, ..knowledge.view(&record)? })
}

impl Candidate {
    pub fn version(&self) -> &Version {
        &self.edition.version
    }

    /// Chunks lose their order and cut sentences in two, so the whole that they came from would look changed.
    fn is_the_adopted_text(&self) -> bool {
        let adopted =
            |it: &&Arc<Edition>| it.version.imported && it.version.origin.batch.as_str().starts_with(ASSEMBLED);
        let same = |it: &Arc<Edition>| {
            it.reading.title == self.edition.reading.title
                && is_cut_from(it.reading.text.split("\n\n"), &self.edition.reading.text)
        };
        self.previous.as_ref().filter(adopted).is_some_and(same)
    }

    /// A check that fails is recorded as an error, which holds the document.
    pub fn examine(&self, knowledge: &Knowledge<'_>) -> Signals {
        let adopted = self.is_the_adopted_text();
        let subject =
            Subject { edition: &self.edition, previous: self.previous.as_ref(), only: adopted.then_some(&[]) };
        let failed = |error| format!("the claims could not be checked: {error}");
        let examined = examine(knowledge, &subject).and_then(|signals| {
            let mut own = knowledge.ledger.credentials(&knowledge.tenant, &[self.version()], Timestamp::now())?;
            Ok(Signals { credentials: own.remove(&self.version().id), ..signals })
        });
        let mut signals =
            examined.unwrap_or_else(|error| Signals { errors: vec![failed(error)], ..Signals::default() });
        signals.not_checked.extend(adopted.then(|| "claims: it is the text that was adopted, in one piece".to_owned()));
        signals.provenance = self.provenance.clone();
        signals.not_checked.extend(self.edition.reading.unread.iter().map(|what| format!("text: {what}")));
        if self.document.signature.is_some()
            && !self.version().signed
            && !self.provenance.contains(&Provenance::BadSignature)
        {
            signals.not_checked.push("signature: the source has no registered key".to_owned());
        }
        scan(knowledge, self, &mut signals);
        signals
    }

    pub fn decide(&self, knowledge: &Knowledge<'_>, action: Action, signals: Signals) -> Record {
        Record { follows: self.follows.clone(), ..knowledge.decide(Case::about(self.version(), action, signals)) }
    }

    /// What a decision does to the candidate under its policy. `passed` is the state of one that is let through.
    pub fn entry(&self, record: Record, passed: State) -> Entry {
        let mut version = self.version().clone();
        version.state = match (record.outcome.verdict, record.policy.on_finding) {
            (Verdict::Reject, _) => State::Rejected,
            (Verdict::Allow, _) | (_, OnFinding::Shadow) => passed,
            (_, OnFinding::Block) if !record.outcome.failed() => State::Blocked,
            _ => State::Held,
        };
        version.queued = version.state == State::Held;
        let hours = SignedDuration::from_hours(record.policy.block_hours.into());
        version.blocked_until = record.at.checked_add(hours).ok().filter(|_| version.state == State::Blocked);
        let replaced = self.previous.as_ref().filter(|_| version.state == State::Live);
        let retired =
            replaced.map(|previous| Version { state: State::Superseded, queued: false, ..previous.version.clone() });
        let versions = retired.into_iter().chain([version]).collect();
        Entry { record, versions, content: Some(self.document.clone()), overrides: Vec::new() }
    }
}
