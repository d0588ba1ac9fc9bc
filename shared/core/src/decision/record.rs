//! The frozen record of a decision.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Action, Case, Outcome, RULES, Reason, Stance, decide};
use crate::{
    Code, Result,
    document::State,
    ids::{DecisionId, DocumentId, Tenant, VersionId},
    policy::Policy,
};

/// The version of the format in which records are stored.
pub(super) const FORMAT: u32 = 1;
const MAX_REASON_BYTES: usize = 4000;

/// Validates and trims the reason that a person gave for a decision.
pub fn reason(given: &str) -> Result<String> {
    if given.trim().is_empty() {
        return Err(Code::InvalidRequest.error("give a reason; it is kept with the decision"));
    }
    if given.len() > MAX_REASON_BYTES {
        return Err(Code::InvalidRequest.error(format!("give a reason of at most {MAX_REASON_BYTES} bytes")));
    }
    Ok(given.trim().to_owned())
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelVersions {
    pub embedder: String,
    pub nli: String,
    pub reader: String,
    pub answerer: String,
    pub extractor: String,
    pub classifier: Option<String>,
    pub llm: Option<String>,
    /// If this is `None`, the record's inferences were made by the NLI model.
    pub judge: Option<String>,
    pub ranker: Option<String>,
    /// How and where the models computed. A replay does not need the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backend: Option<String>,
}

/// What a decision did to a version.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Effect {
    pub version_id: VersionId,
    pub state: State,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    pub id: DecisionId,
    pub tenant: Tenant,
    pub at: Timestamp,
    pub actor: String,
    pub reason: Option<String>,
    /// The decision that gave the version its previous state.
    pub follows: Option<DecisionId>,
    /// The revision of the knowledge base once this decision took effect.
    pub revision: u64,
    pub rules: String,
    pub models: ModelVersions,
    pub policy: Policy,
    pub case: Case,
    pub outcome: Outcome,
    pub effects: Vec<Effect>,
    /// After an approval, this lists the other documents that still state the old fact.
    pub stale: Vec<DocumentId>,
}

impl Record {
    /// Decides the case. The ledger fills in the revision and the effects when it commits.
    pub fn new(
        case: Case,
        policy: &Policy,
        tenant: &Tenant,
        actor: &str,
        models: ModelVersions,
        at: Timestamp,
    ) -> Self {
        Self {
            format: FORMAT,
            id: DecisionId::generate(),
            tenant: tenant.clone(),
            at,
            actor: actor.to_owned(),
            reason: None,
            follows: None,
            revision: 0,
            rules: RULES.to_owned(),
            models,
            policy: policy.for_source(&case.origin.source),
            outcome: decide(&case, policy),
            case,
            effects: Vec::new(),
            stale: Vec::new(),
        }
    }

    /// Returns the reasons that stop the document, in the order of a decision's `findings`.
    pub fn findings(&self) -> impl Iterator<Item = &Reason> {
        self.outcome.reasons.iter().filter(|reason| reason.stops)
    }

    /// Returns the versions of other documents whose trust this decision affects: `true` if this document confirms one
    /// in its own words, and `false` if it contradicts one and was approved.
    /// A document with access labels affects none, since everyone can see a trust score.
    pub fn opinions(&self) -> BTreeSet<(&VersionId, bool)> {
        let case = &self.case;
        let pairs = case.signals.claims.iter().flat_map(|claim| claim.evidence.iter().map(move |piece| (claim, piece)));
        let telling = pairs.filter(|(claim, piece)| match piece.stance {
            _ if !case.origin.access.is_empty() => false,
            _ if !piece.counts(&self.policy) || piece.quote.document_id == case.document_id => false,
            Stance::Supports => {
                piece.source != case.origin.source && piece.quote.plain.readable() != claim.quote.plain.readable()
            }
            Stance::Contradicts => case.action == Action::Approve,
        });
        telling.map(|(_, piece)| (&piece.quote.exact.version_id, piece.stance == Stance::Supports)).collect()
    }
}
