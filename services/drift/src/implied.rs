//! The answer that a candidate implies for a golden question, by the judge's reading and whatever the reader extracts.

use std::collections::HashSet;

use factwarden_answer::{Knowledge, Located, is_polar, strength::rounded};
use factwarden_core::{
    Result,
    decision::{Answer, AnswerSignal, Comparison, Features, Inference, Sameness, Words},
    golden::Golden,
};
use factwarden_models::dot;
use factwarden_verify::{Candidate, Departure, Expectation};

use crate::golden_set::is_right;

/// Each sentence is read against each right answer, so a question with more of them is left to the reader.
pub(crate) const MAX_ANSWERS: usize = 8;

/// Why the judge leaves a question alone although it has expected answers, if it does.
pub(crate) fn not_checked(golden: &Golden) -> Option<String> {
    (golden.expected().len() > MAX_ANSWERS).then(|| {
        format!("golden question {}: it has over {MAX_ANSWERS} answers, so only the reader checked it", golden.id)
    })
}

/// Where the reader saw no drift and the judge sees a conflict, the judge's answer becomes the candidate's own.
/// `hits` holds what the question retrieves with the candidate live.
pub(crate) fn judge(
    knowledge: &Knowledge<'_>,
    candidate: &Candidate,
    golden: &Golden,
    hits: &[Located],
    signal: &mut AnswerSignal,
) -> Result<()> {
    let policy = knowledge.policy.for_source(&candidate.version().origin.source);
    let (answers, own) = (golden.expected(), shown(hits.iter().filter(|it| it.version().id == candidate.version().id)));
    let by_reader = [&signal.after_compared, &signal.alone_compared];
    let has_drifted = by_reader.into_iter().flatten().any(|compared| compared.departure(&policy).is_some());
    if has_drifted || own.is_empty() || answers.len() > MAX_ANSWERS {
        return Ok(());
    }
    let today = knowledge.locate(&golden.hits)?;
    let approved = shown(today.iter().filter(|hit| golden.accepted.contains(&hit.version().id)));
    let retrieved: Vec<Located> = today.iter().cloned().chain(shown(today.iter())).collect();
    let baseline = golden.baseline.as_ref().filter(|baseline| is_right(golden, baseline));
    let source = baseline.and_then(|baseline| retrieved.iter().find(|place| place.gives(baseline)));
    let expectation = Expectation {
        question: &golden.question,
        answers: &answers,
        approved: &approved,
        source,
        retrieved: &retrieved,
    };
    let previous = candidate.previous.as_ref().map(|previous| &*previous.reading);
    // A doubt is recorded too, for a replay under a stricter policy, unless the reader has a stronger one.
    let lenient = policy.for_notices();
    let doubt = signal.alone_compared.as_ref().filter(|compared| compared.departure(&lenient).is_some());
    let least = doubt.map_or(lenient.min_strength, |compared| compared.strength);
    match expectation.departure(knowledge.models, &own, previous, least)? {
        Some(departure) => record(knowledge, golden, departure, signal),
        None => Ok(()),
    }
}

/// The sentences that an answerer is given for the hits, each once.
pub(crate) fn shown<'a>(hits: impl Iterator<Item = &'a Located>) -> Vec<Located> {
    let mut seen = HashSet::new();
    let around = hits.flat_map(|hit| hit.reach().filter_map(|at| Located::new(&hit.edition, at, hit.score)));
    around.filter(|sentence| seen.insert(sentence.key())).collect()
}

fn record(knowledge: &Knowledge<'_>, golden: &Golden, departure: Departure, signal: &mut AnswerSignal) -> Result<()> {
    let (answer, edition) = (answer(golden, &departure), &departure.claim.edition);
    // An approved answer is erased with the version that gave it. A typed one is no version's, and goes with the candidate.
    let typed = golden.approved.as_ref().map_or(&edition.version.id, |approved| &approved.text.of);
    let quoted = departure.against.as_ref().map_or(typed, |against| &against.version().id);
    signal.alone_compared = Some(Comparison {
        distance: signal.before.as_ref().map(|before| distance(knowledge, before, &answer)).transpose()?,
        values: Sameness::Different,
        as_expected: false,
        strength: rounded(departure.strength),
        features: Features::new(),
        inference: departure.asked.map(|asked| Inference {
            premise: Words::new(quoted, asked.pair.evidence),
            hypothesis: edition.words(asked.pair.claim),
            entailment: asked.support,
            contradiction: asked.conflict,
        }),
    });
    signal.alone = Some(answer);
    Ok(())
}

/// The conflicting words are the answer. A few words cannot stand for a yes or a no, so there the sentence does.
fn answer(golden: &Golden, departure: &Departure) -> Answer {
    let claim = &departure.claim;
    let words = departure.found.as_ref().filter(|_| !is_polar(&golden.question)).unwrap_or(&claim.passage().text);
    Answer {
        text: claim.edition.words(words),
        confidence: None,
        margin: None,
        quote: Some(claim.quote()),
        window: None,
    }
}

fn distance(knowledge: &Knowledge<'_>, before: &Answer, own: &Answer) -> Result<f64> {
    let vectors = knowledge.models.embedder.embed(&[before, own].map(|answer| answer.text.text().to_owned()))?;
    Ok(rounded(f64::from(1.0 - dot(&vectors[0], &vectors[1])).max(0.0)))
}
