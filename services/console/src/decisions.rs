//! All decisions, newest first, which can be searched.

use askama::Template;
use factwarden_api::{self as api, Nothing, Operation};
use factwarden_core::{Result, decision::Decision, ids::Source};
use factwarden_http::site::Page;
use factwarden_store::DecisionFilter;

use crate::{
    fields::{Fields, Paging},
    page::{Frame, page},
    page_context::PageContext,
};

const PAGE_SIZE: usize = 50;

#[derive(Template)]
#[template(path = "decisions.html")]
struct Decisions<'a> {
    frame: Frame,
    fields: &'a Fields,
    sources: Vec<Source>,
    decisions: Vec<Decision>,
    paging: Paging,
}

pub fn show(page_context: &PageContext<'_>) -> Result<Page> {
    let (context, fields) = (&page_context.request, &page_context.query);
    let filter = DecisionFilter {
        document: fields.parsed("document")?,
        find: fields.parsed("find")?,
        source: fields.parsed("source")?,
        verdict: fields.parsed("verdict")?,
        before: fields.parsed("before")?,
        after: fields.parsed("after")?,
        // One more than is shown tells whether there is another page.
        limit: Some(PAGE_SIZE as u64 + 1),
        ..Default::default()
    };
    let (goes_back, goes_on) = (filter.after.is_some(), filter.before.is_some());
    let mut decisions = api::ListDecisions::call(context, filter, Nothing {})?;
    let has_more = decisions.len() > PAGE_SIZE;
    if has_more {
        decisions.remove(if goes_back { 0 } else { PAGE_SIZE });
    }
    let link = |side, edge: &Decision| fields.link("decisions", &[(side, edge.id.as_str())]);
    let paging = Paging {
        earlier: decisions.first().filter(|_| goes_on || goes_back && has_more).map(|first| link("after", first)),
        later: decisions.last().filter(|_| goes_back || has_more).map(|last| link("before", last)),
    };
    let sources = api::ListSources::call(context, Nothing {}, Nothing {})?.into_iter().map(|it| it.source).collect();
    page(&Decisions { frame: page_context.frame("decisions", "Decisions"), fields, sources, decisions, paging })
}
