//! A golden question with its expected answer states a fact. This has the judge read a document's sentences against it.

use factwarden_answer::Located;
use factwarden_core::{
    Result,
    text::{Block, BlockKind, PassageKind, Reading},
};
use factwarden_detect::{Asked, Claim, Compared, Sentence, compare, rules::skip_reason};
use factwarden_models::Models;

use crate::detector::{Loaded, sentence};

/// An approved sentence clears a claim if it more likely supports it than not.
const CLEARING_SUPPORT: f64 = 0.5;

pub struct Expectation<'a> {
    pub question: &'a str,
    /// Any of these is right.
    pub answers: &'a [String],
    /// Sentences that an analyst saw beside the question, and let stand. A document may say again what they say.
    pub approved: &'a [Located],
}

/// A sentence that goes against what is expected.
pub struct Departure {
    pub claim: Located,
    /// The probability of a conflict.
    pub strength: f64,
    /// The words of the claim that conflict.
    pub found: Option<String>,
    /// What the judge was given, and what it said.
    pub asked: Option<Asked>,
}

impl Expectation<'_> {
    /// The claim that most surely conflicts with every right answer. What `previous` already said is no news.
    pub fn departure(
        &self,
        models: &Models,
        claims: &[Located],
        previous: Option<&Reading>,
    ) -> Result<Option<Departure>> {
        let facts: Vec<Reading> = self.answers.iter().map(|answer| fact(self.question, answer)).collect();
        let mut evidence: Vec<Vec<Sentence<'_>>> = facts.iter().map(answer_sentences).collect();
        evidence.push(self.approved.iter().filter_map(sentence).collect());
        let claims: Vec<(&Located, Sentence<'_>)> = (claims.iter())
            .filter_map(|claim| Some((claim, sentence(claim)?)))
            .filter(|(_, sentence)| skip_reason(*sentence).is_none() && !stands_in(*sentence, previous))
            .collect();
        let asked = claims.iter().flat_map(|(_, sentence)| {
            evidence.iter().map(|candidates| Claim { sentence: *sentence, candidates: candidates.clone() })
        });
        let results = compare(&asked.collect::<Vec<_>>(), &Loaded(models), &Loaded(models))?;
        let departures = claims.iter().zip(results.chunks_exact(evidence.len())).filter_map(|((claim, _), results)| {
            let (with_approved, with_answers) = results.split_last()?;
            let is_cleared = with_approved.iter().any(|compared| compared.support >= CLEARING_SUPPORT);
            let compared = least_conflict(with_answers).filter(|_| !is_cleared)?;
            Some(Departure {
                claim: (*claim).clone(),
                strength: compared.conflict,
                found: compared.difference.as_ref().map(|difference| difference.found.clone()),
                asked: compared.asked.clone(),
            })
        });
        Ok(departures.max_by(|a, b| a.strength.total_cmp(&b.strength)))
    }
}

/// Whether a version has the same sentence in the same context.
fn stands_in(claim: Sentence<'_>, version: Option<&Reading>) -> bool {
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
pub fn fact(question: &str, answer: &str) -> Reading {
    let read = |title: Option<&str>, paragraphs: &[&str]| {
        let blocks = paragraphs.iter().map(|text| {
            let mut block = Block::new(BlockKind::Prose);
            block.text.copy(text, 0);
            block
        });
        Reading::new(String::new(), title, blocks)
    };
    let question = read(None, &[&format!("{}?", question.trim_end_matches(['?', '.', '!', ' ']))]);
    let sentences: Vec<&str> = question.passages.iter().map(|passage| passage.text.as_str()).collect();
    let (last, lead) = sentences.split_last().unwrap_or((&"", &[]));
    read(Some(&lead.join(" ")), &[last, answer])
}

pub fn answer_sentences(fact: &Reading) -> Vec<Sentence<'_>> {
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
        ] {
            let fact = fact(question, answer);
            let inputs: Vec<String> = answer_sentences(&fact).iter().map(|it| it.input().text).collect();
            assert_eq!(inputs, [input]);
        }
    }
}
