//! The pages that list decisions: the review queue with its bulk actions, and the full history.

use std::collections::BTreeSet;

use askama::Template;
use factwarden_api::{self as api, Nothing, Operation};
use factwarden_core::{Code, Result, decision::Decision};
use factwarden_http::site::Page;
use factwarden_report::Item;
use factwarden_store::DecisionFilter;

use crate::{
    decision::{outcome, rule},
    fields::{Fields, Paging},
    page::{Frame, link, page, redirect},
    page_context::PageContext,
};

const DECISIONS_A_PAGE: usize = 50;

#[derive(Template)]
#[template(path = "queue.html")]
struct Queue<'a> {
    frame: Frame,
    fields: &'a Fields,
    sources: BTreeSet<String>,
    checks: BTreeSet<String>,
    total: usize,
    items: Vec<Item>,
    paging: Paging,
}

pub fn show(page_context: &PageContext<'_>) -> Result<Page> {
    let (all, fields) = (api::Queue::call(&page_context.request, Nothing {}, Nothing {})?, &page_context.fields);
    let checks =
        |decision: &Decision| decision.findings.iter().map(|finding| finding.check.to_string()).collect::<Vec<_>>();
    let chosen = all.iter().filter(|decision| {
        decision.document_id.as_str().to_lowercase().contains(&fields.text("document").to_lowercase())
            && ["", decision.source.as_str()].contains(&fields.text("source"))
            && (fields.text("check").is_empty() || checks(decision).iter().any(|check| check == fields.text("check")))
    });
    let (items, paging) = fields.page_of("queue", chosen.map(Item::of).collect())?;
    let sources = all.iter().map(|decision| decision.source.to_string()).collect();
    page(&Queue {
        frame: page_context.frame("queue", "Review"),
        fields,
        sources,
        checks: all.iter().flat_map(checks).collect(),
        total: all.len(),
        items,
        paging,
    })
}

/// Applies a bulk action. Each selected decision succeeds or fails independently.
pub fn act(page_context: &PageContext<'_>) -> Result<Page> {
    if page_context.fields.text("id").is_empty() {
        page_context.session.tell(Err(Code::InvalidRequest.error("Tick at least one document.")));
    }
    for id in page_context.fields.all("id") {
        page_context
            .session
            .tell(id.parse().and_then(|id| rule(page_context, id)).map(|decisions| outcome(&decisions)));
    }
    Ok(redirect(&link("queue", &[])))
}

#[derive(Template)]
#[template(path = "decisions.html")]
struct Decisions<'a> {
    frame: Frame,
    fields: &'a Fields,
    decisions: Vec<Decision>,
    paging: Paging,
}

pub fn decisions(page_context: &PageContext<'_>) -> Result<Page> {
    let fields = &page_context.fields;
    let (document, verdict, before) = (fields.parsed("document")?, fields.parsed("verdict")?, fields.parsed("before")?);
    let filter =
        DecisionFilter { document, verdict, before, limit: Some(DECISIONS_A_PAGE as u64), ..Default::default() };
    let decisions = api::ListDecisions::call(&page_context.request, filter, Nothing {})?;
    let older = |last: &Decision| {
        link(
            "decisions",
            &[("document", fields.text("document")), ("verdict", fields.text("verdict")), ("before", last.id.as_str())],
        )
    };
    let paging = Paging { earlier: None, later: decisions.get(DECISIONS_A_PAGE - 1).map(older) };
    page(&Decisions { frame: page_context.frame("decisions", "Decisions"), fields, decisions, paging })
}
