//! Finds retrieved passages that give different values for one fact. It uses no model, so it misses paraphrases.

use std::collections::HashSet;

use factwarden_core::text::lexicon;
use factwarden_detect::rules::conflicting_values;
use factwarden_retrieval::{Hit, sentence};

/// The sentences of a hit's window, each with its longer words.
pub struct WindowWords(Vec<(Hit, HashSet<String>)>);

impl WindowWords {
    pub fn of(hit: &Hit) -> Self {
        let worded = |sentence: Hit| {
            let words = sentence.passage().text.split(|c: char| !c.is_alphabetic());
            let words = words.filter(|word| word.len() > 3).map(lexicon::fold).collect();
            (sentence, words)
        };
        let all = hit.sentences();
        Self(all.filter(|it| it.passage().asserts()).map(worded).collect())
    }

    /// Whether the two windows have a sentence that is the same except for a value.
    /// Parsing is slow, so sentences that share too few words are ruled out first.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let mut pairs = self.0.iter().flat_map(|ours| other.0.iter().map(move |theirs| (ours, theirs)));
        pairs.any(|((a, ours), (b, theirs))| {
            let alike = 2 * ours.intersection(theirs).count() + 3 >= ours.len().min(theirs.len());
            alike && has_value(a) && has_value(b) && (restates(a, b) || restates(b, a))
        })
    }
}

fn has_value(sentence: &Hit) -> bool {
    sentence.passage().statement().values().next().is_some()
}

fn restates(claim: &Hit, evidence: &Hit) -> bool {
    let (ours, theirs) = (claim.passage().statement(), evidence.passage().statement());
    ours.content().filter(|term| term.value().is_none() && !theirs.mentions(term)).nth(1).is_none()
        && sentence(claim)
            .zip(sentence(evidence))
            .is_some_and(|(claim, evidence)| conflicting_values::applies(claim, evidence))
}
