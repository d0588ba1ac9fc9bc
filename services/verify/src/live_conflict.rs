//! Finds a stored conflict's sentences in the live documents. It is over as soon as one of them is gone.

use std::collections::BTreeSet;

use factwarden_core::{
    Result,
    conflict::{StoredConflict, StoredSide, sentence_hash},
    ids::DocumentId,
    policy::Policy,
};
use factwarden_retrieval::{Corpus, Hit};

/// A conflict whose two sentences are both live.
pub struct LiveConflict {
    pub stored: StoredConflict,
    pub sentences: [Hit; 2],
    /// The position of the side that is right, by a ruling or because its page is an authority.
    pub kept: Option<usize>,
}

/// Returns the side's sentence in the version in which it was found, unless that was erased or never stored.
pub fn found_sentence(corpus: &Corpus<'_>, side: &StoredSide) -> Result<Option<Hit>> {
    let version = corpus.ledger.versions_by_id(&corpus.tenant, std::slice::from_ref(&side.version_id))?.pop();
    let document = version.filter(|version| !version.erased).map(|version| corpus.document(version)).transpose()?;
    let same = document
        .iter()
        .flat_map(|it| it.passages())
        .filter(|it| sentence_hash(&it.passage().text) == side.sentence_hash);
    Ok(same.min_by_key(|it| it.passage().span.start.abs_diff(side.span.start)))
}

fn live_sentence(corpus: &Corpus<'_>, side: &StoredSide) -> Result<Option<Hit>> {
    let Some(version) = corpus.ledger.live(&corpus.tenant, &side.document_id)? else { return Ok(None) };
    let Some(found) = found_sentence(corpus, side)? else { return Ok(None) };
    if version.id == side.version_id {
        return Ok(Some(found));
    }
    // The same words under another heading are about something else, unless the heading itself was changed.
    let (document, heading) = (corpus.document(version)?, found.passage().headings.last());
    let has_heading = document.parsed.passages.iter().any(|it| it.headings.last() == heading);
    let is_same = |it: &Hit| {
        it.passage().text == found.passage().text && (!has_heading || it.passage().headings.last() == heading)
    };
    Ok(document.passages().find(is_same))
}

impl LiveConflict {
    pub fn of(corpus: &Corpus<'_>, policy: &Policy, stored: &StoredConflict) -> Result<Option<Self>> {
        let [first, second] = &stored.sides;
        let Some(first) = live_sentence(corpus, first)? else { return Ok(None) };
        let Some(second) = live_sentence(corpus, second)? else { return Ok(None) };
        let sentences = [first, second];
        let authorities =
            sentences.each_ref().map(|it| policy.is_authority(&it.version().origin.source, &it.version().document_id));
        let authority = authorities.iter().position(|it| *it).filter(|_| authorities.contains(&false));
        let kept = stored.standing_ruling().map_or(authority, |ruling| ruling.kept);
        Ok(Some(Self { stored: stored.clone(), sentences, kept }))
    }

    /// Returns the conflicts that involve these documents and were not dismissed.
    pub fn involving(corpus: &Corpus<'_>, policy: &Policy, documents: BTreeSet<&DocumentId>) -> Result<Vec<Self>> {
        let stored = corpus.ledger.conflicts_in(&corpus.tenant, documents)?;
        stored
            .iter()
            .filter(|it| !it.is_dismissed())
            .filter_map(|it| Self::of(corpus, policy, it).transpose())
            .collect()
    }

    /// Returns the sentence that is right and the one that is outdated, if that is known.
    pub fn right_and_outdated(&self) -> Option<(&Hit, &Hit)> {
        let [first, second] = &self.sentences;
        self.kept.map(|kept| if kept == 0 { (first, second) } else { (second, first) })
    }

    /// The words in which a side differs from the other, if they are known.
    pub fn value(&self, side: usize) -> Option<&str> {
        self.stored.sides.get(side)?.value.zip(self.sentences.get(side)).map(|(span, it)| span.of(&it.passage().text))
    }
}
