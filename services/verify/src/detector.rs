//! Runs the detector on the knowledge base's passages.

use factwarden_core::{Result, decision::Method};
use factwarden_detect::{Claim, Difference, JudgeCall, compare, rules::same_fact};
use factwarden_models::Models;
use factwarden_retrieval::{DetectorModels, Hit, sentence};

use crate::evidence_search::usable;

/// A claim, and what it was compared with.
pub struct Examined {
    pub claim: Hit,
    pub comparisons: Vec<Comparison>,
}

/// The detector's [`factwarden_detect::Compared`], with its evidence resolved to a hit in the knowledge base.
pub struct Comparison {
    pub evidence: Hit,
    pub method: Method,
    pub support: f64,
    pub conflict: f64,
    pub difference: Option<Difference>,
    pub judge_call: Option<JudgeCall>,
}

/// Compares each claim in `found` with the candidate evidence that it is paired with.
pub fn detect(models: &Models, found: &[(Hit, Vec<Hit>)]) -> Result<Vec<Examined>> {
    let claims = found.iter().filter_map(|(claim, candidates)| {
        Some(Claim { sentence: sentence(claim)?, candidates: candidates.iter().filter_map(sentence).collect() })
    });
    let results = compare(&claims.collect::<Vec<_>>(), &DetectorModels(models), &DetectorModels(models))?;
    let examined = found.iter().zip(results).map(|((claim, candidates), compared)| {
        let comparisons = compared.into_iter().filter_map(|mut it| {
            same_fact::apply(&mut it);
            let candidate = &candidates[it.candidate];
            Some(Comparison {
                evidence: Hit::new(&candidate.document, it.evidence.at(), candidate.score)?,
                method: it.method,
                support: it.support,
                conflict: it.conflict,
                difference: it.difference,
                judge_call: it.judge_call,
            })
        });
        Examined { claim: claim.clone(), comparisons: comparisons.collect() }
    });
    Ok(examined.collect())
}

/// Returns the highest probability of a conflict between the claim and any of the passages.
pub fn conflict_with(models: &Models, claim: &Hit, passages: Vec<Hit>) -> Result<f64> {
    let examined = detect(models, &[(claim.clone(), usable(passages))])?;
    Ok(examined.iter().flat_map(|one| &one.comparisons).map(|it| it.conflict).fold(0.0, f64::max))
}
