//! The golden set as it is for a key that lacks some access labels: as if the documents with those labels were not there.

use std::borrow::Cow;

use factwarden_core::{Result, decision::Answer, golden::Golden, ids::VersionId};
use factwarden_retrieval::{Corpus, Overlay};

use crate::{
    anchors,
    expected::is_right,
    golden_set::{self, ask_again},
};

/// Returns the up-to-date golden set, as far as the corpus's access labels let it be read.
pub fn read_visible(corpus: &Corpus<'_>) -> Result<Vec<Golden>> {
    let set = golden_set::read(corpus)?;
    Ok(if let Cow::Owned(shown) = readable(corpus, &set)? { shown } else { set })
}

/// Leaves out each question that was taken from a hidden version, or whose fact only hidden versions give. The others
/// get hits and answers from the readable versions alone. The set stays borrowed if nothing had to change.
pub fn readable<'a>(corpus: &Corpus<'_>, set: &'a [Golden]) -> Result<Cow<'a, [Golden]>> {
    let hidden = if set.is_empty() { Default::default() } else { corpus.hidden_versions()? };
    let is_touched = |golden: &Golden| {
        golden.quoted().chain(golden.hits.iter().map(|hit| &hit.version_id)).any(|version| hidden.contains(version))
    };
    if !set.iter().any(is_touched) {
        return Ok(Cow::Borrowed(set));
    }
    let is_hidden = |answer: &Option<Answer>| answer.as_ref().is_some_and(|it| hidden.contains(&it.text.version_id));
    let is_secret =
        |golden: &&Golden| golden.source().is_some_and(|it| hidden.contains(it)) || is_hidden(&golden.approved);
    corpus.catch_up()?;
    let mut shown = Vec::new();
    for mut golden in set.iter().filter(|golden| !is_secret(golden)).cloned() {
        if is_hidden(&golden.answer) {
            ask_again(corpus, &mut [&mut golden])?.into_iter().collect::<Result<()>>()?;
        } else if is_touched(&golden) {
            anchors::retrieve(corpus, &golden, &Overlay::default())?.store(&mut golden);
        }
        if is_hidden(&golden.baseline) || is_hidden(&golden.support) {
            if is_hidden(&golden.support) {
                golden.support = None;
            }
            golden.baseline = golden.answer.clone().filter(|answer| is_right(&golden, answer));
            if golden.baseline.is_none() && golden.support.is_none() {
                continue;
            }
        }
        shown.push(golden);
    }
    Ok(Cow::Owned(shown))
}

/// Puts back what [`readable`] took from a question, before it is stored for everyone. Hits that have the `candidate`
/// stay, because an approval accepts them, and the question is asked again once the candidate is live.
pub fn unrestrict(golden: &mut Golden, whole_set: &[Golden], candidate: &VersionId) {
    let Some(stored) = whole_set.iter().find(|stored| stored.id == golden.id) else { return };
    (golden.baseline, golden.support) = (stored.baseline.clone(), stored.support.clone());
    if golden.hits.iter().all(|hit| hit.version_id != *candidate) {
        (golden.hits, golden.answer) = (stored.hits.clone(), stored.answer.clone());
    }
}
