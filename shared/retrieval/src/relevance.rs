//! Asks the ranker which passages are about the fact that a question asks for.

use factwarden_core::Result;
use factwarden_detect::Sentence;
use factwarden_models::Models;

use crate::{Hit, fact, sentence};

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
