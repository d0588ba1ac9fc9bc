//! Answers a pinned statement with the judge: yes where a passage supports it, and no where one conflicts with it.

use factwarden_core::{
    Result,
    decision::Answer,
    pinned::{DENIED, HOLDS, Pinned},
};
use factwarden_detect::{Claim, Compared, Sentence, compare, rules::skip_reason};
use factwarden_models::Models;

use crate::{
    DetectorModels, Hit, answer_for_question, sentence,
    strength::{logit, rounded},
    typed,
};

/// A stance counts as an answer if its probability is at least this high.
const LIKELY: f64 = 0.5;

/// Returns an answer for each hit that supports the statement or conflicts with it.
pub fn answers(models: &Models, pinned: &Pinned, hits: &[Hit]) -> Result<Vec<Answer>> {
    let parsed = typed(pinned.topic.as_deref(), &[&pinned.statement]);
    let stated: Vec<Sentence<'_>> = Sentence::all(&parsed).collect();
    let hits: Vec<Hit> = hits.iter().cloned().filter_map(answer_for_question).collect();
    let mut answers = Vec::new();
    for (hit, found) in hits.iter().filter_map(|hit| Some((hit, sentence(hit)?))) {
        if skip_reason(found).is_some() {
            continue;
        }
        // To test for a conflict, the statement is the evidence. To test for support, it is the claim.
        let mut claims = vec![Claim { sentence: found, candidates: stated.clone() }];
        claims.extend(stated.iter().map(|stated| Claim { sentence: *stated, candidates: vec![found] }));
        let results = compare(&claims, &DetectorModels(models), &DetectorModels(models))?;
        let surest = |results: &[Vec<Compared<'_>>], probability: fn(&Compared<'_>) -> f64| {
            results.iter().flatten().map(probability).fold(0.0, f64::max)
        };
        let (conflict, support) = (surest(&results[..1], |it| it.conflict), surest(&results[1..], |it| it.support));
        let (text, probability) = if conflict >= LIKELY { (DENIED, conflict) } else { (HOLDS, support) };
        answers.extend((probability >= LIKELY).then(|| Answer {
            text: hit.document.excerpt(text),
            confidence: Some(rounded(probability)),
            margin: Some(rounded(logit(probability))),
            quote: Some(hit.quote()),
            window: None,
        }));
    }
    Ok(answers)
}
