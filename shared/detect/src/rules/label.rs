//! **A label** is skipped: it has too few words to state a fact, as "Overview" and "Booking a room" have.
//!
//! A heading with a value or a negation is no label, and nor is a bare answer to a question or an item under a lead-in.
//! A skipped heading is still read, as the scope of the sentences below it.

use factwarden_core::{pattern, text::PassageKind};

use crate::Sentence;

/// A fact needs a subject and something said of it. A heading of a few more words is still most often a topic.
const SENTENCE_TERMS: usize = 2;
const HEADING_TERMS: usize = 4;

pub fn applies(sentence: Sentence<'_>) -> bool {
    let statement = sentence.statement();
    // Where words are written without spaces, each two letters are counted as one.
    let unspaced = pattern!(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{2}");
    let terms = (statement.content().count() + statement.negations()).max(unspaced.find_iter(sentence.text()).count());
    if sentence.passage().kind != PassageKind::Heading {
        return terms < SENTENCE_TERMS && !sentence.leans_on_context();
    }
    let is_specific = statement.values().next().is_some() || statement.negations() > 0;
    terms < if is_specific { SENTENCE_TERMS } else { HEADING_TERMS }
}
