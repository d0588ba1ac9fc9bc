//! **A label** is skipped: it has too few words to state a fact, as "Overview" and "Booking a room" have.
//!
//! A value or a negation lets a short heading count as a claim. A bare answer or an item under a lead-in is no label.
//! A skipped heading is still read, as the scope of the sentences below it.

use factwarden_core::text::PassageKind;

use crate::Sentence;

/// A fact needs at least a subject and something said about it. A heading needs more terms, because a short one usually
/// just names a topic.
const SENTENCE_TERMS: usize = 2;
const HEADING_TERMS: usize = 4;

pub fn applies(sentence: Sentence<'_>) -> bool {
    let statement = sentence.statement();
    let terms = statement.content().count() + statement.negations();
    if sentence.passage().kind != PassageKind::Heading {
        return terms < SENTENCE_TERMS && !sentence.leans_on_context();
    }
    let is_specific = statement.values().next().is_some() || statement.negations() > 0;
    terms < if is_specific { SENTENCE_TERMS } else { HEADING_TERMS }
}
