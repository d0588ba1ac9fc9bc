//! Keeping the golden set: adding and removing questions, accepting today's answers, and what it leaves unprotected.

use std::collections::{BTreeMap, HashMap, HashSet};

use factwarden_answer::Knowledge;
use factwarden_core::{
    Code, Result,
    decision::Answer,
    document::{State, Version},
    golden::{Golden, Question},
    ids::{DocumentId, QuestionId, VersionId},
};
use factwarden_store::{Change, VersionFilter};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::golden_set::{self, is_right};

const MAX_QUESTIONS: usize = 50_000;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct GoldenView {
    pub id: QuestionId,
    pub question: String,
    /// As they were imported.
    pub answers: Vec<String>,
    /// The approved answer.
    pub baseline: Option<String>,
    /// Today's answer, and the document that gives it.
    pub answer: Option<String>,
    pub document_id: Option<DocumentId>,
    /// Whether today's answer is an expected or approved one; null if there is nothing to compare.
    pub as_expected: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Coverage {
    pub document_id: DocumentId,
    /// The golden questions that it answers today.
    pub questions: usize,
}

fn views(knowledge: &Knowledge<'_>, set: &[Golden]) -> Result<Vec<GoldenView>> {
    let quoted: Vec<VersionId> = set
        .iter()
        .flat_map(|golden| golden.answer.iter().chain(&golden.baseline))
        .map(|answer| answer.text.of.clone())
        .collect();
    let versions = knowledge.ledger.versions_by_id(&knowledge.tenant, &quoted)?.into_iter();
    let hidden: HashSet<VersionId> = versions
        .filter(|version| !knowledge.caller.may_read(&version.origin.access))
        .map(|version| version.id)
        .collect();
    let text = |answer: &Answer| {
        if hidden.contains(&answer.text.of) { "[withheld]".to_owned() } else { answer.text.text().to_owned() }
    };
    let view = |golden: &Golden| GoldenView {
        id: golden.id.clone(),
        question: golden.question.clone(),
        answers: golden.answers.clone(),
        baseline: golden.baseline.as_ref().map(text),
        answer: golden.answer.as_ref().map(text),
        document_id: golden.answer.as_ref().and_then(|answer| Some(answer.quote.as_ref()?.document_id.clone())),
        as_expected: (!golden.expected().is_empty())
            .then(|| golden.answer.as_ref().is_some_and(|answer| is_right(golden, answer))),
    };
    Ok(set.iter().map(view).collect())
}

pub fn list(knowledge: &Knowledge<'_>) -> Result<Vec<GoldenView>> {
    views(knowledge, &golden_set::read(knowledge)?)
}

/// A new or changed question takes today's answer as its baseline. An unchanged one keeps its own.
pub fn import(knowledge: &Knowledge<'_>, questions: Vec<Question>) -> Result<Vec<GoldenView>> {
    let writer = knowledge.ledger.writer(&knowledge.tenant)?;
    let known: HashMap<QuestionId, Golden> =
        golden_set::current(knowledge, &writer)?.into_iter().map(|golden| (golden.id.clone(), golden)).collect();
    let mut set: BTreeMap<QuestionId, Golden> = BTreeMap::new();
    for question in questions {
        question.validate()?;
        let id = question.id()?;
        let golden = set.entry(id.clone()).or_insert_with(|| Golden::new(id.clone(), question.question.trim()));
        if golden.question != question.question.trim() {
            return Err(Code::InvalidDocument.error(format!("two different questions have the id {id}")));
        }
        let new = question.answers.iter().map(|answer| answer.trim().to_owned()).filter(|answer| !answer.is_empty());
        for answer in new {
            golden.answers.extend(Some(answer).filter(|answer| !golden.answers.contains(answer)));
        }
    }
    if known.len() + set.keys().filter(|id| !known.contains_key(id)).count() > MAX_QUESTIONS {
        return Err(Code::TooLarge.error(format!("a golden set may have {MAX_QUESTIONS} questions")));
    }
    let (mut set, mut new) = (set.into_values().collect::<Vec<_>>(), Vec::new());
    for golden in &mut set {
        match known
            .get(&golden.id)
            .filter(|known| (&known.question, &known.answers) == (&golden.question, &golden.answers))
        {
            Some(known) => *golden = known.clone(),
            None => new.push(golden),
        }
    }
    golden_set::embed(knowledge, &mut new)?;
    golden_set::ask_again(knowledge, &mut new)?.into_iter().collect::<Result<()>>()?;
    let revision = knowledge.ledger.head(&knowledge.tenant)?.revision;
    new.iter_mut().for_each(|golden| golden_set::take_baseline(golden, revision));
    writer.commit(edit(knowledge, new.into_iter().map(|golden| golden.clone()).collect(), Vec::new()))?;
    views(knowledge, &set)
}

fn edit(knowledge: &Knowledge<'_>, golden: Vec<Golden>, golden_removed: Vec<QuestionId>) -> Change {
    let golden_edited = !golden.is_empty() || !golden_removed.is_empty();
    Change {
        golden,
        golden_removed,
        golden_edited,
        golden_current: Some(golden_set::stamp(knowledge)),
        entries: Vec::new(),
    }
}

fn chosen(mut set: Vec<Golden>, ids: &[QuestionId]) -> Result<Vec<Golden>> {
    set.retain(|golden| ids.contains(&golden.id));
    match ids.iter().find(|id| !set.iter().any(|golden| golden.id == **id)) {
        Some(id) => Err(Code::NotFound.error(format!("there is no golden question {id}"))),
        None => Ok(set),
    }
}

pub fn remove(knowledge: &Knowledge<'_>, ids: Vec<QuestionId>) -> Result<Vec<GoldenView>> {
    let writer = knowledge.ledger.writer(&knowledge.tenant)?;
    let set = chosen(golden_set::current(knowledge, &writer)?, &ids)?;
    writer.commit(edit(knowledge, Vec::new(), ids))?;
    views(knowledge, &set)
}

/// Makes today's answers the baseline.
pub fn accept(knowledge: &Knowledge<'_>, ids: &[QuestionId]) -> Result<Vec<GoldenView>> {
    let writer = knowledge.ledger.writer(&knowledge.tenant)?;
    let mut set = chosen(golden_set::current(knowledge, &writer)?, ids)?;
    for golden in &mut set {
        golden_set::approve(golden, golden.answer.clone().as_ref());
        golden_set::accept(golden);
    }
    writer.commit(edit(knowledge, set.clone(), Vec::new()))?;
    views(knowledge, &set)
}

/// The live versions that the caller may read, each with the number of questions that it answers; the least protected first.
pub(crate) fn protection(knowledge: &Knowledge<'_>) -> Result<Vec<(Version, usize)>> {
    let mut counts: HashMap<VersionId, usize> = HashMap::new();
    for golden in golden_set::read(knowledge)? {
        if let Some(answer) = golden.answer.as_ref().filter(|answer| is_right(&golden, answer)) {
            *counts.entry(answer.text.of.clone()).or_default() += 1;
        }
    }
    let live = knowledge
        .ledger
        .versions(&knowledge.tenant, &VersionFilter { state: Some(State::Live), ..Default::default() })?
        .into_iter();
    let counted = |version: Version| (counts.get(&version.id).copied().unwrap_or_default(), version);
    let mut versions: Vec<_> =
        live.filter(|version| knowledge.caller.may_read(&version.origin.access)).map(counted).collect();
    versions.sort_by(|a, b| (a.0, &a.1.document_id).cmp(&(b.0, &b.1.document_id)));
    Ok(versions.into_iter().map(|(count, version)| (version, count)).collect())
}

pub fn coverage(knowledge: &Knowledge<'_>) -> Result<Vec<Coverage>> {
    Ok(protection(knowledge)?
        .into_iter()
        .map(|(version, questions)| Coverage { document_id: version.document_id, questions })
        .collect())
}
