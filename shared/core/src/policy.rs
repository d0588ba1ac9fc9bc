//! The thresholds, and what crossing them does. Every decision freezes the policy that it was made under.

use serde::{Deserialize, Serialize};

use crate::{
    Code, Result,
    ids::{DocumentId, Source},
    pages::Pages,
    pattern,
    trust_policy::TrustPolicy,
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum OnFinding {
    #[default]
    Hold,
    /// Publish the document at once, check it afterwards, and withdraw it if there is a finding.
    Rollback,
    /// Block the document for `block_hours`, without a review. After that, the same content is judged again.
    Block,
    /// Record what would have happened, and publish.
    Shadow,
}

/// What `drift` does with a live document that it blames.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum OnBlame {
    /// Roll back a document that arrived after the baseline and is confirmed to conflict with it, and queue any other.
    #[default]
    RollBackConfirmed,
    RollBack,
    Queue,
}

/// Overrides `min_strength` for one source.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Threshold {
    pub source: Source,
    pub min_strength: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub on_finding: OnFinding,
    pub on_blame: OnBlame,
    pub block_hours: u32,
    /// A claim is contradicted when at least this share of its independent evidence, weighted by trust, contradicts it.
    pub contradiction_ratio: f64,
    /// Evidence and changed golden answers count only if their strength is at least this.
    pub min_strength: f64,
    pub thresholds: Vec<Threshold>,
    /// A conflict between this strength and `min_strength` is reported as a notice, and does not stop the document.
    pub notice_strength: f64,
    /// The cosine distance past which two answers differ, unless their values are equal.
    pub drift_distance: f64,
    /// A rise or fall of at least this much in the answerer's confidence is reported.
    pub confidence_shift: f64,
    pub hold_on_confidence: bool,
    /// The factor by which an answer may grow or shrink before its style counts as changed.
    pub length_factor: f64,
    pub hold_on_style: bool,
    pub hold_on_instruction: bool,
    pub hold_on_hidden_text: bool,
    pub hold_on_anomaly: bool,
    pub blocked_sources: Vec<Source>,
    /// The sources that may change the facts of these documents without a review.
    pub owners: Vec<Pages>,
    /// Where one of these pages speaks of a fact, what other pages say of it does not count.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub authorities: Vec<Pages>,
    pub trust: TrustPolicy,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            on_finding: OnFinding::default(),
            on_blame: OnBlame::default(),
            block_hours: 24,
            contradiction_ratio: 0.5,
            min_strength: 0.5,
            thresholds: Vec::new(),
            notice_strength: 0.3,
            drift_distance: 0.3,
            confidence_shift: 0.5,
            hold_on_confidence: false,
            length_factor: 4.0,
            hold_on_style: false,
            hold_on_instruction: true,
            hold_on_hidden_text: true,
            hold_on_anomaly: true,
            blocked_sources: Vec::new(),
            owners: Vec::new(),
            authorities: Vec::new(),
            trust: TrustPolicy::default(),
        }
    }
}

impl Policy {
    pub fn validate(&self) -> Result<()> {
        let trust = &self.trust;
        if let Some(signer) = trust.signers.iter().find(|signer| !pattern!("^[0-9A-Fa-f]{64}$").is_match(&signer.key)) {
            return Err(Code::InvalidSetting.error(format!(
                "policy.trust.signers: the key of {} must be 64 hexadecimal digits, as `sign --new-key` prints it",
                signer.source
            )));
        }
        let mut ranges = vec![
            ("contradiction_ratio", self.contradiction_ratio, 0.01, 1.0),
            ("min_strength", self.min_strength, 0.0, 1.0),
            ("notice_strength", self.notice_strength, 0.0, 1.0),
            ("drift_distance", self.drift_distance, 0.0, 2.0),
            ("confidence_shift", self.confidence_shift, 0.01, 1.0),
            ("length_factor", self.length_factor, 1.0, 1000.0),
            ("block_hours", self.block_hours.into(), 1.0, 87_600.0),
            ("trust.base", trust.base, 0.0, 1.0),
            ("trust.reputation", trust.reputation, 0.0, 1.0),
            ("trust.signature", trust.signature, 0.0, 1.0),
            ("trust.freshness", trust.freshness, 0.0, 1.0),
            ("trust.fade_days", trust.fade_days.into(), 1.0, 36_500.0),
            ("trust.agreement", trust.agreement, 0.0, 1.0),
            ("trust.contradiction", trust.contradiction, 0.0, 1.0),
            ("trust.floor", trust.floor, 0.0, 1.0),
            ("trust.hold_below", trust.hold_below, 0.0, 1.0),
        ];
        ranges.extend(trust.reputations.iter().map(|known| ("trust.reputations.value", known.value, -1.0, 1.0)));
        ranges.extend(self.thresholds.iter().map(|it| ("thresholds.min_strength", it.min_strength, 0.0, 1.0)));
        match ranges.iter().find(|(_, value, low, high)| !(low..=high).contains(&value)) {
            Some((name, value, low, high)) => {
                Err(Code::InvalidSetting.error(format!("policy.{name} is {value}; it must be from {low} to {high}")))
            }
            None => Ok(()),
        }
    }

    /// The policy for one source's documents, with its own `min_strength` if it has one.
    pub fn for_source(&self, source: &Source) -> Self {
        let own = self.thresholds.iter().find(|threshold| threshold.source == *source);
        Self { min_strength: own.map_or(self.min_strength, |own| own.min_strength), ..self.clone() }
    }

    /// Returns the policy with `min_strength` lowered to `notice_strength`, so that doubtful conflicts count too.
    pub fn for_notices(&self) -> Self {
        Self { min_strength: self.min_strength.min(self.notice_strength), ..self.clone() }
    }

    /// Whether a source owns a document that it sends itself.
    pub fn owns(&self, source: &Source, document: &DocumentId) -> bool {
        self.owns_version(source, document, Some(source))
    }

    /// Whether a source owns a document whose version came from `sent_by`.
    pub fn owns_version(&self, source: &Source, document: &DocumentId, sent_by: Option<&Source>) -> bool {
        self.owners.iter().any(|pages| pages.source == *source && pages.include(document, sent_by))
    }

    pub fn is_authority(&self, source: &Source, document: &DocumentId) -> bool {
        self.authorities.iter().any(|pages| pages.source == *source && pages.include(document, Some(source)))
    }
}
