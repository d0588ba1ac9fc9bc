//! How much a sentence is worth protecting. Prices, limits, deadlines and permissions come first.

use factwarden_core::{
    pattern,
    text::{Passage, PassageKind},
    values::{Bound, Dimension, Value},
};
use factwarden_retrieval::{Hit, sentence};

/// A shorter sentence seldom names its subject, and a longer one states several facts.
const WORDS: std::ops::RangeInclusive<usize> = 5..=35;

/// Scores a sentence. Returns `None` if it states no fact worth protecting, or cannot be understood alone.
pub fn worth(passage: &Hit) -> Option<u8> {
    let leans_on_context = sentence(passage)?.leans_on_context();
    Some(of(passage.passage())).filter(|worth| *worth > 0 && !leans_on_context)
}

fn of(passage: &Passage) -> u8 {
    if !stands_alone(passage) {
        return 0;
    }
    let value = passage.statement().values().map(of_value).max().unwrap_or_default();
    let text = &passage.text;
    let is_a_rule = pattern!(concat!(
        r"(?i)\b(?:must|may not|may only|can only|cannot|can[’']t|(?:is|are) (?:not )?",
        r"(?:allowed|permitted|required|prohibited|forbidden|eligible|entitled)|должн\w+|нельзя|запрещ\w+|разреш\w+)\b"
    ))
    .is_match(text);
    let is_a_limit = value > 0
        && pattern!(r"(?i)\b(?:within|limit\w*|maximum|minimum|deadline|due|expires?|in advance|no later)\b")
            .is_match(text);
    value + 2 * u8::from(is_a_rule) + u8::from(is_a_limit)
}

fn of_value(value: &Value) -> u8 {
    match value {
        Value::Quantity(quantity) => match (quantity.dimension, quantity.bound) {
            // "One or more" and "at least two" far more often describe something than limit it.
            (Dimension::Count, Bound::Minimum) => 1,
            (Dimension::Money(_), _) | (_, Bound::Minimum | Bound::Maximum) => 4,
            (Dimension::Rank, _) => 0,
            (Dimension::Count | Dimension::Period, _) | (_, Bound::About) => 1,
            _ => 3,
        },
        Value::Time(_) => 2,
        Value::Date(_) => 1,
        Value::Exact(..) => 0,
    }
}

fn stands_alone(passage: &Passage) -> bool {
    let text = &passage.text;
    let is_whole = passage.kind == PassageKind::Row || passage.kind == PassageKind::Sentence && text.ends_with('.');
    let continues = pattern!(r"(?i)^\W*(?:and|but|or|so|also|then|however|otherwise|instead|if (?:so|not))\b");
    let points_elsewhere = pattern!(r"(?i)\b(?:here|above|below|the following|this|these|those|see|visit|refer to)\b");
    let is_an_example = pattern!(r"(?i)\b(?:for example|for instance|suppose|imagine|let[’']s say|might|maybe)\b");
    is_whole
        && WORDS.contains(&text.split(' ').count())
        && ![continues, points_elsewhere, is_an_example].iter().any(|pattern| pattern.is_match(text))
}

#[cfg(test)]
mod tests {
    use factwarden_retrieval::typed;

    fn worth(text: &str) -> u8 {
        super::of(&typed(None, &[text]).passages[0])
    }

    #[test]
    fn prices_limits_and_rules_come_before_other_facts() {
        let history = worth("The Halvoy pier opened in 1932.");
        assert!(history > 0);
        for text in [
            "A day ticket costs 12 euros.",
            "Each passenger may bring at most 3 bags.",
            "Refunds are paid within 14 days.",
            "Dogs are not allowed in the lounge.",
        ] {
            assert!(worth(text) > history, "{text}");
        }
        assert_eq!(worth("A booking has one or more passengers."), history);
    }

    #[test]
    fn what_cannot_stand_alone_is_worth_nothing() {
        for text in [
            "We hope that you enjoy the crossing.",
            "For example, a family pays 40 euros.",
            "Otherwise the fee is 5 euros.",
            "For refunds over 50 euros, see the terms of carriage.",
            "Tickets must be shown in the following places:",
        ] {
            assert_eq!(worth(text), 0, "{text}");
        }
    }
}
