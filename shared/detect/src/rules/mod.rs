//! The rules that are applied in code rather than by a model, one in each file. `tests/rules.rs` has the examples.

pub(crate) mod changed_value;
mod code;
pub mod conflicting_values;
pub(crate) mod copy;
pub(crate) mod disputed_value;
pub(crate) mod edited_copy;
pub(crate) mod equal_values;
mod label;
pub(crate) mod moved_link;
pub(crate) mod other_name;
pub(crate) mod redefined_term;
pub(crate) mod same_document;
pub mod same_fact;
mod swapped_link;
pub(crate) mod table_row;
pub(crate) mod wrong_context;

use factwarden_core::decision::SkipReason;

use crate::Sentence;

/// Returns the reason to skip a sentence, if there is one. A skipped sentence is neither a claim nor evidence.
pub fn skip_reason(sentence: Sentence<'_>) -> Option<SkipReason> {
    match sentence {
        _ if code::applies(sentence) => Some(SkipReason::Code),
        _ if label::applies(sentence) => Some(SkipReason::Label),
        _ => None,
    }
}
