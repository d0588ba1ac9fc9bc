//! Asks the ranker which passages are about the fact that a question asks for.

use factwarden_core::Result;
use factwarden_detect::Sentence;
use factwarden_models::Models;

use crate::{Corpus, Hit, Query, fact, sentence, typed};

/// A passage that the ranker gives less than this is too unlikely to hold the answer to be worth reading.
const WORTH_READING: f64 = 0.1;

/// Returns, for each passage, the probability that it is about the fact that the question asks for.
pub fn relevance(models: &Models, question: &str, passages: &[Hit]) -> Result<Vec<f64>> {
    let input = |sentence: Option<Sentence<'_>>| sentence.map(|it| it.input().text).unwrap_or_default();
    let asked = input(Sentence::all(&fact(question, "")).last());
    models.ranker.rank(&passages.iter().map(|passage| (input(sentence(passage)), asked.clone())).collect::<Vec<_>>())
}

/// Returns the passages that are worth reading for a question, with their relevance, the most relevant first.
pub(crate) fn worth_reading(models: &Models, question: &str, passages: Vec<Hit>) -> Result<Vec<(Hit, f64)>> {
    let scores = relevance(models, question, &passages)?;
    let mut kept: Vec<_> = passages.into_iter().zip(scores).filter(|(_, score)| *score >= WORTH_READING).collect();
    kept.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    Ok(kept)
}

impl Corpus<'_> {
    /// Finds the live passages that may answer a question, as `verify` finds a claim's evidence: by the fused search,
    /// and then the ranker. It returns those of the best `limit` that lie in no window of `known` or of a better one.
    pub fn find_for_question(&self, question: &str, known: &[Hit], limit: usize) -> Result<Vec<Hit>> {
        let parsed = typed(None, &[question]);
        let query = Sentence::all(&parsed).last().map(|asked| Query::of(&parsed, asked));
        let found = self.find_evidence(query.as_slice(), &[])?.concat();
        let mut hits: Vec<Hit> = Vec::new();
        for (hit, _) in worth_reading(self.models, question, found)?.into_iter().take(limit) {
            if !known.iter().chain(&hits).any(|other| other.shows(&hit)) {
                hits.push(hit);
            }
        }
        Ok(hits)
    }
}
