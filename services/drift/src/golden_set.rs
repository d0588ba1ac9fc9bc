//! The golden set, brought up to the present revision before anything is compared with it.

use std::collections::HashSet;

use factwarden_answer::{Asked, Knowledge, Located, Overlay, sameness, searched_for};
use factwarden_core::{
    Result,
    decision::{Answer, Sameness},
    document::State,
    golden::Golden,
    ids::VersionId,
};
use factwarden_models::dot;
use factwarden_store::{Change, Writer};

/// Past this many changed versions, searching again for every question is quicker than finding those affected.
const FEW_CHANGES: usize = 50;
const QUESTIONS_AT_ONCE: usize = 32;
/// Changes whenever the same hits could give an answerer another text.
const WINDOWS: &str = "2";

/// Names all that the stored hits and answers depend on, beside the documents.
pub fn stamp(knowledge: &Knowledge<'_>) -> String {
    let models = knowledge.engine.versions();
    format!(
        "{} {} {} {} top {} windows {WINDOWS}",
        models.embedder, models.reader, models.answerer, models.extractor, knowledge.engine.answerer.top_k
    )
}

/// Whether a passage with this vector would be retrieved for the question.
pub fn would_retrieve(knowledge: &Knowledge<'_>, golden: &Golden, vector: &[f32]) -> bool {
    golden.hits.get(knowledge.engine.answerer.top_k - 1).is_none_or(|last| dot(&golden.vector, vector) >= last.score)
}

pub fn is_equal(golden: &Golden, a: &str, b: &str) -> bool {
    sameness(&golden.question, a, b) == Sameness::Equal
}

/// Right as far as anyone knows.
pub fn is_right(golden: &Golden, answer: &Answer) -> bool {
    let expected = golden.expected();
    expected.is_empty() || expected.iter().any(|right| is_equal(golden, answer.text.text(), right))
}

/// The set as of now, without waiting for the lock unless it must be brought up to date.
pub fn read(knowledge: &Knowledge<'_>) -> Result<Vec<Golden>> {
    let head = knowledge.ledger.head(&knowledge.tenant)?;
    match head.golden_revision == head.revision && head.golden_stamp == stamp(knowledge) {
        true => knowledge.ledger.golden(&knowledge.tenant),
        false => current(knowledge, &knowledge.ledger.writer(&knowledge.tenant)?),
    }
}

/// The set as of now. Imports and rollbacks leave it behind; this asks again the questions that they affected.
pub fn current(knowledge: &Knowledge<'_>, writer: &Writer<'_>) -> Result<Vec<Golden>> {
    knowledge.catch_up()?;
    let (ledger, tenant) = (knowledge.ledger, &knowledge.tenant);
    let (head, mut set) = (ledger.head(tenant)?, ledger.golden(tenant)?);
    let other_models = head.golden_stamp != stamp(knowledge);
    if set.is_empty() || head.golden_revision == head.revision && !other_models {
        return Ok(set);
    }
    let changed: HashSet<VersionId> = ledger.changed_since(tenant, head.golden_revision)?.into_iter().collect();
    let all = other_models || changed.len() > FEW_CHANGES;
    let mut vectors = Vec::new();
    for edition in knowledge.live_editions(changed.iter().filter(|_| !all).cloned())?.values() {
        vectors.extend_from_slice(edition.vectors(knowledge.models)?);
    }
    let withdrawn = withdrawn(knowledge, changed.iter())?;
    let mut stale: Vec<&mut Golden> = Vec::new();
    for golden in &mut set {
        let lost = golden.hits.iter().any(|hit| changed.contains(&hit.version_id))
            || golden.quoted().any(|version| withdrawn.contains(version));
        if all || lost || vectors.iter().any(|vector| would_retrieve(knowledge, golden, vector)) {
            stale.push(golden);
        }
    }
    if other_models {
        embed(knowledge, &mut stale)?;
        // The new way of answering may be the cause of a drift, so what is live by now is not rolled back for one.
        stale.iter_mut().for_each(|golden| golden.edited_revision = head.revision);
    }
    ask_again(knowledge, &mut stale)?.into_iter().collect::<Result<()>>()?;
    stale.iter_mut().for_each(|golden| drop_withdrawn(golden, &withdrawn, head.revision));
    let golden = stale.into_iter().map(|golden| golden.clone()).collect();
    writer.commit(Change { golden, golden_current: Some(stamp(knowledge)), ..Change::default() })?;
    Ok(set)
}

/// Those of the versions that were found wrong.
pub fn withdrawn<'a>(
    knowledge: &Knowledge<'_>,
    ids: impl Iterator<Item = &'a VersionId>,
) -> Result<HashSet<VersionId>> {
    let versions = knowledge.ledger.versions_by_id(&knowledge.tenant, &ids.cloned().collect::<Vec<_>>())?.into_iter();
    let is_withdrawn = |state| matches!(state, State::RolledBack | State::Rejected | State::Blocked);
    Ok(versions.filter(|version| is_withdrawn(version.state)).map(|version| version.id).collect())
}

/// What a withdrawn document said is no longer the approved answer, or the baseline.
pub fn drop_withdrawn(golden: &mut Golden, withdrawn: &HashSet<VersionId>, revision: u64) {
    golden.approved.take_if(|answer| withdrawn.contains(&answer.text.of));
    if golden.baseline.as_ref().is_some_and(|answer| withdrawn.contains(&answer.text.of)) {
        take_baseline(golden, revision);
    }
}

pub fn embed(knowledge: &Knowledge<'_>, questions: &mut [&mut Golden]) -> Result<()> {
    let texts: Vec<String> = questions.iter().map(|golden| searched_for(&golden.question)).collect();
    let vectors = knowledge.models.embedder.embed(&texts)?;
    questions.iter_mut().zip(vectors).for_each(|(golden, vector)| golden.vector = vector.to_vec());
    Ok(())
}

/// Retrieves and answers anew. A question that could not be answered keeps its last answer, and gets an error.
pub fn ask_again(knowledge: &Knowledge<'_>, questions: &mut [&mut Golden]) -> Result<Vec<Result<()>>> {
    let (mut measured, total) = (Vec::new(), questions.len() as u64);
    for questions in questions.chunks_mut(QUESTIONS_AT_ONCE) {
        (knowledge.engine.progress)("Asking golden questions", measured.len() as u64, total);
        let hits = questions
            .iter()
            .map(|golden| knowledge.top(&golden.vector, &Overlay::default()))
            .collect::<Result<Vec<_>>>()?;
        let asked: Vec<Asked<'_>> =
            questions.iter().zip(&hits).map(|(golden, hits)| Asked { question: &golden.question, hits }).collect();
        let answers = knowledge.engine.answerer.answer(knowledge.models, &asked)?;
        for ((golden, hits), answer) in questions.iter_mut().zip(&hits).zip(answers) {
            golden.hits = hits.iter().map(Located::hit).collect();
            measured.push(answer.map(|answer| golden.answer = answer));
        }
    }
    (knowledge.engine.progress)("Asking golden questions", total, total);
    Ok(measured)
}

pub fn take_baseline(golden: &mut Golden, revision: u64) {
    (golden.baseline, golden.baseline_revision) = (golden.answer.clone(), revision);
}

/// An analyst has seen what the question retrieves now, and lets it stand.
pub fn accept(golden: &mut Golden) {
    golden.accepted.extend(golden.hits.iter().map(|hit| hit.version_id.clone()));
    golden.accepted.sort();
    golden.accepted.dedup();
}

/// Makes an answer the right one from now on.
pub fn approve(golden: &mut Golden, answer: Option<&Answer>) {
    golden.approved = answer
        .filter(|answer| !golden.answers.iter().any(|right| is_equal(golden, answer.text.text(), right)))
        .cloned();
    golden.baseline = answer.cloned();
}
