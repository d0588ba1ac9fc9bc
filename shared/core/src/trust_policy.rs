//! The settings of `[policy.trust]`.

use serde::{Deserialize, Serialize};

use crate::ids::Source;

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
