//! Text that is struck out. It is not what a document says, though a plain-text loader serves it with the rest.

use super::{Span, Statement};

/// Struck words that directly follow each other, where they stood in their block.
#[derive(Debug)]
pub(super) struct StruckWords {
    /// The offset in the block's remaining text.
    pub at: usize,
    pub text: String,
    pub span: Span,
}

/// What a sentence said before some or all of it was struck out.
#[derive(Debug)]
pub struct Struck {
    /// Where the struck words are.
    pub span: Span,
    pub wording: String,
}

impl StruckWords {
    /// `sentences` are the spans of the sentences in `remaining`, which is the block's text without the struck words.
    pub fn in_sentence(&self, remaining: &str, sentences: &[Span]) -> Struck {
        let text = self.text.split_whitespace().collect::<Vec<_>>().join(" ");
        let around = sentences
            .get(sentences.partition_point(|it| it.end <= self.at))
            .filter(|_| !text.ends_with(['.', '!', '?']));
        let wording = around.map_or(text.clone(), |sentence| {
            let (before, after) = (Span::from(sentence.start..self.at), Span::from(self.at..sentence.end));
            // A value that follows a struck one has taken its place.
            let (after, has_value) = (after.of(remaining), Statement::of(&text).values().next().is_some());
            let replacement =
                crate::pattern!(r"^\s*\p{Sc}?[0-9](?:[0-9.,]*[0-9])?%?").find(after).filter(|_| has_value);
            let after = Span::from(replacement.map_or(0, |it| it.end())..after.len()).of(after);
            format!("{}{text} {}", before.of(remaining), after.trim_start())
        });
        Struck { span: self.span, wording }
    }
}
