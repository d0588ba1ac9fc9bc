//! Turns a question and its answer into one statement for an NLI model to judge. It need not be good English.

use factwarden_core::{pattern, pinned::Pinned};

use crate::{
    Hit,
    polar::{is_polar, polar_clause},
};

/// A question, and the passages that its answer is to be read from.
pub struct QuestionWithHits<'a> {
    pub question: &'a str,
    pub hits: &'a [Hit],
}

/// The text whose vector retrieves a golden question's passages.
pub fn searched_for(question: &str) -> String {
    Pinned::of(question).map_or_else(|| question.to_owned(), |pinned| pinned.in_context())
}

pub fn statement(question: &str, answer: &str) -> String {
    let question = question.trim_end_matches(['?', '.', '!', ' ']);
    let answer = answer.trim_end_matches(['.', ',', '!', ' ']);
    if is_polar(question) {
        let claim = affirmed(polar_clause(question).as_deref().unwrap_or(question).trim_end_matches('?'));
        return if answer.eq_ignore_ascii_case("no") { format!("It is not true that {claim}") } else { claim };
    }
    let words =
        pattern!(r"(?i)\b(?:how (?:many|much|long|old|far|often|\w+)|what|which|whom|whose|who|when|where|why|how)\b");
    // A question word at the start is the one that asks ("In which year ...").
    // Otherwise it is the last one ("The man who ... was born where").
    let asking = words.find(question).filter(|first| first.start() < 8).or_else(|| words.find_iter(question).last());
    let Some(asking) = asking else { return format!("{question}: {answer}.") };
    let (before, after) =
        (question.get(..asking.start()).unwrap_or_default(), question.get(asking.end()..).unwrap_or_default());
    let word = asking.as_str().to_lowercase();
    let adverb = matches!(word.as_str(), "when" | "where" | "why" | "how");
    let phrase = match word.as_str() {
        "when" | "where"
            if !pattern!(r"(?i)^(?:in|on|at|from|during|after|before|since|between) ").is_match(answer) =>
        {
            format!("in {answer}")
        }
        "why" => format!("because of {answer}"),
        _ => answer.to_owned(),
    };
    let inverted =
        pattern!(r"(?i)^((?: [\w'-]+){0,4}?) (do|does|did|is|are|was|were|has|have|had|can|will|must|should) (.+)$")
            .captures(after);
    let counted = |noun: &str| if word.starts_with("how") { noun.to_owned() } else { String::new() };
    match inverted.filter(|_| asking.start() < 8) {
        Some(parts) if parts[2].to_lowercase().starts_with('d') => {
            format!("{} {}{phrase}{}.", &parts[3], before.to_lowercase(), counted(&parts[1]))
        }
        Some(parts) if adverb || !before.is_empty() => {
            format!("{} {} {}{phrase}{}.", &parts[3], &parts[2], before.to_lowercase(), counted(&parts[1]))
        }
        Some(parts) => format!("{phrase}{} {} {}.", counted(&parts[1]), &parts[2], &parts[3]),
        None => format!("{before}{phrase}{after}."),
    }
}

/// Turns a yes-or-no question into a statement: "Are A and B both x" becomes "A and B are both x". The opening verb is
/// dropped if it is a form of "do", or if no subject is recognised.
fn affirmed(question: &str) -> String {
    let (verb, rest) = question.split_once(' ').unwrap_or_default();
    let verb = if verb.to_lowercase().starts_with('d') { String::new() } else { format!("{} ", verb.to_lowercase()) };
    let subject = pattern!(r"^(.+? )(both .*)$")
        .captures(rest)
        .or_else(|| pattern!(r"^((?:(?:[Tt]he|and|of|[A-Z0-9]\S*) )+)(.*)$").captures(rest));
    subject.map_or_else(|| format!("{rest}."), |parts| format!("{}{verb}{}.", &parts[1], &parts[2]))
}

#[cfg(test)]
mod tests {
    use super::statement;

    #[test]
    fn the_answer_takes_the_place_of_the_question_word() {
        for (question, answer, expected) in [
            ("Who built the pier?", "Ada Holm.", "Ada Holm built the pier."),
            ("When did the pier open?", "1932", "the pier open in 1932."),
            ("In which year did the pier open?", "1932", "the pier open in 1932."),
            ("How many berths does the pier have?", "six", "the pier have six berths."),
            ("what is the longest pier", "Pier 4", "Pier 4 is the longest pier."),
            ("The pier that burned was rebuilt by whom?", "the city", "The pier that burned was rebuilt by the city."),
            ("Are Pier 4 and Pier 5 both closed?", "yes", "Pier 4 and Pier 5 are both closed."),
            ("Сколько причалов?", "шесть", "Сколько причалов: шесть."),
        ] {
            assert_eq!(statement(question, answer), expected);
        }
    }
}
