//! The review queue, with its filters. A decision's page keeps the filters in its own address.

use std::collections::BTreeSet;

use askama::Template;
use factwarden_api::{self as api, Nothing, Operation};
use factwarden_core::{
    Result,
    decision::Decision,
    ids::{DecisionId, DocumentId, Source},
};
use factwarden_http::site::Page;
use factwarden_report::Item;

use crate::{
    fields::{Fields, Paging},
    page::{Frame, page},
    page_context::PageContext,
};

#[derive(Template)]
#[template(path = "queue.html")]
struct Queue<'a> {
    frame: Frame,
    fields: &'a Fields,
    sources: BTreeSet<String>,
    checks: BTreeSet<String>,
    total: usize,
    matching: usize,
    items: Vec<Item>,
    paging: Paging,
}

impl Queue<'_> {
    fn here(&self) -> String {
        self.fields.link("queue", &[])
    }

    fn with_all_selected(&self) -> String {
        self.fields.link("queue", &[("all", "yes")])
    }
}

/// Where a decision stands in the filtered queue, with the links to its neighbours and to the queue.
pub struct Place {
    pub number: usize,
    pub total: usize,
    pub previous: Option<String>,
    pub next: Option<String>,
    pub queue: String,
}

impl Place {
    /// Returns `None` if the decision is not in the queue that the page's address describes.
    pub fn of(page_context: &PageContext<'_>, id: &DecisionId) -> Result<Option<Self>> {
        let (mut reviews, query) =
            (api::Queue::call(&page_context.request, Nothing {}, Nothing {})?, &page_context.query);
        reviews.retain(|review| matches(query, review));
        let link = |at: Option<usize>| Some(decision_link(query, &reviews.get(at?)?.id));
        Ok(reviews.iter().position(|review| review.covers(id)).map(|at| Self {
            number: at + 1,
            total: reviews.len(),
            previous: link(at.checked_sub(1)),
            next: link(Some(at + 1)),
            queue: query.link("queue", &[]),
        }))
    }
}

fn decision_link(query: &Fields, id: &DecisionId) -> String {
    query.link(&format!("decisions/{id}"), &[])
}

/// Returns each document of a review, with its source.
fn members(review: &Decision) -> impl Iterator<Item = (&DocumentId, &Source)> {
    let others = review.together.iter().map(|other| (&other.document_id, &other.source));
    [(&review.document_id, &review.source)].into_iter().chain(others)
}

fn checks(review: &Decision) -> impl Iterator<Item = String> {
    review.findings.iter().map(|finding| finding.check.to_string())
}

fn matches(query: &Fields, review: &Decision) -> bool {
    let (part, check) = (query.text("document").to_lowercase(), query.text("check"));
    let is_asked_for = |(document, source): (&DocumentId, &Source)| {
        document.as_str().to_lowercase().contains(&part) && ["", source.as_str()].contains(&query.text("source"))
    };
    members(review).any(is_asked_for) && (check.is_empty() || checks(review).any(|its| its == check))
}

pub fn show(page_context: &PageContext<'_>) -> Result<Page> {
    let (all, fields) = (api::Queue::call(&page_context.request, Nothing {}, Nothing {})?, &page_context.query);
    let chosen: Vec<&Decision> = all.iter().filter(|review| matches(fields, review)).collect();
    let (matching, (shown, paging)) = (chosen.len(), fields.page_of("queue", chosen)?);
    let sources = all.iter().flat_map(members).map(|(_, source)| source.to_string());
    // A filter stays in its list after its last document has been ruled on.
    let asked = |name| Some(fields.text(name).to_owned()).filter(|value| !value.is_empty());
    page(&Queue {
        frame: page_context.frame("queue", "Review"),
        fields,
        sources: sources.chain(asked("source")).collect(),
        checks: all.iter().flat_map(checks).chain(asked("check")).collect(),
        total: all.len(),
        matching,
        items: shown.into_iter().map(Item::of).collect(),
        paging,
    })
}
