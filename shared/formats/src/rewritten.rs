//! A text that is made from a source, and remembers where each of its bytes came from.

use factwarden_core::text::{Block, Span};

#[derive(Default)]
pub struct Rewritten {
    pub text: String,
    /// For each byte, the source bytes that it stands for.
    origins: Vec<(u32, u32)>,
}

impl Rewritten {
    pub fn copy(&mut self, source: &str, span: Span) {
        self.text += span.of(source);
        self.origins.extend((span.start as u32..).take(span.of(source).len()).map(|at| (at, at + 1)));
    }

    /// Appends markup that the source does not have, at the offset `at` of the source.
    pub fn put(&mut self, text: &str, at: usize) {
        self.text += text;
        self.origins.resize(self.text.len(), (at as u32, at as u32));
    }

    /// Makes the blocks that were read from this text point into the source.
    pub fn restore(&self, blocks: &mut [Block]) {
        let origin = |at: usize| self.origins.get(at).or(self.origins.last()).copied().unwrap_or_default();
        let moved = |span: Span| {
            let ((start, _), (_, end)) = (origin(span.start), origin(span.end.saturating_sub(1)));
            Span::from(start as usize..if span.end > span.start { end.max(start) } else { start } as usize)
        };
        blocks.iter_mut().for_each(|block| block.remap(moved));
    }
}

/// Returns the span of each line, without its line break.
pub fn lines(source: &str, within: Span) -> impl Iterator<Item = Span> {
    within.of(source).split_inclusive('\n').scan(within.start, |start, line| {
        let span = Span::from(*start..*start + line.trim_end_matches(['\r', '\n']).len());
        *start += line.len();
        Some(span)
    })
}

pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}
