//! Compares a golden question's new answers with its known one, with what its hits add to the picture.

use factwarden_core::{
    Result,
    decision::{Answer, Comparison, Sameness},
    golden::Golden,
    text::Statement,
};
use factwarden_retrieval::{AnswerPair, Corpus, Hit, compare, mentions, strength::features};

use crate::implied;

/// Compares each new answer with the known one. Each item is a question, its hits, the new answer and the known one.
pub(crate) fn compare_answers(
    corpus: &Corpus<'_>,
    answers: &[(&Golden, &[Hit], &Answer, Option<&Answer>)],
) -> Result<Vec<Comparison>> {
    let expected: Vec<Vec<String>> = answers.iter().map(|(golden, ..)| golden.expected()).collect();
    let answer_pairs = answers.iter().zip(&expected).map(|((golden, hits, new, known), expected)| {
        let own =
            hits.iter().find(|hit| hit.version().id == new.text.version_id).map_or(0.0, |hit| f64::from(hit.score));
        let others =
            hits.iter().find(|hit| hit.version().id != new.text.version_id).map_or(0.0, |hit| f64::from(hit.score));
        let features = features([("similarity", own), ("lead", (own - others).clamp(-0.3, 0.3))]);
        AnswerPair { question: &golden.question, new, known: *known, expected, features }
    });
    let mut compared = compare(corpus.models, &answer_pairs.collect::<Vec<_>>())?;
    for ((golden, hits, new, known), compared) in answers.iter().zip(&mut compared) {
        if compared.values == Sameness::Different && known.is_some_and(|known| rewrites(hits, new, known)) {
            compared.strength = 1.0;
        }
        implied::check_yes_or_no(corpus, golden, hits, new, compared)?;
    }
    Ok(compared)
}

/// Whether the reader found the new answer in an edit of the very sentence that gave the known one. That leaves no
/// doubt that both answer the same question, however few words they share with it.
fn rewrites(hits: &[Hit], new: &Answer, known: &Answer) -> bool {
    let sentence = hits.iter().flat_map(Hit::sentences).find(|it| it.gives(new) && new.window.is_some());
    sentence.zip(known.quote.as_ref()).is_some_and(|(sentence, old)| {
        let answer = Statement::of(known.text.text());
        let old_words = Statement::of(old.plain.text());
        let is_kept_or_the_answer = |term| sentence.passage().statement().mentions(term) || answer.mentions(term);
        sentence.version().document_id == old.document_id
            && sentence.parsed().passages.iter().all(|passage| passage.text != old.plain.text())
            && !mentions(&sentence.passage().text, known.text.text())
            && old_words.content().all(is_kept_or_the_answer)
    })
}
