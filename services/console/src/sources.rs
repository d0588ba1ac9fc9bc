//! The sources, with each part of their trust, and the decisions behind it.

use askama::Template;
use factwarden_api::{self as api, Nothing, Operation};
use factwarden_core::{Code, Result, decision::Decision, trust::SourceScore};
use factwarden_http::site::Page;

use crate::{
    fields::Paging,
    page::{Frame, page},
    page_context::PageContext,
};

#[derive(Template)]
#[template(path = "sources.html")]
struct Sources {
    frame: Frame,
    sources: Vec<SourceScore>,
    floor: f64,
    paging: Paging,
}

pub fn show(page_context: &PageContext<'_>) -> Result<Page> {
    let mut all = api::ListSources::call(&page_context.request, Nothing {}, Nothing {})?;
    all.sort_by(|a, b| a.trust.score.total_cmp(&b.trust.score));
    let (sources, paging) = page_context.fields.page_of("sources", all)?;
    page(&Sources {
        frame: page_context.frame("sources", "Sources"),
        sources,
        floor: page_context.request.policy.trust.floor,
        paging,
    })
}

#[derive(Template)]
#[template(path = "source.html")]
struct SourcePage {
    frame: Frame,
    source: SourceScore,
    rulings: Vec<Decision>,
    paging: Paging,
}

pub fn one(page_context: &PageContext<'_>) -> Result<Page> {
    let (context, name) = (&page_context.request, page_context.fields.text("name"));
    let source =
        api::ListSources::call(context, Nothing {}, Nothing {})?.into_iter().find(|it| it.source.as_str() == name);
    let source = source.ok_or_else(|| Code::NotFound.error(format!("there is no source {name}")))?;
    let (ledger, tenant) = (context.corpus.ledger, &context.corpus.tenant);
    let (ids, paging) = page_context.fields.page_of("source", ledger.source_rulings(tenant, &source.source)?)?;
    let mut rulings = Vec::new();
    for id in ids {
        let record = ledger.record(tenant, &id)?;
        if context.may_know_of(&record)? {
            rulings.push(context.view(&record)?);
        }
    }
    page(&SourcePage { frame: page_context.frame("sources", name), source, rulings, paging })
}
