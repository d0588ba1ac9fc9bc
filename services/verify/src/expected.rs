//! A golden question with its expected answer states a fact. This has the judge read a document's sentences against it.

use factwarden_core::{
    Result,
    pinned::{DENIED, Pinned},
    text::{ParsedDocument, PassageKind},
};
use factwarden_detect::{Claim, Compared, Judge, JudgeCall, Sentence, compare, rules::skip_reason};
use factwarden_models::Models;
use factwarden_retrieval::{DetectorModels, Hit, LargeJudge, sentence, typed};

use crate::evidence_search::usable;

/// Support counts if it is likelier than not.
const LIKELY: f64 = 0.5;

#[derive(Default)]
pub struct Expectation<'a> {
    pub question: &'a str,
    /// Any of these is right.
    pub answers: &'a [String],
    /// Sentences that an analyst saw beside the question, and let stand. A document may say again what they say.
    pub approved: &'a [Hit],
    /// The sentence that a right baseline was read from.
    pub source: Option<&'a Hit>,
    /// The sentences that the question retrieves today. One that supports a right answer is as good as the source.
    pub retrieved: &'a [Hit],
}

/// A sentence that goes against what is expected.
pub struct Departure {
    pub claim: Hit,
    /// The probability of a conflict.
    pub strength: f64,
    /// The words of the claim that conflict.
    pub found: Option<String>,
    /// The sentence of the knowledge base that it conflicts with, if it is not a typed answer.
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
    /// The claim that most surely conflicts with every right answer, or with a sentence that gives one, if that
    /// probability is `least` or more. What `previous` already said is no news.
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
            // A sentence that the ranker finds to be about another fact is read against the source alone.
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

/// The judge reads a sentence with the one before it. One that can stand alone gets no credit for that one's answer.
fn gives_an_answer(models: &Models, passage: &Hit, facts: &[ParsedDocument]) -> Result<bool> {
    let gives = |evidence: Sentence<'_>| -> Result<bool> {
        let answers = facts.iter().flat_map(answer_sentences);
        let claims: Vec<Claim<'_>> = answers.map(|sentence| Claim { sentence, candidates: vec![evidence] }).collect();
        Ok(supports(&compare(&claims, &DetectorModels(models), &DetectorModels(models))?.concat()))
    };
    let Some(evidence) = sentence(passage) else { return Ok(false) };
    let before = evidence.context().filter(|_| !evidence.leans_on_context());
    Ok(gives(evidence)? && !before.map_or(Ok(false), gives)?)
}

/// Whether a version has the same sentence in the same context.
fn stands_in(claim: Sentence<'_>, version: Option<&ParsedDocument>) -> bool {
    let mut known = version.into_iter().flat_map(Sentence::all);
    known.any(|known| known.text() == claim.text() && known.input().text == claim.input().text)
}

/// A claim conflicts with an answer if it does with any sentence of it, and one right answer is enough to clear it.
fn least_conflict<'b, 'a>(with_answers: &'b [Vec<Compared<'a>>]) -> Option<&'b Compared<'a>> {
    let by_conflict = |a: &&Compared<'a>, b: &&Compared<'a>| a.conflict.total_cmp(&b.conflict);
    let each: Option<Vec<_>> = with_answers.iter().map(|sentences| sentences.iter().max_by(by_conflict)).collect();
    each?.into_iter().min_by(by_conflict)
}

/// The question and its answer as an FAQ has them. What the asker says before the question becomes the title.
pub fn fact(question: &str, answer: &str) -> ParsedDocument {
    if let Some(pinned) = Pinned::of(question) {
        // Once an analyst has approved a change, the statement is evidence for nothing.
        return typed(pinned.topic.as_deref(), &["", if answer == DENIED { "" } else { &pinned.statement }]);
    }
    let question = typed(None, &[&format!("{}?", question.trim_end_matches(['?', '.', '!', ' ']))]);
    let sentences: Vec<&str> = question.passages.iter().map(|passage| passage.text.as_str()).collect();
    let (last, lead) = sentences.split_last().unwrap_or((&"", &[]));
    typed(Some(&lead.join(" ")), &[last, answer])
}

pub fn answer_sentences(fact: &ParsedDocument) -> Vec<Sentence<'_>> {
    Sentence::all(fact).filter(|it| it.passage().block > 0 && it.passage().kind != PassageKind::Code).collect()
}

#[cfg(test)]
mod tests {
    use super::{answer_sentences, fact};

    #[test]
    fn an_answer_is_read_with_its_question_however_that_was_typed() {
        for (question, answer, input) in [
            ("Are dogs allowed on deck?", "No", "Are dogs allowed on deck? | No"),
            ("when did the pier open", "1932", "when did the pier open? | 1932"),
            ("I missed my ferry. Can I take the next?", "Yes.", "I missed my ferry. | Can I take the next? | Yes."),
            ("Сколько причалов?", "шесть", "Сколько причалов? | шесть"),
            ("Is this true? Pets: “Dogs travel free.”", "yes", "Pets | Dogs travel free."),
        ] {
            let fact = fact(question, answer);
            let inputs: Vec<String> = answer_sentences(&fact).iter().map(|it| it.input().text).collect();
            assert_eq!(inputs, [input]);
        }
    }
}
