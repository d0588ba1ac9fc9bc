//! The frozen record of a decision, and its sealed form: a body for the hash chain, and texts that stand outside it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{Outcome, RULES, Signals, Stance, decide};
use crate::{
    Code, Result,
    document::{Origin, State, Version},
    error::Context,
    ids::{DecisionId, DocumentId, Tenant, VersionId, digest},
    policy::Policy,
};

/// The layout of a stored record.
const FORMAT: u32 = 1;
const MAX_REASON_BYTES: usize = 4000;

/// A person's reason, as it is kept.
pub fn reason(given: &str) -> Result<String> {
    if given.trim().is_empty() || given.len() > MAX_REASON_BYTES {
        return Err(Code::InvalidRequest
            .error(format!("give a reason, of at most {MAX_REASON_BYTES} bytes; it is kept with the decision")));
    }
    Ok(given.trim().to_owned())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Import,
    Verify,
    Ingest,
    /// The checks of an ingest that published first.
    Recheck,
    Drift,
    /// A version that was already allowed appeared in the adopted collection.
    Arrive,
    /// A live version vanished from it.
    Depart,
    Approve,
    Reject,
    Block,
    Rollback,
    Restore,
    Delete,
    Erase,
}

/// All that `decide` may know.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub action: Action,
    pub document_id: DocumentId,
    pub version_id: VersionId,
    pub content_hash: String,
    pub origin: Origin,
    pub received_at: Timestamp,
    pub was_live: bool,
    pub signals: Signals,
}

impl Case {
    pub fn about(version: &Version, action: Action, signals: Signals) -> Self {
        Self {
            action,
            document_id: version.document_id.clone(),
            version_id: version.id.clone(),
            content_hash: version.content_hash.clone(),
            origin: version.origin.clone(),
            received_at: version.received_at,
            was_live: version.state == State::Live,
            signals,
        }
    }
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
    /// Without one, the NLI model made the record's inferences.
    pub judge: Option<String>,
    pub ranker: Option<String>,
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
    /// Of the knowledge base, once this decision took effect.
    pub revision: u64,
    pub rules: String,
    pub models: ModelVersions,
    pub policy: Policy,
    pub case: Case,
    pub outcome: Outcome,
    pub effects: Vec<Effect>,
    /// After an approval: the other documents that still give the old fact.
    pub stale: Vec<DocumentId>,
}

/// The texts that one record quotes from one version.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SealedTexts {
    pub salt: String,
    pub texts: Vec<String>,
}

impl SealedTexts {
    fn seal(&self) -> String {
        let parts: Vec<&[u8]> = [&self.salt].into_iter().chain(&self.texts).map(String::as_bytes).collect();
        digest(&parts)
    }
}

/// A record as it is stored and exported.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Sealed {
    /// JSON, kept as the very bytes that were hashed.
    pub body: String,
    /// The hash of the tenant's decision before this one.
    pub previous: String,
    pub hash: String,
    pub texts: BTreeMap<VersionId, SealedTexts>,
}

#[derive(Serialize, Deserialize)]
struct Body {
    record: Value,
    seals: BTreeMap<VersionId, String>,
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

    /// `salt` must be secret and random: without it, an erased text cannot be confirmed by guessing.
    pub fn seal(&self, previous: &str, salt: &str) -> Result<Sealed> {
        let mut record = self.to_json()?;
        let mut texts: BTreeMap<VersionId, SealedTexts> = BTreeMap::new();
        let mut places: HashMap<(VersionId, String), usize> = HashMap::new();
        each_words(&mut record, &mut |version, words| {
            let Value::String(text) = words.take() else { return };
            let salt = digest(&[salt.as_bytes(), version.as_str().as_bytes()]);
            let kept = &mut texts.entry(version.clone()).or_insert(SealedTexts { salt, texts: Vec::new() }).texts;
            let place = places.entry((version, text.clone())).or_insert_with(|| {
                kept.push(text);
                kept.len() - 1
            });
            *words = (*place).into();
        });
        let seals = texts.iter().map(|(version, texts)| (version.clone(), texts.seal())).collect();
        let body = serde_json::to_string(&Body { record, seals }).context(Code::Internal, "writing a record")?;
        Ok(Sealed { hash: digest(&[previous.as_bytes(), body.as_bytes()]), body, previous: previous.to_owned(), texts })
    }

    /// The other documents' versions that this one confirms in its own words (true), or was approved against (false).
    pub fn opinions(&self) -> BTreeSet<(&VersionId, bool)> {
        let case = &self.case;
        let pairs = case.signals.claims.iter().flat_map(|claim| claim.evidence.iter().map(move |piece| (claim, piece)));
        let telling = pairs.filter(|(claim, piece)| match piece.stance {
            _ if !piece.counts(&self.policy) || piece.quote.document_id == case.document_id => false,
            Stance::Supports => {
                piece.source != case.origin.source && piece.quote.plain.words != claim.quote.plain.words
            }
            Stance::Contradicts => case.action == Action::Approve,
        });
        telling.map(|(_, piece)| (&piece.quote.exact.of, piece.stance == Stance::Supports)).collect()
    }

    /// The versions that it quotes, and whether their text is still there.
    pub fn quoted(&self) -> Result<BTreeSet<(VersionId, bool)>> {
        let mut quoted = BTreeSet::new();
        each_words(&mut self.to_json()?, &mut |version, words| quoted.extend([(version, words.is_string())]));
        Ok(quoted)
    }

    /// A copy without the text of some versions.
    pub fn without(&self, versions: &[VersionId]) -> Result<Self> {
        let mut record = self.to_json()?;
        each_words(&mut record, &mut |version, words| {
            if versions.contains(&version) {
                *words = Value::Null;
            }
        });
        serde_json::from_value(record).context(Code::Internal, "reading a record")
    }

    fn to_json(&self) -> Result<Value> {
        serde_json::to_value(self).context(Code::Internal, "writing a record")
    }
}

impl Sealed {
    /// Checks the hashes, and puts back the texts that were not erased.
    pub fn open(&self) -> Result<Record> {
        if digest(&[self.previous.as_bytes(), self.body.as_bytes()]) != self.hash {
            return Err(Code::Storage.error("the record does not match its hash: it was altered"));
        }
        let Body { mut record, seals } = serde_json::from_str(&self.body).context(Code::Storage, "reading a record")?;
        if record["format"].as_u64().is_none_or(|format| format > FORMAT.into()) {
            return Err(Code::Storage.error("the record was written by a later factwarden; upgrade to read it"));
        }
        if let Some((version, _)) = self.texts.iter().find(|(version, texts)| seals.get(version) != Some(&texts.seal()))
        {
            return Err(Code::Storage
                .error(format!("the quotes of version {version} do not match their hash: they were altered")));
        }
        // A policy that was recorded without this setting gave no notices of doubt.
        if let Some(policy) = record.get_mut("policy").and_then(Value::as_object_mut) {
            policy.entry("notice_strength").or_insert(1.0.into());
        }
        each_words(&mut record, &mut |version, words| {
            let text = words.as_u64().and_then(|place| self.texts.get(&version)?.texts.get(place as usize));
            *words = text.cloned().into();
        });
        serde_json::from_value(record).context(Code::Storage, "reading a record")
    }
}

/// Visits the text of every [`super::Words`] in a record.
fn each_words(value: &mut Value, visit: &mut impl FnMut(VersionId, &mut Value)) {
    let version = |object: &Map<String, Value>| object.get("of")?.as_str()?.parse().ok();
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_words(item, visit)),
        Value::Object(object) => match (version(object), object.get_mut("words")) {
            (Some(version), Some(words)) => visit(version, words),
            _ => object.values_mut().for_each(|field| each_words(field, visit)),
        },
        _ => {}
    }
}
