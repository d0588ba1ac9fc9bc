//! Adapts the loaded models to the detector's traits, and hits and typed text to the detector's sentences.

use std::sync::Arc;

use factwarden_core::{
    Result,
    text::{Block, BlockKind, ParsedDocument},
};
use factwarden_detect::{Judge, Judgment, Neighbour, Pair, Ranker, Sentence, Similarity};
use factwarden_models::{Models, dot};

use crate::Hit;

pub fn sentence(passage: &Hit) -> Option<Sentence<'_>> {
    Sentence::new(passage.parsed(), passage.at())
}

/// If the hit is a question, as in an FAQ, returns the passage after it.
/// That answer is read with the question as its context.
pub fn answer_for_question(hit: Hit) -> Option<Hit> {
    match sentence(&hit)?.is_question() {
        true => Hit::new(&hit.document, hit.at() + 1, hit.score),
        false => Some(hit),
    }
}

/// Parses text that a person typed, and that belongs to no stored document.
pub fn typed(title: Option<&str>, paragraphs: &[&str]) -> ParsedDocument {
    let blocks = paragraphs.iter().map(|text| {
        let mut block = Block::new(BlockKind::Prose);
        block.text.copy(text, 0);
        block
    });
    ParsedDocument::new(String::new(), title, blocks)
}

pub struct DetectorModels<'a>(pub &'a Models);

fn texts(pairs: &[Pair]) -> Vec<(String, String)> {
    pairs.iter().map(|pair| (pair.evidence.clone(), pair.claim.clone())).collect()
}

impl Ranker for DetectorModels<'_> {
    fn rank(&self, pairs: &[Pair]) -> Result<Vec<f64>> {
        self.0.ranker.rank(&texts(pairs))
    }
}

impl Similarity for DetectorModels<'_> {
    fn nearest(&self, from: &[&str], among: &[&str], count: usize) -> Result<Vec<Vec<Neighbour>>> {
        let embed = |texts: &[&str]| self.0.embedder.embed(&texts.iter().map(ToString::to_string).collect::<Vec<_>>());
        let among = embed(among)?;
        Ok(embed(from)?.iter().map(|vector| nearest(vector, &among, count, |_| true)).collect())
    }
}

/// Returns the `count` vectors that are nearest to `vector` among the wanted positions, the nearest first.
pub(crate) fn nearest(
    vector: &[f32],
    among: &[Arc<[f32]>],
    count: usize,
    is_wanted: impl Fn(usize) -> bool,
) -> Vec<Neighbour> {
    let mut best: Vec<Neighbour> = Vec::new();
    for (at, other) in among.iter().enumerate() {
        let cosine = dot(vector, other);
        let rank = best.partition_point(|it| it.cosine >= cosine);
        if rank < count && is_wanted(at) {
            best.insert(rank, Neighbour { at, cosine });
            best.truncate(count);
        }
    }
    best
}

fn converted(judgments: Vec<factwarden_models::Judgment>) -> Vec<Judgment> {
    let convert = |it: factwarden_models::Judgment| Judgment {
        support: it.scores.entailment,
        conflict: it.scores.contradiction,
        evidence_marks: it.evidence_marks,
        claim_marks: it.claim_marks,
    };
    judgments.into_iter().map(convert).collect()
}

impl Judge for DetectorModels<'_> {
    fn judge(&self, pairs: &[Pair]) -> Result<Vec<Judgment>> {
        self.0.judge.judge(&texts(pairs)).map(converted)
    }

    fn judge_closely(&self, pairs: &[Pair]) -> Result<Vec<Judgment>> {
        self.0.judge.judge_closely(&texts(pairs)).map(converted)
    }
}

/// Sends every pair to the largest judge model. It is for the few pairs whose evidence was typed into the golden set.
pub struct LargeJudge<'a>(pub &'a Models);

impl Judge for LargeJudge<'_> {
    fn judge(&self, pairs: &[Pair]) -> Result<Vec<Judgment>> {
        DetectorModels(self.0).judge_closely(pairs)
    }
}
