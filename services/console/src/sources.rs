//! The sources, with each part of their trust.

use askama::Template;
use factwarden_api::{self as api, Nothing, Operation};
use factwarden_core::{Result, trust::SourceScore};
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
