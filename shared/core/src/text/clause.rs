//! An English sentence as clauses that each stand alone, with their subject and the time or scope that they hold for.
//!
//! It knows no grammar beyond a few shapes. A sentence of another shape gives no clause, and is only compared whole.

use super::{Reading, Span};
use crate::pattern;

/// A pronoun is followed back over so many sentences.
const REACH: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Clause {
    /// Such as "In 2024", or "For contractors". It may be empty.
    pub scope: String,
    pub subject: String,
    /// From the verb on, with its values.
    pub predicate: String,
}

impl Clause {
    pub fn text(&self) -> String {
        let Self { scope, subject, predicate } = self;
        if scope.is_empty() { format!("{subject} {predicate}.") } else { format!("{scope}, {subject} {predicate}.") }
    }
}

fn opens_with_verb(text: &str) -> bool {
    pattern!(concat!(
        r"^(?:(?:also|now|first|later|still|only|originally|currently) )?",
        r"(?:(?:is|are|was|were|has|have|had|does|do|did|will|shall|can|cannot|may|must|began|became|built|cost|grew|held|led|left|",
        r"lost|made|paid|ran|rose|sold|took|won|wrote|\p{Ll}{2,}ed)\b",
        r"|\p{Ll}+[^su\s]s (?:an?|the|in|on|at|to|up|every|about|over|\p{Sc}?\d\S*|\p{Lu}\S*)(?: |$))"
    ))
    .is_match(text)
}

/// A few words, and the rest from the first verb on.
fn subject_and_predicate(text: &str) -> Option<(&str, &str)> {
    let cuts = text.match_indices(' ').take(8).filter_map(|(at, _)| Some((text.get(..at)?, text.get(at + 1..)?)));
    let fits = |subject: &str| {
        !subject.contains([',', ':', '(', '"'])
            && !pattern!(r"(?i)(?:^|\s)(?:the|an?|that|which|who|there|of)$").is_match(subject)
    };
    { cuts }.find(|(subject, rest)| fits(subject) && opens_with_verb(rest))
}

fn is_pronoun(subject: &str) -> bool {
    pattern!(r"(?i)^(?:it|he|she|they)$").is_match(subject)
}

/// `before` is what a pronoun would stand for.
fn split(text: &str, before: Option<&str>) -> Vec<Clause> {
    // What is supposed, or only reported, is not claimed.
    if pattern!(r"(?i)\b(?:if|unless|whether|would|could|might|said|says|claim\w*|believ\w+|thought|according)\b")
        .is_match(text)
    {
        return Vec::new();
    }
    let text = pattern!(r" ?(?:\([^()]*\)|\[[^\]]{1,20}\])").replace_all(text, "");
    let text = text.trim_end_matches(['.', '!', ' ']);
    let leading =
        pattern!(r"^((?:In|On|At|For|From|Since|Until|During|Under|After|Before|By|As of) (?:[^,]|, \d{4}\b)+), (.+)$")
            .captures(text);
    let (scope, mut rest) = leading.as_ref().map_or(("", text.to_owned()), |parts| (&parts[1], parts[2].to_owned()));
    let mut parts: Vec<(String, String)> = Vec::new();
    if let Some(aside) =
        pattern!(r"^([^,]+), (?:(which|who)|an?|the|also|formerly|known|called) ((?:[^,]|,\d|, \d{4}\b)+), (.+)$")
            .captures(&rest.clone())
        && subject_and_predicate(&aside[1]).is_none()
    {
        parts.extend(aside.get(2).map(|_| (aside[1].to_owned(), aside[3].to_owned())));
        rest = format!("{} {}", &aside[1], &aside[4]);
    }
    let Some((subject, mut predicate)) = subject_and_predicate(&rest) else { return Vec::new() };
    let mut subject = match (is_pronoun(subject), subject.strip_prefix("Its ").or(subject.strip_prefix("its "))) {
        (true, _) => before.map(str::to_owned),
        (_, Some(part)) => before.map(|whole| format!("{whole}'s {part}")),
        _ => Some(subject.to_owned()),
    };
    loop {
        let next = pattern!(r",? (?:and|but|while|whereas) |; ").find_iter(predicate).find_map(|joint| {
            let after = Span::from(joint.end()..predicate.len()).of(predicate);
            let own =
                subject_and_predicate(after).filter(|own| is_pronoun(own.0) || joint.as_str().starts_with([',', ';']));
            let (own, after) =
                if opens_with_verb(after) { (None, after) } else { own.map(|own| (Some(own.0), own.1))? };
            Some((joint.start(), own.filter(|own| !is_pronoun(own)), after))
        });
        let said = Span::from(0..next.map_or(predicate.len(), |next| next.0)).of(predicate);
        parts.extend(subject.clone().map(|subject| (subject, said.to_owned())));
        let Some((_, own, after)) = next else { break };
        (subject, predicate) = (own.map(str::to_owned).or(subject), after);
    }
    parts.into_iter().map(|(subject, predicate)| Clause { scope: scope.to_owned(), subject, predicate }).collect()
}

impl Reading {
    /// A pronoun stands for the subject of the sentence before or, where there is none, for the heading or title.
    pub fn clauses(&self, at: usize) -> Vec<Clause> {
        let mut sentences = self.around(at, REACH, 0).filter(|(_, passage)| passage.asserts()).peekable();
        let opens = sentences.peek().is_some_and(|(first, _)| *first == 0 || !self.passages[first - 1].asserts());
        let named = self.passages.get(at).and_then(|passage| passage.headings.last()).or(self.title.as_ref());
        let (mut before, mut clauses) = (named.filter(|_| opens).cloned(), Vec::new());
        for (number, passage) in sentences {
            let found = split(&passage.text, before.as_deref());
            before = found.first().map(|clause| clause.subject.clone());
            if number == at {
                clauses = found;
            }
        }
        clauses
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_clause_gets_its_subject_and_scope() {
        for (text, expected) in [
            (
                "The pier, which opened in 1932, has six berths and is lit by gas.",
                "The pier opened in 1932. The pier has six berths. The pier is lit by gas.",
            ),
            (
                "In 2024, it employed 40 people, and the cafe served soup and bread.",
                "In 2024, Halvoy employed 40 people. In 2024, the cafe served soup and bread.",
            ),
            (
                "Its deck is 300 m long; it carries 12 cranes.",
                "Halvoy's deck is 300 m long. Halvoy's deck carries 12 cranes.",
            ),
            ("If it rains, the pier is closed.", ""),
            ("Timetables and fares", ""),
        ] {
            assert_eq!(
                super::split(text, Some("Halvoy")).iter().map(super::Clause::text).collect::<Vec<_>>().join(" "),
                expected
            );
        }
        assert_eq!(super::split("It opened in 1932.", None), []);
    }
}
