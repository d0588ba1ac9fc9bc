//! The golden set as callers see it: its questions and their history.

use std::{
    collections::{HashMap, HashSet},
    fmt,
};

use factwarden_core::{
    Code, Result,
    decision::Answer,
    golden::{Golden, Remark},
    golden_history::{GoldenAction, GoldenChange},
    ids::{DecisionId, DocumentId, QuestionId},
};
use factwarden_retrieval::Corpus;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{expected::is_right, readable::read_visible, support};

const MAX_CHANGES: usize = 1000;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct GoldenView {
    pub id: QuestionId,
    pub question: String,
    /// As they were imported.
    pub answers: Vec<String>,
    /// An answer that an analyst approved, and that overrules `answers`.
    pub approved: Option<String>,
    /// What `drift` compares with: the answerer's answer or, if that is not an expected one, a sentence that supports one.
    pub baseline: Option<String>,
    /// If the baseline is such a sentence, the live document that has it.
    #[serde(default)]
    pub supported_by: Option<DocumentId>,
    /// In the reply to an import: the earlier baseline, if the edit made the question one about another fact.
    pub replaced_baseline: Option<String>,
    /// Today's answer, and the document that gives it.
    pub answer: Option<String>,
    pub document_id: Option<DocumentId>,
    /// Whether today's answer has changed since the baseline, or the sentence that supported it is gone.
    #[serde(default)]
    pub moved: bool,
    /// Whether today's answer is an expected or approved one; null if there is nothing to compare.
    pub as_expected: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct GoldenChangeView {
    pub question_id: QuestionId,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub action: GoldenAction,
    pub actor: String,
    pub reason: Option<String>,
    /// The decision that moved the baseline, if one did.
    pub decision_id: Option<DecisionId>,
    /// Null if the question was not in the set, or has been erased.
    pub before: Option<GoldenState>,
    pub after: Option<GoldenState>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct GoldenState {
    pub question: String,
    pub answers: Vec<String>,
    pub baseline: Option<String>,
}

impl fmt::Display for GoldenState {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.question)?;
        if !self.answers.is_empty() {
            write!(out, " · expected: {}", self.answers.join(" | "))?;
        }
        write!(out, " · baseline: {}", self.baseline.as_deref().unwrap_or("no answer"))
    }
}

fn text(answer: &Answer) -> String {
    answer.text.text().to_owned()
}

pub(crate) fn views(corpus: &Corpus<'_>, set: &[Golden]) -> Result<Vec<GoldenView>> {
    let view = |golden: &Golden| {
        let sentence = support::live_sentence(corpus, golden)?;
        let is_lost = sentence.is_none() && support::is_lost(corpus, golden)?;
        Ok(GoldenView {
            id: golden.id.clone(),
            question: golden.question.clone(),
            answers: golden.answers.clone(),
            approved: golden.approved.as_ref().map(text),
            baseline: support::as_baseline(golden).or(golden.baseline.as_ref()).map(text),
            supported_by: sentence.map(|sentence| sentence.version().document_id.clone()),
            replaced_baseline: None,
            answer: golden.answer.as_ref().map(text),
            document_id: golden.answer.as_ref().and_then(|answer| Some(answer.quote.as_ref()?.document_id.clone())),
            moved: is_lost
                || golden.answer.as_ref().map(|it| it.text.text()) != golden.baseline.as_ref().map(|it| it.text.text()),
            as_expected: (!golden.expected().is_empty())
                .then(|| golden.answer.as_ref().is_some_and(|answer| is_right(golden, answer))),
        })
    };
    set.iter().map(view).collect()
}

pub fn list(corpus: &Corpus<'_>) -> Result<Vec<GoldenView>> {
    views(corpus, &read_visible(corpus)?)
}

/// Returns the changes to one question, or to the whole set, the newest first.
pub fn history(corpus: &Corpus<'_>, of: Option<&QuestionId>, limit: usize) -> Result<Vec<GoldenChangeView>> {
    if !(1..=MAX_CHANGES).contains(&limit) {
        return Err(Code::InvalidRequest.error(format!("the limit must be from 1 to {MAX_CHANGES}")));
    }
    let hidden = corpus.hidden_versions()?;
    let mut changes =
        corpus.ledger.golden_history(&corpus.tenant, of, if hidden.is_empty() { limit } else { MAX_CHANGES } as u64)?;
    let is_secret = |change: &&GoldenChange| change.quoted().any(|version| hidden.contains(version));
    let secret: HashSet<QuestionId> = changes.iter().filter(is_secret).map(|it| it.question_id.clone()).collect();
    changes.retain(|change| !secret.contains(&change.question_id));
    changes.truncate(limit);
    let state = |golden: Golden| GoldenState {
        baseline: support::as_baseline(&golden).or(golden.baseline.as_ref()).map(text),
        question: golden.question,
        answers: golden.answers,
    };
    let view = |change: GoldenChange| GoldenChangeView {
        question_id: change.question_id,
        at: change.at,
        action: change.cause.action,
        actor: change.cause.actor,
        reason: change.cause.reason,
        decision_id: change.cause.decision_id,
        before: change.before.map(state),
        after: change.after.map(state),
    };
    Ok(changes.into_iter().map(view).collect())
}

/// Returns the remarks of a run that still need attention, because the question's answer still
/// differs from its baseline.
pub fn unsettled<'a>(remarks: &'a [Remark], set: &'a [GoldenView]) -> Vec<(&'a Remark, &'a GoldenView)> {
    let moved = set.iter().filter(|golden| golden.moved);
    let moved: HashMap<&QuestionId, &GoldenView> = moved.map(|golden| (&golden.id, golden)).collect();
    remarks.iter().filter_map(|remark| Some((remark, *moved.get(&remark.question_id)?))).collect()
}
