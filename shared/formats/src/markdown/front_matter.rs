//! Reads the settings at the top of a Markdown file.

use factwarden_core::{pattern, text::Span};

#[derive(Default)]
pub struct FrontMatter {
    pub title: Option<Span>,
    /// The values that read as sentences, such as a description. The other values are settings.
    pub sentences: Vec<Span>,
    /// Where the body starts.
    pub end: usize,
}

impl FrontMatter {
    pub fn of(source: &str) -> Self {
        let fenced = pattern!(
            r"(?s)\A\s*(?:---[ \t]*\r?\n(.*?)\r?\n(?:---|\.\.\.)|\+\+\+[ \t]*\r?\n(.*?)\r?\n\+\+\+)[ \t]*(?:\r?\n|\z)"
        );
        let Some(groups) = fenced.captures(source) else { return Self::default() };
        let mut front = Self { end: groups[0].len(), ..Self::default() };
        let Some(matter) = groups.get(1).or(groups.get(2)) else { return front };
        for groups in
            pattern!(r#"(?mR)^(?:([\w-]+)[ \t]*[:=])?[ \t]*["']?(.+?)["']?[ \t]*$"#).captures_iter(matter.as_str())
        {
            let Some(value) = groups.get(2) else { continue };
            let span = Span::from(matter.start() + value.start()..matter.start() + value.end());
            if groups.get(1).is_some_and(|key| key.as_str().eq_ignore_ascii_case("title")) {
                front.title = Some(span);
            } else if value.as_str().split_whitespace().count() >= 5 && value.as_str().ends_with('.') {
                front.sentences.push(span);
            }
        }
        front
    }
}
