//! Recognises the English questions that ask for a yes or a no.

use factwarden_core::{pattern, pinned::Pinned};

use crate::fact::Parts;

/// Whether the question is answered with a yes or a no, rather than with a span of text.
pub fn is_polar(question: &str) -> bool {
    polar_clause(question).is_some() || Pinned::of(question).is_some()
}

/// Returns the clause that asks for a yes or a no, without the sentences and clauses before it that set the scene.
pub(crate) fn polar_clause(question: &str) -> Option<String> {
    let sentence = Parts::of(question).asking;
    let opens_with_a_verb = pattern!(
        r"(?i)(?:^|[,;:] +| [-–—] )(?:(?:and|but|so) )?((?:am|is|are|was|were|do|does|did|can|could|has|have|had|will|would|shall|should|must|may|might|\w+n['’]t) .*)"
    );
    let found = opens_with_a_verb.captures(&sentence)?.get(1)?;
    let (before, clause) = (sentence.get(..found.start())?, found.as_str());
    (!asks_for_more(clause) && (before.is_empty() || sets_the_scene(before, clause))).then(|| clause.to_owned())
}

/// Whether a clause offers a choice, or has another question inside it, as "Can you tell me when ..." has.
fn asks_for_more(clause: &str) -> bool {
    let choice = pattern!(r"(?i) or |\b(?:what|which)\b");
    let inner_question =
        pattern!(r"(?i)^\w+ you (?:please )?(?:tell me|explain|list|name|(?:\w+ ){1,3}(?:who|when|where|why|how))\b");
    choice.is_match(&clause.replace(" or not", "")) || inner_question.is_match(clause)
}

/// Whether the text before a clause leaves the asking to that clause. In "How long, in days, is the trip?" it does not,
/// and in "The pier, built in 1932, was sold to whom?" it is the clause's subject.
fn sets_the_scene(before: &str, clause: &str) -> bool {
    let asks = pattern!(
        r"(?i)^(?:\w+ )?(?:which|who|whom|whose)\b|(?:^|[,;:] +)(?:\w+ )?(?:what|why|how|(?:when|where) (?:is|are|was|were|do|does|did|can|will))\b"
    );
    let asks_later = pattern!(r"(?i)\b(?:who|whom|whose|how (?:many|much))\b|\b(?:when|where)\W*$");
    !asks.is_match(before) && !asks_later.is_match(clause)
}

#[cfg(test)]
mod tests {
    use super::polar_clause;

    #[test]
    fn the_asking_clause_is_found_after_whatever_sets_the_scene() {
        for (question, clause) in [
            ("Are dogs allowed?", "Are dogs allowed?"),
            ("am i allowed to smoke on deck", "am i allowed to smoke on deck"),
            ("Isn't the café open at night?", "Isn't the café open at night?"),
            ("I missed my ferry. Can I take the next?", "Can I take the next?"),
            ("I know which pier it is. But is there a lift?", "is there a lift?"),
            ("If it storms or snows, will the ferry sail?", "will the ferry sail?"),
            ("When the ferry is late, do I get a refund?", "do I get a refund?"),
            ("Quick one - is parking free or not? Thanks.", "is parking free or not?"),
        ] {
            assert_eq!(polar_clause(question).as_deref(), Some(clause));
        }
    }

    #[test]
    fn a_question_that_asks_for_more_has_no_such_clause() {
        for question in [
            "When does the ferry sail?",
            "Is the pier north or south of the town?",
            "Can you tell me when the ferry sails?",
            "Do you know how long it takes?",
            "I have a van. How much will it cost?",
            "How long, in minutes, is the crossing?",
            "If I cancel, how long, in days, will the refund take?",
            "I have a van. Can you tell me the price?",
            "In which year, roughly, did the pier open?",
            "The pier, built in 1932, was sold to whom?",
            "Ada Holm, the engineer, was born where?",
            "May sailings are full. When is the next free one?",
            "Сколько причалов?",
            "",
        ] {
            assert_eq!(polar_clause(question), None, "{question}");
        }
    }
}
