//! The golden set, brought up to the present revision before anything is compared with it.

use std::{collections::HashSet, sync::Arc};

use factwarden_core::{Result, decision::Answer, document::State, golden::Golden, ids::VersionId};
use factwarden_models::{Models, dot};
use factwarden_retrieval::{Corpus, Overlay, QuestionWithHits, extractor_version, searched_for};
use factwarden_store::{Change, Writer};

use crate::{
    anchors,
    expected::{has_right_baseline, is_equal},
    renames, support,
};

/// Past this many changed versions, searching again for every question is quicker than finding those affected.
const FEW_CHANGES: usize = 50;
const QUESTIONS_AT_ONCE: usize = 32;
/// The version of the way in which questions are answered. Raise it whenever the same documents could give another
/// answer or another drift, so that the next run rolls back nothing because of that.
const METHOD: &str = "4";

/// Identifies the models and settings that the stored hits and answers depend on.
pub fn stamp(corpus: &Corpus<'_>) -> String {
    let (models, answerer) = (corpus.models, corpus.answerer);
    format!(
        "{} {} {} {} {} {} top {} method {METHOD}",
        models.embedder.version(),
        models.reader.version(),
        models.ranker.version(),
        models.judge.version(),
        answerer.name(),
        extractor_version(),
        answerer.top_k
    )
}

/// Returns the score of the last hit of the question's top-k, if it has any hit.
pub fn last_score(corpus: &Corpus<'_>, golden: &Golden) -> Option<f32> {
    golden.hits.iter().take(corpus.answerer.top_k).next_back().map(|hit| hit.score)
}

/// Whether a passage with one of these vectors would enter the question's top-k, or could stand in for an anchor.
pub fn would_retrieve(corpus: &Corpus<'_>, golden: &Golden, vectors: &[Arc<[f32]>]) -> Result<bool> {
    let last = golden.hits.get(corpus.answerer.top_k - 1);
    let enters_top_k = vectors.iter().any(|vector| last.is_none_or(|last| dot(&golden.vector, vector) >= last.score));
    Ok(enters_top_k || anchors::could_stand_in(corpus, golden, vectors)?)
}

/// Returns the up-to-date golden set. It takes the tenant's write lock only if the stored set is stale.
pub fn read(corpus: &Corpus<'_>) -> Result<Vec<Golden>> {
    let head = corpus.ledger.head(&corpus.tenant)?;
    match head.golden_revision == head.revision && head.golden_stamp == stamp(corpus) {
        true => corpus.ledger.golden(&corpus.tenant),
        false if corpus.ledger.golden(&corpus.tenant)?.is_empty() => Ok(Vec::new()),
        false => current(corpus, &corpus.ledger.writer(&corpus.tenant)?),
    }
}

/// Returns the up-to-date golden set. Imports and rollbacks leave the stored set stale, so this asks the questions that
/// they affected again, and saves the results.
pub fn current(corpus: &Corpus<'_>, writer: &Writer<'_>) -> Result<Vec<Golden>> {
    let corpus = &corpus.unrestricted();
    corpus.catch_up()?;
    let Corpus { ledger, tenant, .. } = corpus;
    let (head, mut set) = (ledger.head(tenant)?, ledger.golden(tenant)?);
    let other_models = head.golden_stamp != stamp(corpus);
    if set.is_empty() || head.golden_revision == head.revision && !other_models {
        return Ok(set);
    }
    let changed: HashSet<VersionId> = ledger.changed_since(tenant, head.golden_revision)?.into_iter().collect();
    let all = other_models || changed.len() > FEW_CHANGES;
    let mut vectors = Vec::new();
    for document in corpus.live_documents(changed.iter().filter(|_| !all).cloned())?.values() {
        vectors.extend_from_slice(document.vectors(corpus.models)?);
    }
    let withdrawn = withdrawn(corpus, changed.iter())?;
    let renames = renames::among(corpus, &changed)?;
    let mut stale: Vec<&mut Golden> = Vec::new();
    for golden in &mut set {
        let lost = golden.hits.iter().chain(&golden.anchors).any(|hit| changed.contains(&hit.version_id))
            || golden.support.as_ref().is_some_and(|support| changed.contains(&support.text.version_id))
            || golden.quoted().any(|version| withdrawn.contains(version));
        if renames::follow(golden, &renames) || all || lost || would_retrieve(corpus, golden, &vectors)? {
            stale.push(golden);
        }
    }
    if other_models {
        embed(corpus.models, &mut stale)?;
        // Another release may split a document differently, which moves the anchors' passages. A question that has a
        // right baseline without anchors gets none, since they could only change its answer.
        let needs_search = |golden: &&mut Golden| !golden.anchors.is_empty() || !has_right_baseline(golden);
        anchors::search(corpus, stale.iter_mut().map(|golden| &mut **golden).filter(needs_search))?;
        // The new models or settings may themselves cause drift, so documents already live are not rolled back for it.
        stale.iter_mut().for_each(|golden| golden.edited_revision = head.revision);
        // A source that is known only from the baseline is stored, so that it outlasts that baseline.
        stale.iter_mut().for_each(|golden| golden.source = golden.source().cloned());
    }
    ask_again(corpus, &mut stale)?.into_iter().collect::<Result<()>>()?;
    stale.iter_mut().for_each(|golden| drop_withdrawn(golden, &withdrawn, head.revision));
    support::refresh(corpus, &mut stale)?;
    let golden = stale.into_iter().map(|golden| golden.clone()).collect();
    writer.commit(Change { golden, golden_current: Some(stamp(corpus)), ..Change::default() })?;
    Ok(set)
}

/// Returns those of the given versions that were rolled back, rejected or blocked.
pub fn withdrawn<'a>(corpus: &Corpus<'_>, ids: impl Iterator<Item = &'a VersionId>) -> Result<HashSet<VersionId>> {
    let versions = corpus.ledger.versions_by_id(&corpus.tenant, &ids.cloned().collect::<Vec<_>>())?.into_iter();
    let is_withdrawn = |state| matches!(state, State::RolledBack | State::Rejected | State::Blocked);
    Ok(versions.filter(|version| is_withdrawn(version.state)).map(|version| version.id).collect())
}

/// Drops an approved answer or a supporting sentence that came from a withdrawn version, and replaces such a baseline
/// with today's answer.
pub fn drop_withdrawn(golden: &mut Golden, withdrawn: &HashSet<VersionId>, revision: u64) {
    golden.approved.take_if(|answer| withdrawn.contains(&answer.text.version_id));
    golden.support.take_if(|support| withdrawn.contains(&support.text.version_id));
    if golden.baseline.as_ref().is_some_and(|answer| withdrawn.contains(&answer.text.version_id)) {
        // If a supporting sentence is the baseline, only a wrong answer has gone, and newer documents stay newer.
        let revision = if support::as_baseline(golden).is_some() { golden.baseline_revision } else { revision };
        take_baseline(golden, revision);
    }
}

pub fn embed(models: &Models, questions: &mut [&mut Golden]) -> Result<()> {
    let texts: Vec<String> = questions.iter().map(|golden| searched_for(&golden.question)).collect();
    let vectors = models.embedder.embed(&texts)?;
    questions.iter_mut().zip(vectors).for_each(|(golden, vector)| golden.vector = vector.to_vec());
    Ok(())
}

/// Retrieves and answers each question again. If answering one fails, it keeps its last answer and gets an error.
pub fn ask_again(corpus: &Corpus<'_>, questions: &mut [&mut Golden]) -> Result<Vec<Result<()>>> {
    let (mut measured, total) = (Vec::new(), questions.len() as u64);
    for questions in questions.chunks_mut(QUESTIONS_AT_ONCE) {
        (corpus.progress)("Asking golden questions", measured.len() as u64, total);
        let retrieved = questions
            .iter()
            .map(|golden| anchors::retrieve(corpus, golden, &Overlay::default()))
            .collect::<Result<Vec<_>>>()?;
        let asked: Vec<QuestionWithHits<'_>> = questions
            .iter()
            .zip(&retrieved)
            .map(|(golden, retrieved)| QuestionWithHits { question: &golden.question, hits: &retrieved.hits })
            .collect();
        let answers = corpus.answerer.answer(corpus.models, &asked)?;
        for ((golden, retrieved), answer) in questions.iter_mut().zip(&retrieved).zip(answers) {
            retrieved.store(golden);
            measured.push(answer.map(|answer| golden.answer = answer));
        }
    }
    (corpus.progress)("Asking golden questions", total, total);
    Ok(measured)
}

pub fn take_baseline(golden: &mut Golden, revision: u64) {
    (golden.baseline, golden.baseline_revision) = (golden.answer.clone(), revision);
}

/// Records that an analyst has accepted the versions that the question retrieves now.
pub fn accept(golden: &mut Golden) {
    // A support that is gone is forgotten. One that is still live is found again.
    golden.support = None;
    golden.accepted.extend(golden.hits.iter().map(|hit| hit.version_id.clone()));
    golden.accepted.sort();
    golden.accepted.dedup();
}

/// Makes an answer the baseline, and also the approved answer unless it matches a typed one.
pub fn approve(golden: &mut Golden, answer: Option<&Answer>) {
    golden.approved = answer
        .filter(|answer| !golden.answers.iter().any(|right| is_equal(golden, answer.text.text(), right)))
        .cloned();
    golden.baseline = answer.cloned();
}
