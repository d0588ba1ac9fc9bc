//! **One thing under two names.** If the claim says "HA" and the evidence "Harbour Authority", the models are told that these
//! are the same, provided that either document says so. The models read only two sentences, and cannot know it otherwise.
//!
//! Where the claim's document spells out an acronym in its own way, the evidence's way does not count.

use factwarden_core::text::Alias;

use crate::Sentence;

/// Returns a line such as "Harbour Authority (HA)", which is added to the evidence's headings in the models' input.
pub fn gloss(claim: Sentence<'_>, evidence: Sentence<'_>) -> Option<String> {
    let is_redefined = |alias: &&Alias| claim.aliases().iter().any(|own| own.other == alias.other);
    let mut aliases = claim.aliases().iter().chain(evidence.aliases().iter().filter(|alias| !is_redefined(alias)));
    let joins = |ours: &str, theirs: &str| {
        has_words(claim.text(), ours) && has_words(evidence.text(), theirs) && !has_words(evidence.text(), ours)
    };
    let alias = aliases.find(|alias| joins(&alias.name, &alias.other) || joins(&alias.other, &alias.name))?;
    Some(format!("{} ({})", alias.name, alias.other))
}

fn has_words(text: &str, words: &str) -> bool {
    text.match_indices(words).any(|(at, _)| {
        let (before, rest) = text.split_at(at);
        let (_, after) = rest.split_at(words.len());
        !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
    })
}
