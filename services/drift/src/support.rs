//! The baseline of a question whose expected answer the answerer does not give: a sentence that supports that answer.
//!
//! A reader often finds no span for a question in people's own words. The fused search and the judge of `verify` then
//! look for the expected answer as they would for a claim.

use factwarden_core::{Result, decision::Answer, document::Version, golden::Golden, pinned::Pinned};
use factwarden_retrieval::{Corpus, Hit};
use factwarden_verify::{Backing, Expectation};

use crate::expected::{MAX_ANSWERS, has_right_baseline, is_right};

/// Whether the question has expected answers, and the answerer's baseline is none of them.
fn is_needed(golden: &Golden) -> bool {
    let is_pinned = Pinned::of(&golden.question).is_some();
    !has_right_baseline(golden) && !is_pinned && (1..=MAX_ANSWERS).contains(&golden.expected().len())
}

/// Returns the supporting sentence, if it is the question's baseline.
pub fn as_baseline(golden: &Golden) -> Option<&Answer> {
    golden.support.as_ref().filter(|_| is_needed(golden))
}

/// Returns the supporting sentence as a passage, if it is the baseline and its version is still live.
pub fn live_sentence(corpus: &Corpus<'_>, golden: &Golden) -> Result<Option<Hit>> {
    let Some(support) = as_baseline(golden) else { return Ok(None) };
    let document = corpus.live_documents([support.text.version_id.clone()])?.into_values().next();
    Ok(document.and_then(|document| document.passages().find(|passage| passage.gives(support))))
}

/// Whether the knowledge base once supported the expected answer, and now neither supports nor gives it.
pub fn is_lost(corpus: &Corpus<'_>, golden: &Golden) -> Result<bool> {
    let is_answered = || golden.answer.as_ref().is_some_and(|answer| is_right(golden, answer));
    Ok(as_baseline(golden).is_some() && !is_answered() && live_sentence(corpus, golden)?.is_none())
}

/// Returns the live version of the document that an answer or a supporting sentence was taken from.
pub fn successor(corpus: &Corpus<'_>, answer: Option<&Answer>) -> Result<Option<Version>> {
    let quote = answer.and_then(|answer| answer.quote.as_ref());
    quote.map_or(Ok(None), |quote| corpus.ledger.live(&corpus.tenant, &quote.document_id))
}

/// Finds the same sentence in its document's live version. An edit around it can make the judge less sure of it.
fn kept_sentence(corpus: &Corpus<'_>, golden: &Golden) -> Result<Option<Hit>> {
    let support = golden.support.as_ref();
    let Some((version, support)) = successor(corpus, support)?.zip(support) else { return Ok(None) };
    Ok(corpus.document(version)?.passages().find(|passage| passage.passage().text == support.text.text()))
}

/// Searches for a supporting sentence for each question that needs one and has none that is live.
pub fn refresh(corpus: &Corpus<'_>, questions: &mut [&mut Golden]) -> Result<()> {
    let total = questions.len() as u64;
    for (golden, done) in questions.iter_mut().zip(1..) {
        if !is_needed(golden) {
            golden.support = None;
        } else if live_sentence(corpus, golden)?.is_none() {
            let answers = golden.expected();
            let expectation = Expectation { question: &golden.question, answers: &answers, ..Expectation::default() };
            let found = match expectation.backing(corpus)? {
                Some(Backing::Supports(sentence)) => Some(sentence),
                _ => kept_sentence(corpus, golden)?,
            };
            if let Some(sentence) = found {
                let (text, quote) = (sentence.document.excerpt(&sentence.passage().text), Some(sentence.quote()));
                golden.support = Some(Answer { text, quote, confidence: None, margin: None, window: None });
            }
        }
        (corpus.progress)("Finding expected answers", done, total);
    }
    Ok(())
}
