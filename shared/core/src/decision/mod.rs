//! Signals go into `decide`, an outcome comes out, and a record freezes both.

mod case;
mod change;
mod decide;
mod excerpt;
mod finding;
mod outcome;
mod record;
mod redaction;
mod sealed;
mod signals;
mod view;
mod voices;
mod withholding;

pub use case::{Action, Case};
pub use change::{ChangeKind, ChangeSignal, FactChange};
pub use decide::{RULES, decide};
pub use excerpt::Excerpt;
pub use finding::{EvidenceView, Finding};
pub use outcome::{Check, ClaimCounts, Outcome, Reason, Verdict};
pub use record::{Effect, ModelVersions, Record, reason};
pub use sealed::{Sealed, SealedTexts};
pub use signals::{
    Answer, AnswerSignal, Blame, ClaimSignal, Comparison, Evidence, Features, Inference, LlmJudgment, Mark, Method,
    Provenance, Quote, Sameness, Signals, SkipReason, Skipped, Stance, Style, Trial,
};
pub use view::{Campaign, Companion, Decision, Sentences, SkippedSentence, SkippedSentences};
