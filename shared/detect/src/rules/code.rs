//! **Code** is skipped, and so is a table's header, whose words travel with each row.
//!
//! Two samples of code differ in their values as a matter of course, and the judge was not trained on them.

use factwarden_core::text::PassageKind;

use crate::Sentence;

pub fn applies(sentence: Sentence<'_>) -> bool {
    sentence.passage().kind == PassageKind::Code
}
