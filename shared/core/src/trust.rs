//! Trust, from 0 to 1: what is known of a version, and the score that a policy makes of it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ids::Source, policy::Policy};

/// The facts that a version's trust score is computed from. This type is stored, so a new field needs a default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Credentials {
    /// The source's review history, from -1 (analysts refuse its documents) to 1 (they approve them).
    pub history: f64,
    /// Whether the version was imported, or an analyst approved the same content.
    pub vetted: bool,
    pub signed: bool,
    /// The version's age. This is `None` if it is dated in the future.
    pub age_days: Option<u32>,
    /// How many other sources have since confirmed the version in their own words.
    pub agreeing: u32,
    /// How many documents an analyst approved although they contradict this version.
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

/// Rounds to two decimals, so that a small difference in age cannot break a tie between equally trusted documents.
/// Adding 0.0 turns a negative zero into a positive one.
fn hundredths(value: f64) -> f64 {
    (value * 100.0).round() / 100.0 + 0.0
}

/// Scores a source's review history from -1 to 1. The source's live documents dilute the score, so ten refused pages
/// among a thousand cost little.
pub fn history(live: u64, approved: u64, refused: u64) -> f64 {
    hundredths((approved as f64 - refused as f64) / (live.max(approved) + refused + 2) as f64)
}

impl Policy {
    /// Returns the reputation that the policy sets for a source. The block list takes precedence over a configured
    /// value, and that over the allow list.
    pub fn configured_reputation(&self, source: &Source) -> Option<f64> {
        let configured = self.trust.reputations.iter().find(|known| known.source == *source).map(|known| known.value);
        let listed = |list: &[Source], value| list.contains(source).then_some(value);
        listed(&self.blocked_sources, -1.0).or(configured).or(listed(&self.trust.allowed_sources, 1.0))
    }
}

impl Credentials {
    pub fn reputation(&self, source: &Source, policy: &Policy) -> f64 {
        policy.configured_reputation(source).unwrap_or(if self.vetted { 1.0 } else { self.history })
    }

    pub fn trust(&self, source: &Source, policy: &Policy) -> Trust {
        let weights = &policy.trust;
        let fresh = self.age_days.map_or(0.0, |age| (1.0 - f64::from(age) / f64::from(weights.fade_days)).max(0.0));
        // The first agreeing or refuting document earns half of the weight, the second a quarter, and so on.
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
        parts.iter().filter(|(_, part)| *part != 0.0).try_for_each(|(name, part)| write!(f, ", {name} {part:+.2}"))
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
