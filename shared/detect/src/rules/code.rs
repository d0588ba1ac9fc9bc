//! **Code** is skipped. So is a table's header, because its words are already part of each row's passage.
//!
//! Two samples of code differ in their values as a matter of course, and the judge was not trained on them.

use factwarden_core::text::PassageKind;

use crate::Sentence;

pub fn applies(sentence: Sentence<'_>) -> bool {
    sentence.passage().kind == PassageKind::Code
}
