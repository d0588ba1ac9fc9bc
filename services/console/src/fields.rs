//! The fields of a query or a form, and the paging of long lists.

use std::{fmt::Display, str::FromStr};

use factwarden_core::{Code, Result, error::Context};

use crate::page::link;

const PAGE_SIZE: usize = 50;
/// These fields say what one page shows, and are not carried on to the next.
const PASSING: [&str; 3] = ["all", "before", "after"];

/// The names and values in a query string or a form.
#[derive(Clone)]
pub struct Fields(Vec<(String, String)>);

impl Fields {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        serde_html_form::from_bytes(bytes).map(Self).context(Code::InvalidRequest, "the form")
    }

    pub fn pairs(&self) -> &[(String, String)] {
        &self.0
    }

    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(field, _)| field == name).map(|(_, value)| value.trim())
    }

    pub fn text(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    pub fn holds(&self, name: &str, value: impl AsRef<str>) -> bool {
        self.text(name) == value.as_ref()
    }

    /// Parses a field. Returns `None` if it is missing or empty.
    pub fn parsed<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        Some(self.text(name))
            .filter(|text| !text.is_empty())
            .map(str::parse)
            .transpose()
            .map_err(|error| Code::InvalidRequest.error(format!("{name}: {error}")))
    }

    /// Returns a link to `path` that keeps these fields, with `changes` in place of those of the same name.
    pub fn link(&self, path: &str, changes: &[(&str, &str)]) -> String {
        let is_kept = |name: &str| !PASSING.contains(&name) && changes.iter().all(|(changed, _)| *changed != name);
        let kept = self.0.iter().filter(|(name, _)| is_kept(name)).map(|(name, value)| (name.as_str(), value.as_str()));
        link(path, &kept.chain(changes.iter().copied()).filter(|(_, value)| !value.is_empty()).collect::<Vec<_>>())
    }

    /// One page of a long list, and the links to the pages before and after it. Past the list's end it is the last page.
    pub fn page_of<T>(&self, path: &str, all: Vec<T>) -> Result<(Vec<T>, Paging)> {
        let last_page = all.len().saturating_sub(1) / PAGE_SIZE * PAGE_SIZE;
        let from = self.parsed("from")?.filter(|from| *from < all.len()).unwrap_or(if self.holds("from", "") {
            0
        } else {
            last_page
        });
        let at = |from: usize| self.link(path, &[("from", &from.to_string())]);
        let paging = Paging {
            earlier: (from > 0).then(|| at(from.saturating_sub(PAGE_SIZE))),
            later: (all.len() - from > PAGE_SIZE).then(|| at(from + PAGE_SIZE)),
        };
        Ok((all.into_iter().skip(from).take(PAGE_SIZE).collect(), paging))
    }
}

pub struct Paging {
    pub earlier: Option<String>,
    pub later: Option<String>,
}
