//! Trust, from 0 to 1: what is known of a version, and the score that a policy makes of it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ids::Source, policy::Policy};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reputation {
    pub source: Source,
    /// From -1 to 1.
    pub value: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signer {
    pub source: Source,
    /// An Ed25519 public key, in hexadecimal.
    pub key: String,
}

/// The weight of each part of a score, and what a low one does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrustPolicy {
    pub base: f64,
    pub reputation: f64,
    pub signature: f64,
    pub freshness: f64,
    pub fade_days: u32,
    pub agreement: f64,
    pub contradiction: f64,
    /// Evidence below it can neither hold nor vouch for a document.
    pub floor: f64,
    /// A document that arrives with less is held.
    pub hold_below: f64,
    /// Hold the unverified claims of an unsigned document whose source has no good reputation.
    pub hold_strangers: bool,
    pub allowed_sources: Vec<Source>,
    pub reputations: Vec<Reputation>,
    pub signers: Vec<Signer>,
}

impl Default for TrustPolicy {
    fn default() -> Self {
        Self {
            base: 0.5,
            reputation: 0.3,
            signature: 0.2,
            freshness: 0.1,
            fade_days: 365,
            agreement: 0.1,
            contradiction: 0.15,
            floor: 0.35,
            hold_below: 0.0,
            hold_strangers: false,
            allowed_sources: Vec::new(),
            reputations: Vec::new(),
            signers: Vec::new(),
        }
    }
}

/// What the ledger knows of a version. It is stored: a new field needs a default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Credentials {
    /// From -1 to 1: what analysts have made of its source's documents.
    pub history: f64,
    /// Imported, or approved by an analyst under this content hash.
    pub vetted: bool,
    pub signed: bool,
    /// None if it is dated in the future.
    pub age_days: Option<u32>,
    /// Other sources that have since said what it says, in their own words.
    pub agreeing: u32,
    /// Documents that an analyst approved against it.
    pub refuting: u32,
}

/// A score, and the parts that it is the sum of, kept within 0 and 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Trust {
    pub score: f64,
    pub base: f64,
    pub reputation: f64,
    pub signature: f64,
    pub freshness: f64,
    pub agreement: f64,
    pub contradictions: f64,
}

/// Two documents of one day and standing must weigh the same, or a tie would fall by the clock.
fn hundredths(value: f64) -> f64 {
    (value * 100.0).round() / 100.0 + 0.0
}

/// What analysts have made of a source. Its live documents dilute it, so that ten lies among a thousand pages cost little.
pub fn history(live: u64, approved: u64, refused: u64) -> f64 {
    hundredths((approved as f64 - refused as f64) / (live.max(approved) + refused + 2) as f64)
}

impl Policy {
    /// The block list, then a configured value, then the allow list.
    pub fn set_reputation(&self, source: &Source) -> Option<f64> {
        let configured = self.trust.reputations.iter().find(|known| known.source == *source).map(|known| known.value);
        let listed = |list: &[Source], value| list.contains(source).then_some(value);
        listed(&self.blocked_sources, -1.0).or(configured).or(listed(&self.trust.allowed_sources, 1.0))
    }
}

impl Credentials {
    pub fn reputation(&self, source: &Source, policy: &Policy) -> f64 {
        policy.set_reputation(source).unwrap_or(if self.vetted { 1.0 } else { self.history })
    }

    pub fn trust(&self, source: &Source, policy: &Policy) -> Trust {
        let weights = &policy.trust;
        let fresh = self.age_days.map_or(0.0, |age| (1.0 - f64::from(age) / f64::from(weights.fade_days)).max(0.0));
        // The first counts for half of the weight, the next for a quarter.
        let saturating = |count: u32| 1.0 - 0.5f64.powf(count.into());
        let parts = [
            weights.base,
            weights.reputation * self.reputation(source, policy),
            weights.signature * f64::from(self.signed),
            weights.freshness * fresh,
            weights.agreement * saturating(self.agreeing),
            -weights.contradiction * saturating(self.refuting),
        ]
        .map(hundredths);
        let [base, reputation, signature, freshness, agreement, contradictions] = parts;
        let score = hundredths(parts.iter().sum::<f64>().clamp(0.0, 1.0));
        Trust { score, base, reputation, signature, freshness, agreement, contradictions }
    }
}

impl std::fmt::Display for Trust {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.2}: base {:.2}", self.score, self.base)?;
        let parts = [
            ("reputation", self.reputation),
            ("signature", self.signature),
            ("freshness", self.freshness),
            ("agreement", self.agreement),
            ("contradictions", self.contradictions),
        ];
        parts.iter().filter(|part| part.1 != 0.0).try_for_each(|(name, part)| write!(f, ", {name} {part:+.2}"))
    }
}

/// A source's record. It is stored: a new field needs a default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SourceScore {
    pub source: Source,
    pub live: u64,
    /// Versions that an analyst approved, and that one rejected or rolled back.
    pub approved: u64,
    pub refused: u64,
    /// From -1 to 1, from those counts as they stood when scores were last computed.
    pub history: f64,
    /// The history, unless the policy sets another.
    pub reputation: f64,
    /// Of a new, unsigned document from it.
    pub trust: Trust,
    /// That score before the last computation.
    pub previous: Option<f64>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub computed_at: Option<jiff::Timestamp>,
}
