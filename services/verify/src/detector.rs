//! Joins the detector to the loaded models and to the knowledge base's passages.

use factwarden_answer::Located;
use factwarden_core::{Result, decision::Method};
use factwarden_detect::{Asked, Claim, Difference, Judge, Judgment, Pair, Ranker, Sentence, compare};
use factwarden_models::Models;

use crate::candidates::usable;

pub fn sentence(place: &Located) -> Option<Sentence<'_>> {
    Sentence::new(place.reading(), place.at())
}

/// A claim, and what it was compared with.
pub struct Examined {
    pub claim: Located,
    pub comparisons: Vec<Comparison>,
}

/// The detector's [`factwarden_detect::Compared`], with its evidence placed in the knowledge base.
pub struct Comparison {
    pub evidence: Located,
    pub method: Method,
    pub support: f64,
    pub conflict: f64,
    pub difference: Option<Difference>,
    pub asked: Option<Asked>,
}

/// `found` holds each claim with its candidates.
pub fn detect(models: &Models, found: &[(Located, Vec<Located>)]) -> Result<Vec<Examined>> {
    let claims = found.iter().filter_map(|(claim, candidates)| {
        Some(Claim { sentence: sentence(claim)?, candidates: candidates.iter().filter_map(sentence).collect() })
    });
    let results = compare(&claims.collect::<Vec<_>>(), &Loaded(models), &Loaded(models))?;
    let examined = found.iter().zip(results).map(|((claim, candidates), compared)| {
        let placed = compared.into_iter().filter_map(|it| {
            let candidate = &candidates[it.candidate];
            Some(Comparison {
                evidence: Located::new(&candidate.edition, it.evidence.at(), candidate.score)?,
                method: it.method,
                support: it.support,
                conflict: it.conflict,
                difference: it.difference,
                asked: it.asked,
            })
        });
        Examined { claim: claim.clone(), comparisons: placed.collect() }
    });
    Ok(examined.collect())
}

/// The probability that a claim conflicts with the surest of some passages.
pub fn conflict_with(models: &Models, claim: &Located, passages: Vec<Located>) -> Result<f64> {
    let examined = detect(models, &[(claim.clone(), usable(passages))])?;
    Ok(examined.iter().flat_map(|one| &one.comparisons).map(|it| it.conflict).fold(0.0, f64::max))
}

pub struct Loaded<'a>(pub &'a Models);

fn texts(pairs: &[Pair]) -> Vec<(String, String)> {
    pairs.iter().map(|pair| (pair.evidence.clone(), pair.claim.clone())).collect()
}

impl Ranker for Loaded<'_> {
    fn rank(&self, pairs: &[Pair]) -> Result<Vec<f64>> {
        self.0.ranker.rank(&texts(pairs))
    }
}

fn converted(judgments: Vec<factwarden_models::Judgment>) -> Vec<Judgment> {
    let convert = |it: factwarden_models::Judgment| Judgment {
        support: it.odds.entailment,
        conflict: it.odds.contradiction,
        evidence_marks: it.evidence_marks,
        claim_marks: it.claim_marks,
    };
    judgments.into_iter().map(convert).collect()
}

impl Judge for Loaded<'_> {
    fn judge(&self, pairs: &[Pair]) -> Result<Vec<Judgment>> {
        self.0.judge.judge(&texts(pairs)).map(converted)
    }

    fn judge_closely(&self, pairs: &[Pair]) -> Result<Vec<Judgment>> {
        self.0.judge.judge_closely(&texts(pairs)).map(converted)
    }
}
