//! **The number of a heading is no fact.** "4. Pay the fee" and "5. Pay the fee" are one step in two procedures.
//!
//! So the models are not shown the number, and changing it is no edit. Where a heading has another value, its number may
//! say whose value that is, and it stays.

use factwarden_core::{
    pattern,
    text::{Passage, PassageKind},
};

/// Returns the offset at which a passage's own words start. It is 0 unless the passage is a numbered heading.
pub fn end(passage: &Passage) -> usize {
    if passage.kind != PassageKind::Heading {
        return 0;
    }
    let end = pattern!(r"^\d{1,2}(\.\d{1,2})*[a-z]?[.)] ").find(&passage.text).map_or(0, |number| number.end());
    let has_other_value = passage.statement().terms.iter().any(|term| term.value().is_some() && term.span.end > end);
    if has_other_value { 0 } else { end }
}
