//! Where a claim's evidence may be: in the version that its document replaces, and in what a search finds.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use factwarden_answer::{Edition, Knowledge, Located, Query, answer_for_question, sentence};
use factwarden_core::Result;
use factwarden_detect::{Sentence, rules::skip_reason};
use factwarden_models::dot;

/// The version that a document replaces, if there is one.
#[derive(Default)]
pub struct Previous {
    /// Its passages, by the text that the models would be given for them.
    by_input: HashMap<String, Located>,
    /// Those that the new version drops, with their vectors.
    dropped: Vec<(Located, Arc<[f32]>)>,
}

fn input(place: &Located) -> String {
    sentence(place).map(|it| it.input().text).unwrap_or_default()
}

impl Previous {
    pub fn new(knowledge: &Knowledge<'_>, new: &Arc<Edition>, old: Option<&Arc<Edition>>) -> Result<Self> {
        let Some(old) = old else { return Ok(Self::default()) };
        let kept: HashSet<String> = new.passages().map(|place| input(&place)).collect();
        let dropped: Vec<Located> =
            old.passages().filter(|place| is_evidence(place) && !kept.contains(&input(place))).collect();
        let vectors = knowledge.embed(&dropped)?;
        Ok(Self {
            by_input: old.passages().map(|place| (input(&place), place)).collect(),
            dropped: dropped.into_iter().zip(vectors).collect(),
        })
    }

    /// The same sentence in the same context, if the previous version has it.
    pub fn unchanged(&self, claim: &Located) -> Option<Located> {
        (!self.by_input.is_empty()).then(|| self.by_input.get(&input(claim)).cloned()).flatten()
    }

    fn nearest_dropped(&self, vector: &[f32]) -> Option<Located> {
        let scored =
            self.dropped.iter().filter_map(|(old, its)| Located::new(&old.edition, old.at(), dot(vector, its)));
        scored.min_by(Located::order)
    }
}

/// Each claim with its candidates, the likeliest first. The claims are of one version, which is no evidence for itself.
pub fn search(
    knowledge: &Knowledge<'_>,
    claims: &[Located],
    previous: &Previous,
) -> Result<Vec<(Located, Vec<Located>)>> {
    let own: Vec<_> = claims.first().map(|claim| claim.version().id.clone()).into_iter().collect();
    let queries = claims.iter().map(|claim| Query {
        claim: claim.passage(),
        reading: claim.reading(),
        context: sentence(claim).and_then(Sentence::context).map(Sentence::text),
    });
    let mut hits = knowledge.evidence(&queries.collect::<Vec<_>>(), &own)?;
    // A sentence that the new version drops is the likeliest evidence, whether or not it is still live.
    if !previous.dropped.is_empty() {
        for (hits, vector) in hits.iter_mut().zip(knowledge.embed(claims)?) {
            hits.splice(..0, previous.nearest_dropped(&vector));
        }
    }
    Ok(claims.iter().cloned().zip(hits.into_iter().map(usable)).collect())
}

/// The hits that can be evidence, each once.
pub fn usable(hits: Vec<Located>) -> Vec<Located> {
    let mut seen = HashSet::new();
    hits.into_iter().filter_map(answer_for_question).filter(|hit| is_evidence(hit) && seen.insert(hit.key())).collect()
}

fn is_evidence(place: &Located) -> bool {
    sentence(place).is_some_and(|it| skip_reason(it).is_none() && !it.is_question())
}
