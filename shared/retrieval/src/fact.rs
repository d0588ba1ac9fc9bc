//! Writes a question and its answer as a small document, which is the form in which the trained models know them.

use factwarden_core::{
    pinned::{DENIED, Pinned},
    text::{ParsedDocument, PassageKind},
};
use factwarden_detect::Sentence;

use crate::typed;

/// What a person types as a question often has further sentences, which set the scene or say thanks.
pub(crate) struct Parts {
    /// The last sentence with a question mark, or else the last of all.
    pub asking: String,
    pub rest: String,
}

impl Parts {
    pub fn of(question: &str) -> Self {
        let mut sentences: Vec<String> = typed(None, &[question]).passages.into_iter().map(|it| it.text).collect();
        let asking = sentences.iter().rposition(|it| it.ends_with('?')).or(sentences.len().checked_sub(1));
        Self { asking: asking.map(|at| sentences.remove(at)).unwrap_or_default(), rest: sentences.join(" ") }
    }
}

/// Builds an FAQ entry from a question and its answer. Any sentences besides the question itself become the title.
pub fn fact(question: &str, answer: &str) -> ParsedDocument {
    if let Some(pinned) = Pinned::of(question) {
        // If the expected answer is a denial, an analyst has approved a change, so the statement is no longer evidence.
        return typed(pinned.topic.as_deref(), &["", if answer == DENIED { "" } else { &pinned.statement }]);
    }
    let Parts { asking, rest } = Parts::of(question);
    typed(Some(&rest), &[&format!("{}?", asking.trim_end_matches(['?', '.', '!', ' '])), answer])
}

pub fn answer_sentences(fact: &ParsedDocument) -> Vec<Sentence<'_>> {
    Sentence::all(fact).filter(|it| it.passage().block > 0 && it.passage().kind != PassageKind::Code).collect()
}

#[cfg(test)]
mod tests {
    use super::{answer_sentences, fact};

    #[test]
    fn an_answer_is_read_with_its_question_however_that_was_typed() {
        for (question, answer, input) in [
            ("Are dogs allowed on deck?", "No", "Are dogs allowed on deck? | No"),
            ("when did the pier open", "1932", "when did the pier open? | 1932"),
            ("I missed my ferry. Can I take the next?", "Yes.", "I missed my ferry. | Can I take the next? | Yes."),
            ("Can I bring my dog? It is small.", "Yes", "It is small. | Can I bring my dog? | Yes"),
            ("Сколько причалов?", "шесть", "Сколько причалов? | шесть"),
            ("Is this true? Pets: “Dogs travel free.”", "yes", "Pets | Dogs travel free."),
        ] {
            let fact = fact(question, answer);
            let inputs: Vec<String> = answer_sentences(&fact).iter().map(|it| it.input().text).collect();
            assert_eq!(inputs, [input]);
        }
    }
}
