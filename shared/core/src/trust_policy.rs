//! The settings of `[policy.trust]`.

use serde::{Deserialize, Serialize};

use crate::ids::Source;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reputation {
    pub source: Source,
    /// The reputation ranges from -1 (worst) to 1 (best).
    pub value: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signer {
    pub source: Source,
    /// An Ed25519 public key, in hexadecimal.
    pub key: String,
}

/// The weight of each part of a trust score, and the thresholds that apply to low scores.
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
    /// Evidence whose trust is below this score can neither contradict nor support a claim.
    pub floor: f64,
    /// An incoming document whose trust is below this score is held.
    pub hold_below: f64,
    /// Whether to hold an unsigned document with unverified claims if its source has no positive reputation.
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
