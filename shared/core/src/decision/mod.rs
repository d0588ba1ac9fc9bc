//! Signals go into `decide`, an outcome comes out, and a record freezes both.

mod decide;
mod record;
mod signals;
mod view;
mod voices;

pub use decide::{Check, ClaimCounts, Outcome, RULES, Reason, Verdict, decide};
pub use record::{Action, Case, Effect, ModelVersions, Record, Sealed, SealedTexts, reason};
pub use signals::{
    Answer, AnswerSignal, Blame, ClaimSignal, Comparison, Consultation, Evidence, Features, Inference, Mark, Method,
    Provenance, Quote, Sameness, Signals, SkipReason, Skipped, Stance, Style, Trial, Words,
};
pub use view::{Campaign, Decision, EvidenceView, Finding, Sentences, SkippedSentence, SkippedSentences};
