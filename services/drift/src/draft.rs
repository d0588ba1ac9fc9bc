//! Proposes golden questions from the corpus. A question is kept only if asking it gives its own answer back.

use std::ops::Range;

use factwarden_answer::{Asked, Knowledge, Located, Overlay, cloze, read, sameness};
use factwarden_core::{
    Code, Result,
    decision::Sameness,
    ids::DocumentId,
    text::{PassageKind, lexicon},
};
use serde::{Deserialize, Serialize};

use crate::questions::protection;

const MAX_DRAFTS: usize = 1000;
const TRIED_A_DOCUMENT: usize = 5;
/// The reader must be this sure, so that the question's answer does not flicker.
const MIN_MARGIN: f64 = 4.0;

/// `golden import` reads it as it is.
#[derive(Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Draft {
    pub question: String,
    pub answers: Vec<String>,
    pub document_id: DocumentId,
    /// The sentence that it was made from.
    pub quote: String,
}

/// One question for each document that none protects yet.
pub fn draft(knowledge: &Knowledge<'_>, limit: usize) -> Result<Vec<Draft>> {
    if !(1..=MAX_DRAFTS).contains(&limit) {
        return Err(Code::InvalidRequest.error(format!("the limit must be from 1 to {MAX_DRAFTS}")));
    }
    knowledge.catch_up()?;
    let mut drafts = Vec::new();
    for (version, _) in protection(knowledge)?.into_iter().filter(|(_, questions)| *questions == 0) {
        (knowledge.engine.progress)("Drafting questions", drafts.len() as u64, limit as u64);
        let mut slots: Vec<(Located, Range<usize>)> =
            knowledge.edition(version)?.passages().filter_map(|place| slot(&place).map(|slot| (place, slot))).collect();
        slots.sort_by_key(|(place, slot)| place.passage().statement().terms[slot.start].value().is_none());
        for (place, slot) in slots.iter().take(TRIED_A_DOCUMENT) {
            if let Some(draft) = tried(knowledge, place, slot)? {
                drafts.push(draft);
                break;
            }
        }
        if drafts.len() == limit {
            break;
        }
    }
    (knowledge.engine.progress)("Drafting questions", limit as u64, limit as u64);
    Ok(drafts)
}

/// The last value, or else the last name, of a short sentence that stands on its own.
fn slot(place: &Located) -> Option<Range<usize>> {
    let (passage, statement) = (place.passage(), place.passage().statement());
    let terms = &statement.terms;
    let leans_back = terms.iter().take(3).any(|term| !term.is_content() && lexicon::is_pronoun(&term.key));
    if passage.kind != PassageKind::Sentence
        || leans_back
        || !(4..=24).contains(&terms.len())
        || statement.content().count() < 3
    {
        return None;
    }
    let value = terms.iter().rposition(|term| term.value().is_some()).map(|at| at..at + 1);
    value.or_else(|| statement.entities().pop()).filter(|slot| slot.start > 1)
}

fn tried(knowledge: &Knowledge<'_>, place: &Located, slot: &Range<usize>) -> Result<Option<Draft>> {
    let (passage, statement) = (place.passage(), place.passage().statement());
    let (question, answer) = (cloze(&passage.text, statement, slot), statement.span(slot).of(&passage.text));
    let question = question.replace(" the what", " what");
    let title = place.reading().title.as_ref().filter(|title| !factwarden_answer::mentions(&question, title));
    let question = title.map_or_else(|| question.clone(), |title| format!("{title}: {question}"));
    let hits =
        knowledge.top(&knowledge.models.embedder.embed(std::slice::from_ref(&question))?[0], &Overlay::default())?;
    let given = read(knowledge.models, &[Asked { question: &question, hits: &hits }])?.pop().flatten();
    let comes_back = given.is_some_and(|given| {
        given.margin >= Some(MIN_MARGIN)
            && given.text.of == place.version().id
            && sameness(&question, given.text.text(), answer) == Sameness::Equal
    });
    let (document_id, quote) = (place.version().document_id.clone(), passage.text.clone());
    Ok(comes_back.then(|| Draft { question, answers: vec![answer.to_owned()], document_id, quote }))
}
