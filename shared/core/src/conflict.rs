//! A conflict is two sentences of different documents that cannot both be true.
//!
//! It is stored without their text, which is read from their versions. A new field needs a default.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    decision::{Action, Check, ClaimSignal, Evidence, Excerpt, Quote, Reason, Record, Stance},
    ids::{ConflictId, DocumentId, VersionId, digest},
    text::Span,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredSide {
    /// The document's present id, which follows a rename.
    pub document_id: DocumentId,
    /// The version in which the sentence was found, and where. Later versions may keep the sentence.
    pub version_id: VersionId,
    pub span: Span,
    pub sentence_hash: String,
    /// The words of the sentence that differ from the other side.
    pub value: Option<Span>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RulingKind {
    /// One side was published by an approval, or by its owner.
    Approve,
    Resolve,
    Dismiss,
    /// It takes back the last ruling that still stands.
    Undo,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ConflictRuling {
    pub kind: RulingKind,
    /// The position of the side that is right.
    pub kept: Option<usize>,
    pub actor: String,
    pub reason: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredConflict {
    pub id: ConflictId,
    pub sides: [StoredSide; 2],
    pub strength: f64,
    pub found_at: Timestamp,
    pub rulings: Vec<ConflictRuling>,
}

pub fn sentence_hash(text: &str) -> String {
    digest(&[text.as_bytes()])
}

impl StoredSide {
    fn new(quote: &Quote, value: Option<&Excerpt>) -> Option<Self> {
        let text = quote.plain.readable()?;
        let locate = |value: &str| text.find(value).map(|start| Span::from(start..start + value.len()));
        Some(Self {
            document_id: quote.document_id.clone(),
            version_id: quote.exact.version_id.clone(),
            span: quote.span,
            sentence_hash: sentence_hash(text),
            value: value.and_then(Excerpt::readable).and_then(locate),
        })
    }

    /// Whether this side is the quoted sentence, in any version of its document.
    pub fn is(&self, quote: &Quote) -> bool {
        self.document_id == quote.document_id && self.sentence_hash == sentence_hash(quote.plain.text())
    }

    fn key(&self) -> (&String, &DocumentId) {
        (&self.sentence_hash, &self.document_id)
    }
}

impl StoredConflict {
    /// Returns `None` unless the sides are in different documents.
    fn between(mut sides: [StoredSide; 2], strength: f64, found_at: Timestamp) -> Option<Self> {
        sides.sort_by(|a, b| a.key().cmp(&b.key()));
        let parts = sides.each_ref().map(|side| [side.document_id.as_str(), &side.sentence_hash].map(str::as_bytes));
        let (id, [first, second]) = (ConflictId::of(parts.as_flattened()), &sides);
        (first.document_id != second.document_id).then_some(Self { id, sides, strength, found_at, rulings: Vec::new() })
    }

    /// Returns the conflict between a claim and its evidence, if the evidence contradicts it strongly enough.
    pub fn of_claim(claim: &ClaimSignal, evidence: &Evidence, min_strength: f64, now: Timestamp) -> Option<Self> {
        if evidence.stance != Stance::Contradicts || evidence.strength < min_strength {
            return None;
        }
        let ours = StoredSide::new(&claim.quote, evidence.found.as_ref())?;
        Self::between([ours, StoredSide::new(&evidence.quote, evidence.expected.as_ref())?], evidence.strength, now)
    }

    /// Returns this conflict with one side in the document that its sentence has moved to, if `from` is a side of it.
    pub fn moved(&self, from: &Quote, to: &Quote) -> Option<Self> {
        let (at, mut sides) = (self.sides.iter().position(|side| side.is(from))?, self.sides.clone());
        sides[at] = StoredSide { value: sides[at].value, ..StoredSide::new(to, None)? };
        Some(Self { rulings: self.rulings.clone(), ..Self::between(sides, self.strength, self.found_at)? })
    }

    /// Whether both are about the same two sentences. Their ids may differ, if a document was renamed in between.
    pub fn is_same_pair(&self, other: &Self) -> bool {
        self.sides.iter().all(|side| other.sides.iter().any(|theirs| theirs.key() == side.key()))
    }

    /// Returns the latest ruling that was not undone.
    pub fn standing_ruling(&self) -> Option<&ConflictRuling> {
        let mut standing = Vec::new();
        for ruling in &self.rulings {
            match ruling.kind {
                RulingKind::Undo => drop(standing.pop()),
                _ => standing.push(ruling),
            }
        }
        standing.pop()
    }

    pub fn is_dismissed(&self) -> bool {
        self.standing_ruling().is_some_and(|ruling| ruling.kind == RulingKind::Dismiss)
    }
}

impl Record {
    /// Returns the conflicts that this decision found with other documents. They matter if its version is live.
    pub fn conflicts(&self) -> Vec<StoredConflict> {
        let (case, policy) = (&self.case, &self.policy);
        let is_other = |document: &DocumentId| Some(document) != case.signals.renamed_from.as_ref();
        let mut conflicts = Vec::new();
        for (at, claim) in case.signals.claims.iter().enumerate() {
            let is_about_claim = |it: &&Reason| it.check == Check::Contradiction && it.signal == at && !it.doubtful;
            let was_let_through = self.outcome.reasons.iter().find(is_about_claim).is_some_and(|it| !it.stops);
            // An owner who adds a sentence has not said that other pages are wrong, but one who changes a fact has.
            let changes_own_fact = claim.evidence.iter().any(|piece| {
                let is_own = piece.quote.document_id == case.document_id || !is_other(&piece.quote.document_id);
                is_own && piece.stance == Stance::Contradicts && piece.counts(policy)
            });
            let is_approved = was_let_through && (case.action == Action::Approve || changes_own_fact);
            let weighed = claim.evidence.iter().filter(|piece| piece.weight(policy) >= policy.trust.floor);
            for piece in weighed.filter(|piece| is_other(&piece.quote.document_id)) {
                let conflict = StoredConflict::of_claim(claim, piece, policy.min_strength, self.at);
                conflicts.extend(conflict.map(|conflict| self.ruled_on(conflict, is_approved)));
            }
        }
        let drifts = self.outcome.reasons.iter().filter(|reason| reason.check == Check::Drift);
        let of_answers = drifts.filter_map(|reason| self.conflict_of_answers(reason));
        conflicts.extend(of_answers.filter(|it| it.sides.iter().all(|side| is_other(&side.document_id))));
        conflicts
    }

    /// Returns the conflict between this version's answer to a golden question and the known answer.
    fn conflict_of_answers(&self, reason: &Reason) -> Option<StoredConflict> {
        let signal = self.case.signals.answers.get(reason.signal)?;
        let (new, compared) = if reason.alone {
            (&signal.alone, &signal.alone_compared)
        } else {
            (&signal.after, &signal.after_compared)
        };
        let new = new.as_ref().filter(|new| new.text.version_id == self.case.version_id)?;
        let known = signal.before.as_ref().filter(|_| !signal.before_wrong)?;
        let [ours, theirs] = [new, known].map(|it| StoredSide::new(it.quote.as_ref()?, Some(&it.text)));
        let conflict = StoredConflict::between([ours?, theirs?], compared.as_ref()?.strength, self.at)?;
        Some(self.ruled_on(conflict, self.case.action == Action::Approve && !reason.alone))
    }

    fn ruled_on(&self, mut conflict: StoredConflict, is_approved: bool) -> StoredConflict {
        conflict.rulings.extend(is_approved.then(|| ConflictRuling {
            kind: RulingKind::Approve,
            kept: conflict.sides.iter().position(|side| side.version_id == self.case.version_id),
            actor: self.actor.clone(),
            reason:
                self.reason.clone().unwrap_or_else(|| format!("the change was let through by decision {}", self.id)),
            at: self.at,
        }));
        conflict
    }
}
