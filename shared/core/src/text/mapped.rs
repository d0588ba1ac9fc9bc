//! Normalised text that remembers where each character came from.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A range of UTF-8 bytes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    /// Returns the part of `text` that the span covers, or an empty string if the span is not valid for it.
    pub fn of(self, text: &str) -> &str {
        text.get(self.start..self.end).unwrap_or_default()
    }

    pub fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }

    pub fn contains(self, inner: Self) -> bool {
        self.start <= inner.start && inner.end <= self.end
    }

    /// Returns `text` with this span replaced by `new`.
    pub fn replace(self, text: &str, new: &str) -> String {
        [Self::from(0..self.start).of(text), new, Self::from(self.end..text.len()).of(text)].concat()
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start, end: range.end }
    }
}

/// Text with runs of white space collapsed, invisible characters dropped and full-width forms narrowed.
#[derive(Debug, Default)]
pub struct Mapped {
    text: String,
    /// For each byte of `text`, the source bytes of its character. Documents are far below 4 GiB.
    origins: Vec<(u32, u32)>,
}

impl Mapped {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Appends text that occurs verbatim at offset `start` in the source.
    pub fn copy(&mut self, text: &str, start: usize) {
        for (at, c) in text.char_indices() {
            self.push(c, (start + at..start + at + c.len_utf8()).into());
        }
    }

    /// Appends text that is not verbatim in the source, such as a decoded entity or a table's header.
    pub fn stand_in(&mut self, text: &str, origin: Span) {
        text.chars().for_each(|c| self.push(c, origin));
    }

    /// Changes every source span, for when the source was itself made from another text, or becomes part of one.
    pub fn remap(&mut self, moved: impl Fn(Span) -> Span) {
        for (start, end) in &mut self.origins {
            let span = moved((*start as usize..*end as usize).into());
            (*start, *end) = (span.start as u32, span.end as u32);
        }
    }

    /// Makes a quote that has the text from offset `from` on cover all of `source`, such as a link with its markup.
    pub fn widen(&mut self, from: usize, source: Span) {
        if let Some(origins) = self.origins.get_mut(from..) {
            origins.first_mut().into_iter().for_each(|(start, _)| *start = source.start as u32);
            origins.last_mut().into_iter().for_each(|(_, end)| *end = source.end as u32);
        }
    }

    /// Removes the colon after a label, along with white space.
    pub fn trim_label(&mut self) {
        self.text.truncate(self.text.trim_end_matches([' ', ':']).len());
        self.origins.truncate(self.text.len());
    }

    pub fn trim_end(&mut self) {
        self.text.truncate(self.text.trim_end().len());
        self.origins.truncate(self.text.len());
    }

    fn push(&mut self, c: char, origin: Span) {
        let c = match c {
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' => return,
            '\u{34f}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{e0000}'..='\u{e01ef}' => return,
            '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(c) - 0xfee0).unwrap_or(c),
            c if c.is_whitespace() || c.is_control() => ' ',
            c => c,
        };
        if c != ' ' || !(self.text.is_empty() || self.text.ends_with(' ')) {
            self.text.push(c);
            self.origins.resize(self.text.len(), (origin.start as u32, origin.end as u32));
        }
    }

    /// Maps a span of the normalised text back to the source.
    pub fn origin(&self, span: Span) -> Span {
        let origins = self.origins.get(span.start..span.end).unwrap_or_default();
        let start = origins.iter().map(|(start, _)| *start).min().unwrap_or_default();
        let end = origins.iter().map(|(_, end)| *end).max().unwrap_or_default();
        (start as usize..end as usize).into()
    }
}
