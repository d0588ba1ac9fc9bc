//! The smallest pieces of a sentence. Anything with inner punctuation that must stay whole is one token.

use super::{Span, lexicon};
use crate::pattern;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Footnote,
    Link,
    Email,
    Account,
    Phone,
    /// Digits around separators: a date, a version or an address.
    Dotted,
    Clock,
    Number,
    Word,
    Mark,
}

/// The token kinds, in the order of the capture groups in the pattern below.
const KINDS: [Kind; 10] = [
    Kind::Footnote,
    Kind::Link,
    Kind::Email,
    Kind::Account,
    Kind::Phone,
    Kind::Dotted,
    Kind::Clock,
    Kind::Number,
    Kind::Word,
    Kind::Mark,
];

#[derive(Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// The text in lower case. A word is also normalised with [`lexicon::fold`].
    pub lower: String,
    pub span: Span,
}

pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let pattern = pattern!(
        r#"(?x)
          (\[\ ?(?:[0-9]{1,3}|[a-z]|citation\ needed|edit)\ ?\])
        | ((?:https?://|www\.)[^\s<>"]*[^\s<>".,;:!?)\]'])
        | ([A-Za-z0-9._+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+)
        | ([A-Z]{2}[0-9]{2}(?:\ ?[A-Z0-9]{4}){2,7}(?:\ ?[0-9]{1,3})?(?-u:\b))
        | (\+[0-9](?:[\ ().-]{0,2}[0-9]){7,14} | (?:1-)?(?:\([0-9]{3}\)\ ?|[0-9]{3}[.-])[0-9]{3}[.-][0-9]{4})
        | ([0-9]{4}-[0-9]{2}-[0-9]{2} | [0-9]{1,2}-[0-9]{1,2}-[0-9]{4} | [0-9]{1,4}/[0-9]{1,2}/[0-9]{1,4}
           | [0-9]+\.[0-9]{1,2}(?:\.[0-9]+)+ | [0-9]{1,3}(?:\.[0-9]{1,3}){3})
        | ([0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?)
        | ([0-9]{1,3}(?:[\ '][0-9]{3})+[.,][0-9]{2}(?-u:\b) | [0-9](?:[.,][0-9]+)?[eE][+-][0-9]{1,2} | 10⁻?[⁰¹²³⁴-⁹]+
           | [0-9]{1,3}(?:[\ ']000|\ [0-9]{3}\ [0-9]{3})+(?-u:\b) | [0-9]+(?:[.,][0-9]+)*[½¼¾]? | [½¼¾])
        | ([ap]\.m\.?
           # In scripts that are written without spaces, each letter is a word.
           | [\p{L}&&[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]\p{M}*
           | \p{L}[[\p{L}\p{M}0-9²³]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]*(?:['’]\p{L}+)?)
        | (\S)"#
    );
    let token = |groups: regex::Captures<'_>| {
        let (kind, found) = KINDS.iter().zip(groups.iter().skip(1)).find_map(|(kind, found)| Some((*kind, found?)))?;
        let span = Span::from(found.range());
        let text = span.of(text);
        let lower = if kind == Kind::Word { lexicon::fold(text) } else { text.to_lowercase() };
        (kind != Kind::Footnote).then_some(Token { kind, text, lower, span })
    };
    pattern.captures_iter(text).filter_map(token).collect()
}
