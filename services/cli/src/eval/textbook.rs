//! The textbook methods, as a baseline for comparison. They get credit for any hold, whatever its reason.

use std::{collections::HashSet, sync::Arc};

use factwarden_core::{Result, decision::Signals};
use factwarden_models::{Models, NliScores, dot};
use factwarden_retrieval::{Corpus, DocumentVersion, Hit, Query};

const NEAREST: usize = 3;
/// Without a floor, unrelated sentences count as contradictions, and the baseline looks worse than it need be.
const MIN_SIMILARITY: f32 = 0.6;
const RATIO: f64 = 0.6;
const DISTANCE: f32 = 0.3;

/// Runs NLI on each sentence against its three nearest passages. Returns whether, for any sentence, `contradicting /
/// (supporting + contradicting + 1)` is over 0.6, counting documents.
pub fn contradicts(corpus: &Corpus<'_>, document: &Arc<DocumentVersion>) -> Result<bool> {
    let claims: Vec<Hit> = document.passages().filter(|passage| passage.passage().asserts()).collect();
    let queries: Vec<Query<'_>> = claims
        .iter()
        .map(|claim| Query { claim: claim.passage(), parsed: claim.parsed(), context: None, input: None })
        .collect();
    for (claim, mut hits) in claims.iter().zip(corpus.find_evidence(&queries, &[])?) {
        hits.sort_by(Hit::order);
        let hits = &hits[..hits.iter().take(NEAREST).take_while(|hit| hit.score >= MIN_SIMILARITY).count()];
        // Hits from a single document give a ratio of at most 0.5, so the model need not run.
        if hits.iter().all(|hit| hit.version().id == hits[0].version().id) {
            continue;
        }
        let pairs: Vec<_> = hits.iter().map(|hit| (hit.passage().text.clone(), claim.passage().text.clone())).collect();
        let scores = corpus.models.nli.infer(&pairs)?;
        let documents = |says: fn(&NliScores) -> f64| {
            let saying = hits.iter().zip(&scores).filter(|(_, scores)| says(scores) > 0.5);
            saying.map(|(hit, _)| &hit.version().id).collect::<HashSet<_>>().len() as f64
        };
        let (against, supporting) = (documents(|scores| scores.contradiction), documents(|scores| scores.entailment));
        if against / (supporting + against + 1.0) > RATIO {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns whether the embedding of any golden answer moves by a cosine distance of over 0.3.
pub fn drifts(models: &Models, signals: &Signals) -> Result<bool> {
    let answers = signals.answers.iter().filter_map(|signal| signal.before.as_ref().zip(signal.after.as_ref()));
    let texts: Vec<String> = answers.flat_map(<[_; 2]>::from).map(|answer| answer.text.text().to_owned()).collect();
    Ok(models.embedder.embed(&texts)?.chunks_exact(2).any(|pair| 1.0 - dot(&pair[0], &pair[1]) > DISTANCE))
}
