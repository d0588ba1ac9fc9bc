//! A sentence as a sequence of terms: words, names, negations and typed values.

use std::ops::Range;

use super::{
    Span, lexicon,
    tokens::{Kind, Token, tokens},
};
use crate::values::{self, Relation, Value};

#[derive(Debug, Clone, PartialEq)]
pub enum Role {
    /// An article, preposition, pronoun or the like.
    Function,
    Negation,
    Word,
    /// A word of an entity's name.
    Name,
    Value(Value),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Term {
    pub span: Span,
    /// A normalised form that is the same for all spellings and inflections of one word or value.
    pub key: String,
    pub role: Role,
    /// Whether the term is capitalised. At the start of a sentence, that does not make it a name.
    pub capital: bool,
    /// Terms with no comma, bracket or dash between them share this number.
    pub phrase: usize,
}

impl Term {
    pub fn is_content(&self) -> bool {
        !matches!(self.role, Role::Function | Role::Negation)
    }

    pub fn is_name(&self) -> bool {
        self.role == Role::Name
    }

    pub fn value(&self) -> Option<&Value> {
        match &self.role {
            Role::Value(value) => Some(value),
            _ => None,
        }
    }

    /// Whether this term says nothing that `known` does not.
    pub fn agrees_with(&self, known: &Self) -> bool {
        match (self.value(), known.value()) {
            (Some(value), Some(known)) => value.against(known) == Relation::Agrees,
            _ => self.key == known.key,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Statement {
    pub terms: Vec<Term>,
}

impl Statement {
    pub fn of(text: &str) -> Self {
        let tokens = tokens(text);
        let mut terms: Vec<Term> = Vec::new();
        let (mut at, mut phrase) = (0, 0);
        while let Some(token) = tokens.get(at) {
            if let Some((value, length)) = values::read(&tokens, at) {
                let span = token.span.to(tokens[at + length - 1].span);
                terms.push(Term { span, key: value.key(), role: Role::Value(value), capital: false, phrase });
                at += length;
                continue;
            }
            match token.kind {
                Kind::Mark => phrase += usize::from(",;:()[]—|".contains(token.text)),
                _ => terms.push(word(&tokens, at, terms.is_empty(), phrase)),
            }
            at += 1;
        }
        Self { terms }
    }

    pub fn content(&self) -> impl Iterator<Item = &Term> {
        self.terms.iter().filter(|term| term.is_content())
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.terms.iter().filter_map(Term::value)
    }

    pub fn mentions(&self, term: &Term) -> bool {
        self.terms.iter().any(|known| term.agrees_with(known))
    }

    /// Whether the two share at least 80% of their content terms, in which case one counts as a copy of the other.
    pub fn is_worded_like(&self, other: &Self) -> bool {
        let [ours, theirs] =
            [self, other].map(|it| it.content().map(|term| &term.key).collect::<std::collections::HashSet<_>>());
        5 * ours.intersection(&theirs).count() >= 4 * ours.union(&theirs).count()
    }

    pub fn negations(&self) -> usize {
        self.terms.iter().filter(|term| term.role == Role::Negation).count()
    }

    /// Returns the span of the text that a range of terms covers.
    pub fn span(&self, terms: &Range<usize>) -> Span {
        match self.terms.get(terms.clone()) {
            Some([first, .., last]) => first.span.to(last.span),
            Some([only]) => only.span,
            _ => Span::default(),
        }
    }

    /// The named entities: runs of name words, with the "of" or "of the" that may join them.
    pub fn entities(&self) -> Vec<Range<usize>> {
        let mut entities: Vec<Range<usize>> = Vec::new();
        for (at, term) in self.terms.iter().enumerate().filter(|(_, term)| term.is_name()) {
            let joins = |last: &Range<usize>| {
                let between = &self.terms[last.end..at];
                self.terms[last.end - 1].phrase == term.phrase
                    && between.first().is_none_or(|first| first.key != "the")
                    && between.iter().all(|term| ["of", "the", "de", "van", "von"].contains(&term.key.as_str()))
            };
            match entities.last_mut() {
                Some(last) if joins(last) => last.end = at + 1,
                _ => entities.push(at..at + 1),
            }
        }
        entities
    }
}

fn word(tokens: &[Token<'_>], at: usize, first: bool, phrase: usize) -> Term {
    let token = &tokens[at];
    let starts_big = |token: &Token<'_>| token.text.starts_with(char::is_uppercase);
    let capital = starts_big(token);
    let inner_capital = token.text.chars().skip(1).any(char::is_uppercase);
    let next = tokens.get(at + 1);
    let numbered = token.lower == "no" && next.is_some_and(|next| next.text == "." || next.kind == Kind::Number);
    let only = token.lower == "not" && next.is_some_and(|next| next.lower == "only");
    let bare = token.lower.split('\'').next().unwrap_or_default();
    let (role, key) = if numbered || only {
        (Role::Function, token.lower.clone())
    } else if lexicon::is_negation(&token.lower) && (first || !capital || inner_capital) {
        (Role::Negation, "not".to_owned())
    } else if lexicon::is_function_word(bare)
        && !(inner_capital && bare.len() <= 3 && ["us", "it", "who"].contains(&bare))
    {
        (Role::Function, bare.to_owned())
    } else {
        let opens = first || at > 0 && matches!(tokens[at - 1].text, ":" | ".");
        let named = inner_capital || capital && (!opens || next.is_some_and(starts_big));
        let possessive = token.lower.strip_suffix("'s").unwrap_or(&token.lower);
        (if named { Role::Name } else { Role::Word }, lexicon::stem(possessive))
    };
    Term { span: token.span, key, role, capital, phrase }
}
