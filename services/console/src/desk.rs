//! What every page has at hand: who is asking, what they sent, and the frame around the answer.

use std::{fmt::Display, str::FromStr, sync::Arc};

use askama::Template;
use factwarden_answer::Knowledge;
use factwarden_core::{Code, Error, Result, caller::Permission, error::Context};
use factwarden_http::site::{PREFIX, Page};
use jiff::Timestamp;

use crate::session::Session;

/// Of a query or a form.
pub struct Fields(Vec<(String, String)>);

impl Fields {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        serde_html_form::from_bytes(bytes).map(Self).context(Code::InvalidRequest, "the form")
    }

    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |field| field.0 == name).map(|field| field.1.trim())
    }

    pub fn text(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    pub fn holds(&self, name: &str, value: impl AsRef<str>) -> bool {
        self.text(name) == value.as_ref()
    }

    /// None if it is empty.
    pub fn parsed<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        Some(self.text(name))
            .filter(|text| !text.is_empty())
            .map(str::parse)
            .transpose()
            .context(Code::InvalidRequest, name)
    }

    /// One page of a long list, and the links to the pages before and after it.
    pub fn page_of<T>(&self, path: &str, all: Vec<T>) -> Result<(Vec<T>, Paging)> {
        const SIZE: usize = 50;
        let from: usize = self.parsed("from")?.unwrap_or_default();
        let at = |from: usize| {
            let (from, kept) = (from.to_string(), self.0.iter().filter(|field| field.0 != "from"));
            link(
                path,
                &kept
                    .map(|field| (field.0.as_str(), field.1.as_str()))
                    .chain([("from", from.as_str())])
                    .collect::<Vec<_>>(),
            )
        };
        let paging = Paging {
            earlier: from.checked_sub(SIZE).map(at),
            later: (all.len().saturating_sub(from) > SIZE).then(|| at(from + SIZE)),
        };
        Ok((all.into_iter().skip(from).take(SIZE).collect(), paging))
    }
}

pub struct Paging {
    pub earlier: Option<String>,
    pub later: Option<String>,
}

pub struct Desk<'a> {
    pub knowledge: Knowledge<'a>,
    pub session: Arc<Session>,
    pub fields: Fields,
}

#[derive(Default)]
pub struct Frame {
    pub title: String,
    /// The path of the menu's entry that it belongs to.
    pub section: &'static str,
    pub user: Option<String>,
    pub admin: bool,
    pub token: String,
    pub messages: Vec<(bool, String)>,
}

impl Frame {
    pub fn signed_out(title: &str) -> Self {
        Self { title: title.to_owned(), ..Self::default() }
    }

    pub fn menu(&self) -> [(&str, &str); 7] {
        [
            ("", "Overview"),
            ("queue", "Review"),
            ("decisions", "Decisions"),
            ("actions", "Actions"),
            ("golden", "Golden set"),
            ("sources", "Sources"),
            ("try", "Try it"),
        ]
    }
}

impl Desk<'_> {
    pub fn frame(&self, section: &'static str, title: impl ToString) -> Frame {
        let caller = &self.knowledge.caller;
        Frame {
            title: title.to_string(),
            section,
            user: Some(format!("{} · {}", caller.name, caller.tenant)),
            admin: caller.role.may(Permission::Administer),
            token: self.session.token.clone(),
            messages: self.session.take_messages(),
        }
    }
}

pub fn link(path: &str, query: &[(&str, &str)]) -> String {
    format!("{PREFIX}/{path}?{}", serde_html_form::to_string(query).unwrap_or_default())
        .trim_end_matches('?')
        .to_owned()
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

pub fn failure(desk: Option<&Desk<'_>>, error: &Error) -> Page {
    let title = "That did not work";
    let shown = page(&Failure {
        frame: desk.map_or_else(|| Frame::signed_out(title), |desk| desk.frame("none", title)),
        cause: &error.message,
    });
    Page { status: error.code.status(), ..shown.unwrap_or_else(|_| redirect(PREFIX)) }
}
