//! The golden set's page: its questions, drafts of new ones, and the documents that no question protects.

use std::collections::HashSet;

use askama::Template;
use factwarden_api::{self as api, Nothing, Operation};
use factwarden_core::{Code, Result, golden::Question, golden_history::GoldenAction, ids::DocumentId, pinned::Pinned};
use factwarden_drift::{Draft, Explanation, GoldenChangeView, GoldenView, coverage_summary};
use factwarden_http::site::Page;

use crate::{
    fields::{Fields, Paging},
    page::{Frame, link, page, redirect, time},
    page_context::PageContext,
};

const DRAFTS: usize = 10;
const CHANGES_SHOWN: usize = 10;
const UNPROTECTED_SHOWN: usize = 30;

#[derive(Template)]
#[template(path = "golden.html")]
struct GoldenPage<'a> {
    frame: Frame,
    fields: &'a Fields,
    total: usize,
    questions: Vec<GoldenView>,
    paging: Paging,
    /// This is `None` unless the user asked for drafts.
    drafts: Option<Vec<Draft>>,
    protected: usize,
    documents: usize,
    unprotected: Vec<DocumentId>,
    changes: Vec<Recent>,
    explanation: Option<Explanation>,
}

struct Recent {
    change: GoldenChangeView,
    at: String,
    can_undo: bool,
}

/// Lists recent changes. Only a question's last change can be undone, and only if a person made it to an existing
/// question.
fn recent(page_context: &PageContext<'_>) -> Result<Vec<Recent>> {
    let query = api::OfQuestion { question: None, limit: Some(CHANGES_SHOWN) };
    let mut seen = HashSet::new();
    let recent = |change: GoldenChangeView| Recent {
        can_undo: seen.insert(change.question_id.clone())
            && change.before.is_some()
            && !matches!(change.action, GoldenAction::Follow | GoldenAction::Undo),
        at: time(&change.at),
        change,
    };
    Ok(api::GoldenHistory::call(&page_context.request, query, Nothing {})?.into_iter().map(recent).collect())
}

pub fn show(page_context: &PageContext<'_>) -> Result<Page> {
    let (context, fields) = (&page_context.request, &page_context.fields);
    let mut set = api::ListGolden::call(context, Nothing {}, Nothing {})?;
    let total = set.len();
    set.retain(|golden| golden.question.to_lowercase().contains(&fields.text("find").to_lowercase()));
    set.sort_by_key(|golden| (!golden.moved, golden.as_expected != Some(false) || golden.supported_by.is_some()));
    let (questions, paging) = fields.page_of("golden", set)?;
    let coverage = coverage_summary(&context.corpus, UNPROTECTED_SHOWN)?;
    page(&GoldenPage {
        frame: page_context.frame("golden", "Golden set"),
        fields,
        total,
        questions,
        paging,
        drafts: (fields.text("drafts") == "yes")
            .then(|| api::DraftGolden::call(context, api::Limit { limit: Some(DRAFTS) }, Nothing {}))
            .transpose()?,
        protected: coverage.protected,
        documents: coverage.documents,
        unprotected: coverage.unprotected,
        changes: recent(page_context)?,
        explanation: (fields.parsed("explain")?)
            .map(|question| api::ExplainGolden::call(context, api::ByQuestion { question }, Nothing {}))
            .transpose()?,
    })
}

pub fn act(page_context: &PageContext<'_>) -> Result<Page> {
    let (context, fields, id) = (&page_context.request, &page_context.fields, page_context.fields.parsed("id")?);
    let reason = Some(fields.text("reason")).filter(|reason| !reason.trim().is_empty()).map(str::to_owned);
    let (done, how) = match fields.text("action") {
        "save" => {
            // The edit form shows the current answers, so an empty field there means that the user cleared them.
            let query = api::Importing { reason, clear_answers: id.is_some() };
            let question = Question {
                id,
                question: fields.text("question").to_owned(),
                answers: fields.text("answers").lines().map(str::to_owned).collect(),
                document_id: fields.parsed("document")?,
            };
            (api::ImportGolden::call(context, query, vec![question]), "Saved")
        }
        "pin" => {
            let topic = Some(fields.text("topic").to_owned());
            let pinned = Pinned { statement: fields.text("statement").to_owned(), topic };
            (api::PinGolden::call(context, api::Pinning { reason }, vec![pinned]), "Saved")
        }
        "accept" => {
            let query = api::Accepting { reason, answer: Some(fields.text("seen").to_owned()) };
            (api::AcceptGolden::call(context, query, id.into_iter().collect()), "Today's answer is now the baseline of")
        }
        "remove" => {
            let query = api::Removing { reason, erase: false };
            (api::RemoveGolden::call(context, query, id.into_iter().collect()), "Removed")
        }
        "undo" => {
            let query = api::Undoing { reason, at: fields.parsed("at")? };
            (api::UndoGolden::call(context, query, id.into_iter().collect()), "Put back")
        }
        _ => return Err(Code::InvalidRequest.error("choose an action")),
    };
    let told = |golden: &GoldenView| {
        let moved = (golden.replaced_baseline.as_ref())
            .map(|old| format!(". It asks about another fact, so today's answer replaces the baseline “{old}”."));
        format!("{how} “{}”{}", golden.question, moved.unwrap_or_default())
    };
    page_context.session.tell(done.map(|set| set.iter().map(told).collect()));
    Ok(redirect(&link("golden", &[("drafts", fields.text("drafts"))])))
}
