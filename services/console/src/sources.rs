//! The sources, with each part of their trust.

use askama::Template;
use factwarden_core::{Result, trust::SourceScore};
use factwarden_drift::api;
use factwarden_http::{Nothing, Operation, site::Page};

use crate::desk::{Desk, Frame, Paging, page};

#[derive(Template)]
#[template(path = "sources.html")]
struct Sources {
    frame: Frame,
    sources: Vec<SourceScore>,
    floor: f64,
    paging: Paging,
}

pub fn show(desk: &Desk<'_>) -> Result<Page> {
    let mut all = api::ListSources::call(&desk.knowledge, Nothing {}, Nothing {})?;
    all.sort_by(|a, b| a.trust.score.total_cmp(&b.trust.score));
    let (sources, paging) = desk.fields.page_of("sources", all)?;
    page(&Sources {
        frame: desk.frame("sources", "Sources"),
        sources,
        floor: desk.knowledge.policy.trust.floor,
        paging,
    })
}
