//! Writes another markup language as Markdown, line by line, so that one parser reads them all.

use factwarden_core::text::{Regex, Span};

use crate::{rewritten::Rewritten, table::MAX_GROWTH};

pub struct Translation<'a> {
    pub source: &'a str,
    pub markdown: Rewritten,
    /// Matches inline markup. The group `text` is kept, `struck` is struck out, `raised` is raised, and `link` is the
    /// target of `text`. A group's name may end in a digit, because one pattern cannot use a name twice.
    pub inline: &'static Regex,
}

impl Translation<'_> {
    /// Writes a line of prose after some Markdown, such as a list's bullet.
    pub fn line(&mut self, prefix: &str, text: Span) {
        self.markdown.put(prefix, text.start);
        self.words(text);
        self.markdown.put("\n", text.end);
    }

    pub fn blank(&mut self, at: usize) {
        self.markdown.put("\n", at);
    }

    pub fn picture(&mut self, at: usize) {
        self.markdown.put("\n![](picture)\n\n", at);
    }

    pub fn heading(&mut self, level: usize, text: Span) {
        self.line(&format!("\n{} ", "#".repeat(level.clamp(1, 6))), text);
    }

    pub fn code(&mut self, lines: &[Span]) {
        let Some((first, last)) = lines.first().zip(lines.last()) else { return };
        self.markdown.put("\n~~~~~~~~code\n", first.start);
        self.markdown.copy(self.source, first.to(*last));
        self.markdown.put("\n~~~~~~~~\n\n", last.end);
    }

    /// Each cell is some pieces of text, and a merged one's come again in each of its rows. Without `has_header`, the table gets an empty one.
    pub fn table(&mut self, rows: &[Vec<Vec<Span>>], has_header: bool) {
        let Some(start) = rows.iter().flatten().flatten().next().map(|piece| piece.start) else { return };
        let width = rows.iter().map(Vec::len).max().unwrap_or_default();
        let rule = format!("{}|\n", "|-".repeat(width));
        self.markdown
            .put(&if has_header { "\n".to_owned() } else { format!("\n{}|\n{rule}", "| ".repeat(width)) }, start);
        let last = rows.iter().flatten().flatten().map(|piece| piece.end).max().unwrap_or(start);
        let (mut reached, mut room) = (start, MAX_GROWTH * (last - start));
        for (at, row) in rows.iter().enumerate() {
            let mut end =
                row.iter().flatten().find(|piece| piece.start >= reached).map_or(reached, |piece| piece.start);
            for column in 0..if at == 0 { width } else { row.len() } {
                self.markdown.put("| ", end);
                for piece in row.get(column).into_iter().flatten() {
                    if piece.start >= reached {
                        self.cell_words(*piece);
                        end = piece.end;
                    } else if let Some(left) = room.checked_sub(piece.end - piece.start) {
                        self.markdown.put(piece.of(self.source), end);
                        room = left;
                    }
                    self.markdown.put(" ", end);
                }
            }
            self.markdown.put(&format!("|\n{}", if at == 0 && has_header { &rule } else { "" }), end);
            reached = reached.max(end);
        }
        self.blank(start);
    }

    /// A bar would end the cell, so it is escaped.
    fn cell_words(&mut self, span: Span) {
        let mut start = span.start;
        for (at, piece) in span.of(self.source).split('|').enumerate() {
            self.markdown.put(if at > 0 { r"\|" } else { "" }, start);
            self.words((start..start + piece.len()).into());
            start += piece.len() + 1;
        }
    }

    fn words(&mut self, span: Span) {
        let (text, mut done) = (span.of(self.source), span.start);
        let named: Vec<&str> = self.inline.capture_names().flatten().collect();
        for markup in self.inline.captures_iter(text) {
            let at = |range: std::ops::Range<usize>| Span::from(span.start + range.start..span.start + range.end);
            let group = |kind: &str| {
                named
                    .iter()
                    .filter(|name| name.starts_with(kind))
                    .find_map(|name| markup.name(name))
                    .map(|it| at(it.range()))
            };
            let whole = markup.get(0).map_or(span, |whole| at(whole.range()));
            self.markdown.copy(self.source, (done..whole.start).into());
            let link = group("link").map(|link| format!("](<{}>)", link.of(self.source)));
            let (kept, before, after) = match (group("struck"), group("raised"), &link) {
                (Some(struck), ..) => (Some(struck), "<del>", "</del>"),
                (_, Some(raised), _) => (Some(raised), "<sup>", "</sup>"),
                (.., Some(link)) => (group("text").or(group("link")), "[", link.as_str()),
                _ => (group("text"), "", ""),
            };
            self.markdown.put(before, whole.start);
            kept.inspect(|kept| self.markdown.copy(self.source, *kept));
            self.markdown.put(after, whole.end);
            done = whole.end;
        }
        self.markdown.copy(self.source, (done..span.end).into());
    }
}

/// Returns the part of a span without the white space at its ends.
pub fn trimmed(source: &str, span: Span) -> Span {
    let start = span.end - span.of(source).trim_start().len();
    (start..start + span.of(source).trim().len()).into()
}

/// Returns the part of a line after its first `skipped` bytes.
pub fn rest(line: Span, skipped: usize) -> Span {
    ((line.start + skipped).min(line.end)..line.end).into()
}
