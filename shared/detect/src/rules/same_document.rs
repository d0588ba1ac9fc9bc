//! **A document that states the claim does not also deny it.** Its other sentences are about something else.
//!
//! If a document has a copy of the claim, its other conflicts are dropped, unless the copy is under another heading or
//! the claim's title or headings name another section: one region's figure does not support another's. Support that the
//! judge found drops only the conflicts that have a lower probability.

use crate::{Compared, Sentence};

/// Whether `copy` makes it needless to compare the claim with `evidence`.
pub fn is_silenced(claim: Sentence<'_>, copy: &Compared<'_>, evidence: Sentence<'_>) -> bool {
    let heading = claim.passage().headings.last();
    let same_scope = heading.is_none() || heading == copy.evidence.passage().headings.last();
    let is_named = |section: &String| claim.title() == Some(section) || claim.passage().headings.contains(section);
    let copy_sections = &copy.evidence.passage().headings;
    let names_the_other = evidence.passage().headings.iter().any(|it| is_named(it) && !copy_sections.contains(it));
    copy.support > 0.0 && same_scope && !names_the_other && copy.evidence.is_in_the_document_of(evidence)
}

pub fn apply(claim: Sentence<'_>, compared: &mut [Compared<'_>]) {
    let outweighs = |supporter: &Compared<'_>, other: &Compared<'_>| match (&supporter.judge_call, &other.judge_call) {
        (None, _) => is_silenced(claim, supporter, other.evidence),
        (Some(_), Some(_)) => {
            supporter.evidence.is_in_the_document_of(other.evidence) && supporter.support > other.conflict
        }
        (Some(_), None) => false,
    };
    for at in 0..compared.len() {
        if compared.iter().any(|supporter| outweighs(supporter, &compared[at])) {
            compared[at].conflict = 0.0;
        }
    }
}
