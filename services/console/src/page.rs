//! Makes pages, links and redirects, and the frame that every page has.

use askama::Template;
use factwarden_core::{Code, Error, Result, error::Context};
use factwarden_http::site::{PREFIX, Page, PageRequest};
use jiff::Timestamp;

use crate::{filters, notes::Notes};

pub const FAILURE_TITLE: &str = "That did not work";

#[derive(Default)]
pub struct Frame {
    pub title: String,
    /// The path of the menu entry that the page belongs to.
    pub section: &'static str,
    pub user: Option<String>,
    pub admin: bool,
    pub token: String,
    pub notes: Notes,
}

impl Frame {
    pub fn signed_out(title: &str) -> Self {
        Self { title: title.to_owned(), ..Self::default() }
    }

    pub fn menu(&self) -> [(&str, &str); 8] {
        [
            ("", "Overview"),
            ("queue", "Review"),
            ("conflicts", "Conflicts"),
            ("decisions", "Decisions"),
            ("actions", "Actions"),
            ("golden", "Golden set"),
            ("sources", "Sources"),
            ("try", "Try it"),
        ]
    }
}

pub fn link(path: &str, query: &[(&str, &str)]) -> String {
    format!("{PREFIX}/{path}?{}", serde_html_form::to_string(query).unwrap_or_default())
        .trim_end_matches('?')
        .to_owned()
}

/// Returns the path and the query that a request was sent to.
pub fn address(request: &PageRequest<'_>) -> String {
    format!("{}?{}", request.path, request.query).trim_end_matches('?').to_owned()
}

pub fn time(at: &Timestamp) -> String {
    at.strftime("%-d %b %Y, %H:%M UTC").to_string()
}

pub fn page(template: &impl Template) -> Result<Page> {
    let body = template.render().context(Code::Internal, "writing the page")?;
    Ok(Page { status: 200, headers: vec![("Content-Type", "text/html; charset=utf-8".to_owned())], body })
}

pub fn redirect(to: &str) -> Page {
    Page { status: 303, headers: vec![("Location", to.to_owned())], body: String::new() }
}

#[derive(Template)]
#[template(path = "failure.html")]
struct Failure<'a> {
    frame: Frame,
    cause: &'a str,
}

pub fn failure(frame: Frame, error: &Error) -> Page {
    let shown = page(&Failure { frame, cause: &error.message });
    Page { status: error.code.status(), ..shown.unwrap_or_else(|_| redirect(PREFIX)) }
}
