//! The fields of a query or a form, and the paging of long lists.

use std::{fmt::Display, str::FromStr};

use factwarden_core::{Code, Result, error::Context};

use crate::page::link;

/// The names and values in a query string or a form.
pub struct Fields(Vec<(String, String)>);

impl Fields {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        serde_html_form::from_bytes(bytes).map(Self).context(Code::InvalidRequest, "the form")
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

    /// One page of a long list, and the links to the pages before and after it.
    pub fn page_of<T>(&self, path: &str, all: Vec<T>) -> Result<(Vec<T>, Paging)> {
        const SIZE: usize = 50;
        let from: usize = self.parsed("from")?.unwrap_or_default();
        let at = |from: usize| {
            let (from, kept) = (from.to_string(), self.0.iter().filter(|(name, _)| name != "from"));
            link(
                path,
                &kept
                    .map(|(name, value)| (name.as_str(), value.as_str()))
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
