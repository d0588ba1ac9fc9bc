//! The other names that a document gives to things: acronyms, and what it says that they are also called.

use super::{Span, lexicon};
use crate::pattern;

/// At most this many aliases are kept for one document.
const MAX_ALIASES: usize = 500;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Alias {
    pub name: String,
    pub other: String,
}

/// Returns the last words of `before` if their initials spell the acronym, which may skip function words.
fn spelled_out(before: &str, acronym: &str) -> Option<String> {
    let (mut letters, mut start): (Vec<char>, _) =
        (acronym.to_lowercase().chars().filter(|c| c.is_alphabetic()).collect(), 0);
    let words: Vec<_> = pattern!(r"[\w'’]+").find_iter(before).collect();
    for word in words.iter().rev() {
        let lower = word.as_str().to_lowercase();
        match letters.last() {
            None => break,
            Some(letter)
                if lower.starts_with(*letter) && !(letters.len() == 1 && lexicon::is_function_word(&lower)) =>
            {
                letters.pop();
                start = word.start();
            }
            Some(_) if lexicon::is_function_word(&lower) => {}
            Some(_) => return None,
        }
    }
    letters.is_empty().then(|| Span::from(start..before.len()).of(before).trim().to_owned())
}

fn of_sentence(text: &str) -> Vec<Alias> {
    let alias =
        |name: &str, other: &str| Alias { name: name.trim_start_matches("The ").to_owned(), other: other.to_owned() };
    let behind = pattern!(r#"([^(),;:]+) \((?:the |or )?["“]?(\p{Lu}[\p{Lu}&]{1,7})["”]?\)"#).captures_iter(text);
    let in_front =
        pattern!(r"\b(\p{Lu}[\p{Lu}&]{1,7}) (?:\(([^()]+)\)|(?:stands for|is short for) (?:the )?([^,.;]+))")
            .captures_iter(text);
    let in_front = in_front
        .filter_map(|found| Some(alias(&spelled_out(found.get(2).or(found.get(3))?.as_str(), &found[1])?, &found[1])));
    let called = pattern!(concat!(
        r"(\p{Lu}[\w'’-]*(?: (?:of (?:the )?)?\p{Lu}[\w'’-]*)*)(?:,| \(| is) ?",
        r"(?:(?:also|commonly|better|formerly|now) (?:known as|called)|a\.?k\.?a\.?|hereinafter|hereafter|trading as) ",
        r#"(?:the )?["“]?(\p{Lu}[\w'’-]*(?: (?:of (?:the )?)?\p{Lu}[\w'’-]*)*)"#
    ));
    let behind = behind.filter_map(|found| Some(alias(&spelled_out(&found[1], &found[2])?, &found[2])));
    behind.chain(in_front).chain(called.captures_iter(text).map(|found| alias(&found[1], &found[2]))).collect()
}

pub(super) fn of<'a>(sentences: impl Iterator<Item = &'a str>) -> Vec<Alias> {
    let mut aliases: Vec<Alias> = Vec::new();
    for alias in sentences.flat_map(of_sentence) {
        // Skip a pair in which one name contains the other, as in "Bank, also known as Bank of Norvik".
        let apart = !alias.name.contains(&alias.other) && !alias.other.contains(&alias.name);
        if apart && aliases.len() < MAX_ALIASES && !aliases.contains(&alias) {
            aliases.push(alias);
        }
    }
    aliases
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_acronym_must_spell_its_name() {
        for (text, expected) in [
            ("Ask the Norvik Harbour Authority (NHA) first.", Some(("Norvik Harbour Authority", "NHA"))),
            ("We follow the Office of Port Safety (OPS).", Some(("Office of Port Safety", "OPS"))),
            ("Staff earn paid time off (PTO).", Some(("paid time off", "PTO"))),
            ("SLA stands for service level agreement.", Some(("service level agreement", "SLA"))),
            ("The Northsound Terminal, also known as Pier Nine, is old.", Some(("Northsound Terminal", "Pier Nine"))),
            ("Им управляет Морская портовая служба (МПС).", Some(("Морская портовая служба", "МПС"))),
            ("It closes at noon in Norvik (UTC).", None),
        ] {
            let found = super::of_sentence(text);
            assert_eq!(found.first().map(|it| (it.name.as_str(), it.other.as_str())), expected, "{text}");
        }
    }
}
