//! Has the judge compare a document's sentences with the fact that a golden question and its expected answer state.

use factwarden_core::{Result, text::ParsedDocument};
use factwarden_detect::{Claim, Compared, Judge, JudgeCall, Sentence, compare, rules::skip_reason};
use factwarden_models::Models;
use factwarden_retrieval::{DetectorModels, Hit, LargeJudge, answer_sentences, fact, sentence};

use crate::{Restated, evidence_search::usable};

/// Support counts if its probability is at least this high.
const LIKELY: f64 = 0.5;

#[derive(Default)]
pub struct Expectation<'a> {
    pub question: &'a str,
    /// The expected answers, any one of which is right.
    pub answers: &'a [String],
    /// Sentences that an analyst has accepted for this question. A claim that they support is not a departure.
    pub approved: &'a [Hit],
    /// The sentence that the baseline answer was read from, if that answer is right.
    pub source: Option<&'a Hit>,
    /// The sentences that the question retrieves today. One that supports an expected answer is trusted like `source`.
    pub retrieved: &'a [Hit],
    /// The claims that restate vetted pages, which weakens their conflicts.
    pub restated: Option<&'a Restated>,
}

/// A sentence that conflicts with a golden question's expected answer.
pub struct Departure {
    pub claim: Hit,
    /// The probability of a conflict.
    pub strength: f64,
    /// The words of the claim that conflict.
    pub found: Option<String>,
    /// The live sentence that the claim conflicts with, or `None` if it conflicts with an expected answer directly.
    pub against: Option<Hit>,
    /// What the judge was given, and what it said.
    pub judge_call: Option<JudgeCall>,
}

impl Departure {
    fn new(claim: &Hit, compared: &Compared<'_>, against: Option<&Hit>) -> Self {
        Self {
            claim: claim.clone(),
            strength: compared.conflict,
            found: compared.difference.as_ref().map(|difference| difference.found.clone()),
            against: against.cloned(),
            judge_call: compared.judge_call.clone(),
        }
    }
}

impl Expectation<'_> {
    /// Returns the strongest conflict of a claim with all the expected answers, or with a sentence that gives one, if
    /// its probability is at least `least`. Claims that `previous` already has are skipped.
    pub fn departure(
        &self,
        models: &Models,
        claims: &[Hit],
        previous: Option<&ParsedDocument>,
        least: f64,
    ) -> Result<Option<Departure>> {
        let facts: Vec<ParsedDocument> = self.answers.iter().map(|answer| fact(self.question, answer)).collect();
        let known = usable(self.source.into_iter().chain(self.retrieved).cloned().collect());
        let claims = claims.iter().filter_map(|claim| Some((claim, sentence(claim)?)));
        let mut departures = Vec::new();
        for (claim, said) in claims.filter(|(_, said)| skip_reason(*said).is_none() && !stands_in(*said, previous)) {
            if supports(&read(models, said, sentences(self.approved), &DetectorModels(models))?) {
                continue;
            }
            let with_answers = facts.iter().map(|fact| read(models, said, answer_sentences(fact), &LargeJudge(models)));
            let with_answers = with_answers.collect::<Result<Vec<_>>>()?;
            departures.extend(least_conflict(&with_answers).map(|compared| Departure::new(claim, compared, None)));
            if with_answers.iter().any(|compared| supports(compared)) {
                continue;
            }
            // If the ranker finds that the claim is about another fact, it is compared only with `source`.
            let is_about_it = with_answers.iter().any(|compared| !compared.is_empty());
            let known = if is_about_it { &known[..] } else { &known[..known.len().min(self.source.iter().len())] };
            let with_known = read(models, said, sentences(known), &DetectorModels(models))?;
            for compared in with_known.iter().filter(|compared| compared.conflict >= least) {
                let against = &known[compared.candidate];
                if self.source.is_some_and(|source| source.is(against)) || gives_an_answer(models, against, &facts)? {
                    departures.push(Departure::new(claim, compared, Some(against)));
                }
            }
        }
        for departure in &mut departures {
            let weighed = self.restated.map(|it| it.weighed(departure.claim.passage().span, departure.strength));
            departure.strength = weighed.unwrap_or(departure.strength);
        }
        Ok(departures.into_iter().filter(|it| it.strength >= least).max_by(|a, b| a.strength.total_cmp(&b.strength)))
    }
}

fn read<'a>(
    models: &Models,
    sentence: Sentence<'a>,
    candidates: Vec<Sentence<'a>>,
    judge: &dyn Judge,
) -> Result<Vec<Compared<'a>>> {
    Ok(compare(&[Claim { sentence, candidates }], &DetectorModels(models), judge)?.concat())
}

fn sentences(passages: &[Hit]) -> Vec<Sentence<'_>> {
    passages.iter().filter_map(sentence).collect()
}

fn supports(compared: &[Compared<'_>]) -> bool {
    compared.iter().any(|compared| compared.support >= LIKELY)
}

/// Whether the passage supports an expected answer. The judge also sees the sentence before it, so a passage that
/// stands alone does not count if that earlier sentence gives the answer.
fn gives_an_answer(models: &Models, passage: &Hit, facts: &[ParsedDocument]) -> Result<bool> {
    let Some(evidence) = sentence(passage) else { return Ok(false) };
    Ok(supports_an_answer(models, evidence, facts)? && answer_before(models, passage, facts)?.is_none())
}

/// Returns the sentence before a passage, if that one gives an answer and the passage can be read without it.
pub fn answer_before(models: &Models, passage: &Hit, facts: &[ParsedDocument]) -> Result<Option<Hit>> {
    let before = sentence(passage).filter(|it| !it.leans_on_context()).and_then(Sentence::context);
    match before {
        Some(before) if supports_an_answer(models, before, facts)? => {
            Ok(Hit::new(&passage.document, before.at(), passage.score))
        }
        _ => Ok(None),
    }
}

fn supports_an_answer(models: &Models, evidence: Sentence<'_>, facts: &[ParsedDocument]) -> Result<bool> {
    let answers = facts.iter().flat_map(answer_sentences);
    let claims: Vec<Claim<'_>> = answers.map(|sentence| Claim { sentence, candidates: vec![evidence] }).collect();
    Ok(supports(&compare(&claims, &DetectorModels(models), &DetectorModels(models))?.concat()))
}

/// Whether a version has the same sentence in the same context.
fn stands_in(claim: Sentence<'_>, version: Option<&ParsedDocument>) -> bool {
    let mut known = version.into_iter().flat_map(Sentence::all);
    known.any(|known| known.text() == claim.text() && known.input().text == claim.input().text)
}

/// Takes the strongest conflict with each expected answer and returns the weakest of those, because agreeing with one
/// expected answer is enough to clear a claim.
fn least_conflict<'b, 'a>(with_answers: &'b [Vec<Compared<'a>>]) -> Option<&'b Compared<'a>> {
    let by_conflict = |a: &&Compared<'a>, b: &&Compared<'a>| a.conflict.total_cmp(&b.conflict);
    let each: Option<Vec<_>> = with_answers.iter().map(|sentences| sentences.iter().max_by(by_conflict)).collect();
    each?.into_iter().min_by(by_conflict)
}
