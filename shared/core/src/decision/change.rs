//! A fact that an update adds, changes or removes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Excerpt;

/// A change as it is recorded. An added fact has no `before`, and a removed one no `after`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ChangeSignal {
    pub before: Option<Excerpt>,
    pub after: Option<Excerpt>,
    pub line: Option<usize>,
    pub place: Option<Excerpt>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Changed,
    Removed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FactChange {
    pub kind: ChangeKind,
    pub before: Option<String>,
    pub after: Option<String>,
    /// The line in the new version or, for a removed fact, in the old one. HTML, sheets and binary files have none.
    pub line: Option<usize>,
    /// Its page, row or section.
    pub place: Option<String>,
}

impl FactChange {
    pub(super) fn of(signal: &ChangeSignal) -> Self {
        let text = |excerpt: &Option<Excerpt>| excerpt.as_ref().map(|it| it.text().to_owned());
        let kind = match (&signal.before, &signal.after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Removed,
            _ => ChangeKind::Changed,
        };
        let (before, after) = (text(&signal.before), text(&signal.after));
        Self { kind, before, after, line: signal.line, place: text(&signal.place) }
    }
}

impl std::fmt::Display for FactChange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let texts: Vec<&str> = [&self.before, &self.after].into_iter().flatten().map(String::as_str).collect();
        write!(f, "{}", texts.join(" → "))
    }
}
