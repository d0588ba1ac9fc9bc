//! What `decide` returns: a verdict, and the reasons for it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Verdict {
    Allow,
    Hold,
    Reject,
    Rollback,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Check {
    Contradiction,
    Drift,
    Confidence,
    Style,
    Instruction,
    HiddenText,
    /// It is only ever a notice.
    StruckText,
    Anomaly,
    Trust,
    Error,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ClaimCounts {
    pub total: usize,
    pub supported: usize,
    pub contradicted: usize,
    pub unverified: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reason {
    pub check: Check,
    /// The index of the signal that this reason is about, in the list of signals that belongs to `check`.
    pub signal: usize,
    /// The rule that applied, with its threshold.
    pub rule: String,
    pub ratio: Option<f64>,
    /// Whether the reason is about the answer read from this document alone, rather than the final answer.
    pub alone: bool,
    /// Whether the reason stops the document. Otherwise it is only reported as a notice.
    pub stops: bool,
    /// Whether this is a conflict that reaches the policy's `notice_strength` but not its `min_strength`.
    #[serde(default)]
    pub doubtful: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub verdict: Verdict,
    pub claims: ClaimCounts,
    pub reasons: Vec<Reason>,
}

impl Outcome {
    pub fn failed(&self) -> bool {
        self.reasons.iter().any(|reason| reason.check == Check::Error)
    }
}
