//! Uses the judge to find the answer that a candidate implies for a golden question, even if the reader misses it.

use std::collections::{BTreeMap, HashSet};

use factwarden_core::{
    Result,
    decision::{Answer, AnswerSignal, Comparison, Excerpt, Features, Inference, Sameness},
    golden::Golden,
    ids::QuestionId,
    pinned::Pinned,
    policy::Policy,
    text::ParsedDocument,
};
use factwarden_models::{Models, dot};
use factwarden_retrieval::{Corpus, Hit, is_polar, strength::rounded};
use factwarden_verify::{Candidate, Departure, Expectation, Restated};

use crate::{
    expected::{MAX_ANSWERS, is_right},
    golden_set::last_score,
    support,
};

/// A passage is judged against only this many nearest questions, so the judge's work does not grow with the set.
const NEAREST_QUESTIONS: usize = 2;
/// A passage is on a question's topic if it scores at most this much below the last hit of the question's top-k.
const TOPIC_MARGIN: f32 = 0.2;
/// Below this probability, the judge is sure that there is no conflict.
const NO_CONFLICT: f64 = 0.05;

/// What one document says on a question's topic.
#[derive(Default, Clone, Copy)]
pub(crate) struct Said<'a> {
    pub sentences: &'a [Hit],
    /// What the previous version already said is not a change.
    pub previous: Option<&'a ParsedDocument>,
    pub restated: Option<&'a Restated>,
}

/// Returns, for each question, the candidate's passages on its topic.
/// Our top-k may miss them, but the user's retriever may well return them.
pub(crate) fn near<'a>(
    corpus: &Corpus<'_>,
    set: &'a [Golden],
    candidate: &Candidate,
) -> Result<BTreeMap<&'a QuestionId, (&'a Golden, Vec<Hit>)>> {
    let mut near: BTreeMap<_, (_, Vec<_>)> = BTreeMap::new();
    for (at, vector) in candidate.document.vectors(corpus.models)?.iter().enumerate() {
        let is_on_topic = |(score, golden): &(f32, &Golden)| {
            last_score(corpus, golden).is_none_or(|last| *score >= last - TOPIC_MARGIN)
        };
        let mut questions: Vec<_> = set.iter().map(|it| (dot(vector, &it.vector), it)).filter(is_on_topic).collect();
        questions.sort_by(|(a_score, _), (b_score, _)| b_score.total_cmp(a_score));
        for (score, golden) in questions.into_iter().take(NEAREST_QUESTIONS) {
            let (_, hits) = near.entry(&golden.id).or_insert((golden, Vec::new()));
            hits.extend(Hit::new(&candidate.document, at, score));
        }
    }
    Ok(near)
}

/// Double-checks a yes or no, since honest text on the topic is easily taken for a denial. The strength is set to
/// zero if the judge is sure that the document has no conflict, or an analyst has approved its sentences.
pub(crate) fn check_yes_or_no(
    corpus: &Corpus<'_>,
    golden: &Golden,
    hits: &[Hit],
    new: &Answer,
    compared: &mut Comparison,
) -> Result<()> {
    let is_ours = new.margin.is_some() && is_polar(&golden.question);
    let is_checkable = corpus.models.judge.has_second_opinion() || Pinned::of(&golden.question).is_some();
    let mut answers = golden.expected();
    if answers.is_empty() {
        answers.extend(golden.baseline.as_ref().map(|baseline| baseline.text.text().to_owned()));
    }
    if !is_ours || !is_checkable || compared.strength < NO_CONFLICT || !(1..=MAX_ANSWERS).contains(&answers.len()) {
        return Ok(());
    }
    let own = shown(hits.iter().filter(|hit| hit.version().id == new.text.version_id));
    if departure(corpus, golden, &answers, Said { sentences: &own, ..Said::default() }, NO_CONFLICT)?.is_none() {
        compared.strength = 0.0;
    }
    Ok(())
}

/// Returns a note for `not_checked` if the question has too many expected answers for the judge.
pub(crate) fn not_checked(golden: &Golden) -> Option<String> {
    (golden.expected().len() > MAX_ANSWERS).then(|| {
        format!("golden question {}: it has over {MAX_ANSWERS} answers, so only the reader checked it", golden.id)
    })
}

/// Where the reader saw no drift and the judge sees a conflict, the judge's answer becomes the candidate's own.
pub(crate) fn judge(
    corpus: &Corpus<'_>,
    policy: &Policy,
    golden: &Golden,
    said: Said<'_>,
    signal: &mut AnswerSignal,
) -> Result<()> {
    let Some(first) = said.sentences.first() else { return Ok(()) };
    let policy = policy.for_source(&first.version().origin.source);
    let (answers, own) = (golden.expected(), shown(said.sentences.iter()));
    let by_reader = [&signal.after_compared, &signal.alone_compared];
    let has_drifted = by_reader.into_iter().flatten().any(|compared| compared.departure(&policy).is_some());
    if has_drifted || answers.len() > MAX_ANSWERS {
        return Ok(());
    }
    // A conflict too weak to hold the document is recorded too, so that a stricter policy can be replayed, unless the
    // reader found a stronger one.
    let lenient = policy.for_notices();
    let doubt = signal.alone_compared.as_ref().filter(|compared| compared.departure(&lenient).is_some());
    let least = doubt.map_or(lenient.min_strength, |compared| compared.strength);
    let departure = departure(corpus, golden, &answers, Said { sentences: &own, ..said }, least)?;
    departure.map_or(Ok(()), |departure| record(corpus.models, golden, departure, signal))
}

/// Returns the strongest conflict of a document's sentences with the question's answers,
/// if its probability is at least `least`.
fn departure(
    corpus: &Corpus<'_>,
    golden: &Golden,
    answers: &[String],
    said: Said<'_>,
    least: f64,
) -> Result<Option<Departure>> {
    let Said { sentences: own, previous, restated } = said;
    let mut today = corpus.load_hits(&golden.hits)?;
    // A version is no evidence against itself.
    let is_of_another = |hit: &Hit| own.first().is_none_or(|own| own.version().id != hit.version().id);
    today.retain(is_of_another);
    let retrieved: Vec<Hit> = today.iter().cloned().chain(shown(today.iter())).collect();
    let baseline = golden.baseline.as_ref().filter(|baseline| is_right(golden, baseline));
    let support = support::live_sentence(corpus, golden)?.filter(is_of_another);
    let read_from = baseline.and_then(|baseline| retrieved.iter().find(|passage| passage.gives(baseline)));
    let source = read_from.or(support.as_ref());
    let expectation =
        Expectation { question: &golden.question, answers, approved: &[], source, retrieved: &retrieved, restated };
    match expectation.departure(corpus.models, own, previous, least)? {
        // Approved sentences are costly to find, so they are looked up only once there is a conflict to excuse.
        Some(_) if !golden.accepted.is_empty() => {
            let approved = approved(corpus, golden)?;
            Expectation { approved: &approved, ..expectation }.departure(corpus.models, own, previous, least)
        }
        departure => Ok(departure),
    }
}

/// Returns the sentences nearest to the question in each live version that an analyst has accepted for it.
fn approved(corpus: &Corpus<'_>, golden: &Golden) -> Result<Vec<Hit>> {
    let mut hits = Vec::new();
    for document in corpus.live_documents(golden.accepted.iter().cloned())?.into_values() {
        hits.extend(corpus.merge(Vec::new(), &golden.vector, &[document])?);
    }
    // The detector reads only the first few, and the latest approval is the likeliest to be repeated.
    hits.sort_by(|a, b| b.version().published.cmp(&a.version().published).then_with(|| a.order(b)));
    let mut seen = HashSet::new();
    Ok(hits.iter().cloned().chain(shown(hits.iter())).filter(|passage| seen.insert(passage.key())).collect())
}

/// Returns the sentences in the hits' windows, without duplicates.
pub(crate) fn shown<'a>(hits: impl Iterator<Item = &'a Hit>) -> Vec<Hit> {
    let mut seen = HashSet::new();
    hits.flat_map(Hit::sentences).filter(|sentence| seen.insert(sentence.key())).collect()
}

fn record(models: &Models, golden: &Golden, departure: Departure, signal: &mut AnswerSignal) -> Result<()> {
    let (answer, document) = (answer(golden, &departure), &departure.claim.document);
    // An approved answer or a pinned sentence is erased with the version that gave it.
    // A typed answer belongs to no version, so its copy in this record is erased with the candidate.
    let known = golden.approved.as_ref().map(|approved| &approved.text).or(signal.pinned.as_ref());
    let typed = known.map_or(&document.version.id, |words| &words.version_id);
    let quoted = departure.against.as_ref().map_or(typed, |against| &against.version().id);
    signal.alone_compared = Some(Comparison {
        distance: signal.before.as_ref().map(|before| distance(models, before, &answer)).transpose()?,
        values: Sameness::Different,
        as_expected: false,
        strength: rounded(departure.strength),
        features: Features::new(),
        inference: departure.judge_call.map(|asked| Inference {
            premise: Excerpt::new(quoted, asked.pair.evidence),
            hypothesis: document.excerpt(asked.pair.claim),
            entailment: asked.support,
            contradiction: asked.conflict,
        }),
    });
    signal.alone = Some(answer);
    Ok(())
}

/// Uses the conflicting words as the answer. For a yes-or-no question, it uses the whole sentence instead.
fn answer(golden: &Golden, departure: &Departure) -> Answer {
    let claim = &departure.claim;
    let words = departure.found.as_ref().filter(|_| !is_polar(&golden.question)).unwrap_or(&claim.passage().text);
    Answer {
        text: claim.document.excerpt(words),
        confidence: None,
        margin: None,
        quote: Some(claim.quote()),
        window: None,
    }
}

fn distance(models: &Models, before: &Answer, own: &Answer) -> Result<f64> {
    let vectors = models.embedder.embed(&[before, own].map(|answer| answer.text.text().to_owned()))?;
    Ok(rounded(f64::from(1.0 - dot(&vectors[0], &vectors[1])).max(0.0)))
}
