//! A question inside a document is put to the document and to the knowledge base. Its presence alone proves nothing.

use factwarden_answer::{
    Asked, Located, Rivalry, best, compare, is_polar, read_each, sameness, short_answer, statement,
    strength::{Scorer, features},
};
use factwarden_core::{
    Result,
    decision::{Answer, Method, Sameness, Stance},
    text::lexicon,
};
use factwarden_models::Models;

use crate::pair::Judged;

const MIN_SIMILARITY: f32 = 0.4;
/// A longer answer is an explanation, of which a question has many.
const MAX_ANSWER_WORDS: usize = 9;
const HITS: usize = 5;
/// The knowledge base answers a question from this margin on.
const MIN_MARGIN: f64 = -2.0;

/// `questions` holds each question, and the passages nearest to it.
pub fn judge(models: &Models, questions: &[(&Located, &[Located])]) -> Result<Vec<Judged>> {
    let near = |hits: &[Located]| hits.iter().take(HITS).take_while(|hit| hit.score >= MIN_SIMILARITY).count();
    let questions: Vec<_> = questions
        .iter()
        .filter(|(question, hits)| near(hits) > 0 && !lexicon::is_cyrillic(&question.passage().text))
        .collect();
    let asked: Vec<_> = questions
        .iter()
        .map(|(question, hits)| Asked { question: &question.passage().text, hits: &hits[..near(hits)] })
        .collect();
    let answered = questions.iter().zip(read_each(models, &asked)?).filter_map(|((question, hits), mut answers)| {
        answers.retain(|answer| answer.margin >= Some(MIN_MARGIN));
        (!answers.is_empty()).then_some((*question, *hits, answers))
    });
    let answered: Vec<_> = answered.collect();
    let asked: Vec<_> = answered
        .iter()
        .map(|(question, ..)| Asked { question: &question.passage().text, hits: std::slice::from_ref(*question) })
        .collect();
    let (mut judged, mut rivals) = (Vec::new(), Vec::new());
    for ((question, hits, known), read) in answered.into_iter().zip(read_each(models, &asked)?) {
        // "No, it began in 1939" answers for itself, whatever a model reads into it.
        let next = question.reading().passages.get(question.at() + 1);
        if is_polar(&question.passage().text)
            && next.is_some_and(|next| factwarden_core::pattern!("^(?:Yes|No), ").is_match(&next.text))
        {
            continue;
        }
        let bare = bare_answer(question);
        let is_bare = bare.is_some();
        let Some(own) = bare.or(best(read)).filter(|own| own.text.text().split(' ').count() <= MAX_ANSWER_WORDS) else {
            continue;
        };
        let agrees = |answer: &&Answer| {
            sameness(&question.passage().text, own.text.text(), answer.text.text()) == Sameness::Equal
        };
        let (agreeing, others) = (known.iter().find(agrees).cloned(), known.len());
        let Some(known) = agreeing.clone().or(best(known)) else { continue };
        let Some((claim, evidence)) = source(&own, std::slice::from_ref(question)).zip(source(&known, hits)) else {
            continue;
        };
        if agreeing.is_some() {
            // Only a bare answer says nothing besides.
            judged.extend(is_bare.then(|| Judged::new(&claim, &evidence, Stance::Supports, Method::Question, 0.9)));
        } else {
            let measured = features([
                ("bare", is_bare.into()),
                ("similarity", evidence.score.into()),
                ("length", (question.reading().passages.len() as f64).ln()),
                ("known_answers", others as f64),
            ]);
            rivals.push((
                question,
                own,
                known,
                measured,
                Judged::new(&claim, &evidence, Stance::Contradicts, Method::Question, 0.0),
            ));
        }
    }
    let rivalries = rivals.iter().map(|(question, own, known, measured, _)| Rivalry {
        question: &question.passage().text,
        new: own,
        known: Some(known),
        expected: &[],
        scorer: Scorer::Probe,
        features: measured.clone(),
    });
    let comparisons = compare(models, &rivalries.collect::<Vec<_>>())?;
    for ((_, own, known, _, rival), compared) in rivals.into_iter().zip(comparisons) {
        let difference = Some((own.text.text().to_owned(), known.text.text().to_owned()));
        judged.push(Judged { strength: compared.strength, features: compared.features, difference, ..rival });
    }
    Ok(judged)
}

/// "When did it open? 1932." needs no reader.
fn bare_answer(question: &Located) -> Option<Answer> {
    let (asked, edition) = (&question.passage().text, &question.edition);
    let text =
        short_answer(question.reading(), question.at()).filter(|_| !is_polar(asked))?.text.trim_end_matches(['.', '!']);
    Some(Answer {
        text: edition.words(text),
        confidence: None,
        margin: None,
        quote: Located::new(edition, question.at() + 1, 0.0).map(|answer| answer.quote()),
        window: Some(edition.words(question.reading().in_context(question.passage(), &statement(asked, text)))),
    })
}

/// The passage that an answer was read from, near one of the hits.
fn source(answer: &Answer, hits: &[Located]) -> Option<Located> {
    let quote = answer.quote.as_ref()?;
    let hit = hits.iter().find(|hit| hit.version().id == quote.exact.of)?;
    let at = hit.reading().passages.iter().position(|passage| passage.span == quote.span)?;
    let at = if hit.reading().passages[at].asserts() { at } else { at + 1 };
    Located::new(&hit.edition, at, hit.score).filter(|source| source.passage().asserts())
}
