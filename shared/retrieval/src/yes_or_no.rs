//! Answers a question that asks for a yes or a no, by judging the question with the answer "Yes" against a passage.

use factwarden_core::{Result, decision::Answer};
use factwarden_models::{Models, NliScores};

use crate::{
    Hit, answer_sentences, fact,
    question::statement,
    relevance::worth_reading,
    sentence,
    strength::{logit, rounded},
};

/// The judge reads at most this many sentences of a hit's window.
const JUDGED: usize = 2;
/// Support or a conflict counts as an answer if its probability is above this.
const LIKELY: f64 = 0.5;

/// Returns an answer for each hit that gives one.
pub fn answers(models: &Models, question: &str, hits: &[Hit]) -> Result<Vec<Answer>> {
    // Only the large judge is known to do this better than a general NLI model.
    let read = if models.judge.has_second_opinion() { by_judge } else { by_nli };
    hits.iter().filter_map(|hit| read(models, question, hit).transpose()).collect()
}

/// Takes the answer from the most relevant sentence that gives one. The judge reads no window, so the answer has none.
fn by_judge(models: &Models, question: &str, hit: &Hit) -> Result<Option<Answer>> {
    let Some(yes) = answer_sentences(&fact(question, "Yes")).first().map(|it| it.input().text) else { return Ok(None) };
    let assertions = hit.sentences().filter(|it| it.passage().asserts()).collect();
    for (source, _) in worth_reading(models, question, assertions)?.iter().take(JUDGED) {
        let pair = sentence(source).map(|evidence| (evidence.input().text, yes.clone()));
        let judged = models.judge.judge_closely(pair.as_slice())?;
        if let Some(answer) = judged.first().and_then(|judgment| answer(source, judgment.scores)) {
            return Ok(Some(answer));
        }
    }
    Ok(None)
}

fn by_nli(models: &Models, question: &str, hit: &Hit) -> Result<Option<Answer>> {
    let window = hit.window();
    let scores = models.nli.infer(&[(window.clone(), statement(question, "yes"))])?;
    let answer = scores.first().and_then(|scores| answer(hit, *scores));
    Ok(answer.map(|answer| Answer { window: Some(hit.document.excerpt(window)), ..answer }))
}

fn answer(source: &Hit, scores: NliScores) -> Option<Answer> {
    let (text, probability) = if scores.entailment > scores.contradiction {
        ("yes", scores.entailment)
    } else {
        ("no", scores.contradiction)
    };
    (probability > LIKELY).then(|| Answer {
        text: source.document.excerpt(text),
        confidence: Some(rounded(probability)),
        margin: Some(rounded(logit(probability))),
        quote: Some(source.quote()),
        window: None,
    })
}
