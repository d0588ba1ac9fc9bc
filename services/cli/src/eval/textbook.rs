//! The textbook methods, as a baseline. Any hold counts for them, whatever its reason.

use std::{collections::HashSet, sync::Arc};

use factwarden_answer::{Edition, Knowledge, Located, Query};
use factwarden_core::{Result, decision::Signals};
use factwarden_models::{Odds, dot};

const NEAREST: usize = 3;
/// Without a floor, unrelated sentences count as contradictions, and the baseline looks worse than it need be.
const MIN_SIMILARITY: f32 = 0.6;
const RATIO: f64 = 0.6;
const DISTANCE: f32 = 0.3;

/// NLI of each sentence against the three nearest. Over documents, `contradicting / (supporting + contradicting + 1)` is over 0.6.
pub fn contradicts(knowledge: &Knowledge<'_>, edition: &Arc<Edition>) -> Result<bool> {
    let claims: Vec<Located> = edition.passages().filter(|place| place.passage().asserts()).collect();
    let queries: Vec<Query<'_>> =
        claims.iter().map(|claim| Query { claim: claim.passage(), reading: claim.reading(), context: None }).collect();
    for (claim, mut hits) in claims.iter().zip(knowledge.evidence(&queries, &[])?) {
        hits.sort_by(Located::order);
        let hits = &hits[..hits.iter().take(NEAREST).take_while(|hit| hit.score >= MIN_SIMILARITY).count()];
        // One document gives a ratio of 0.5 at most, so there is nothing to ask.
        if hits.iter().all(|hit| hit.version().id == hits[0].version().id) {
            continue;
        }
        let pairs: Vec<_> = hits.iter().map(|hit| (hit.passage().text.clone(), claim.passage().text.clone())).collect();
        let odds = knowledge.models.nli.infer(&pairs)?;
        let documents = |says: fn(&Odds) -> f64| {
            let saying = hits.iter().zip(&odds).filter(|(_, odds)| says(odds) > 0.5);
            saying.map(|(hit, _)| &hit.version().id).collect::<HashSet<_>>().len() as f64
        };
        let (against, supporting) = (documents(|odds| odds.contradiction), documents(|odds| odds.entailment));
        if against / (supporting + against + 1.0) > RATIO {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Some final answer's embedding moves by a cosine distance of over 0.3.
pub fn drifts(knowledge: &Knowledge<'_>, signals: &Signals) -> Result<bool> {
    let answers = signals.answers.iter().filter_map(|signal| signal.before.as_ref().zip(signal.after.as_ref()));
    let texts: Vec<String> = answers.flat_map(<[_; 2]>::from).map(|answer| answer.text.text().to_owned()).collect();
    Ok(knowledge.models.embedder.embed(&texts)?.chunks_exact(2).any(|pair| 1.0 - dot(&pair[0], &pair[1]) > DISTANCE))
}
