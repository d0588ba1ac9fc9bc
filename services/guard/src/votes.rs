//! Reads each passage's answer to a question, and weighs it by the passage's trust and by how well it fits the question.

use std::collections::HashSet;

use factwarden_core::{
    Result,
    decision::Answer,
    ids::DocumentId,
    pattern,
    text::{Span, Statement, Term},
};
use factwarden_retrieval::{Corpus, Hit, QuestionWithHits, is_polar, mentions, relevance};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::retrieve::Found;

/// The built-in reader's margin over "no answer" must exceed this for a passage to vote.
const MIN_MARGIN: f64 = 1.0;
/// An off-topic passage often seems to hold an answer, so the mean of its relevance and its coverage must exceed this.
const MIN_FIT: f64 = 0.45;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Cited {
    pub passage: String,
    pub document_id: DocumentId,
    /// Exactly as it stands in the document at `span`.
    pub quote: String,
    pub span: Span,
}

/// One passage's answer.
pub(crate) struct Vote<'a> {
    pub found: &'a Found,
    pub text: String,
    /// The sentence that contains the answer.
    pub sentence: Hit,
    pub cited: Cited,
    pub weight: f64,
}

impl<'a> Vote<'a> {
    /// Returns `None` unless the passage really contains the answer.
    fn new(found: &'a Found, question: &str, answer: &Answer) -> Option<Self> {
        let (hit, text) = (&found.hit, answer.text.text().trim_matches(['"', '[', ']']));
        let passages = || hit.sentences();
        let holds = |it: &Hit| {
            let passage = it.passage();
            passage.asserts()
                && mentions(&passage.text, text)
                && Statement::of(text).negations() <= passage.statement().negations()
        };
        let read_at = |it: &Hit| answer.quote.as_ref().is_some_and(|quote| quote.span == it.passage().span);
        let whole = || passages().map(|it| it.passage().span).reduce(Span::to);
        // An answer may also be several items of a list.
        let listed = || {
            let items = passages().filter(|it| it.passage().lead_in.is_some()).map(|it| it.passage().text.clone());
            let is_listed =
                mentions(&items.collect::<Vec<_>>().join(", "), text) && Statement::of(text).negations() == 0;
            passages().find(read_at).zip(whole()).filter(|_| is_listed)
        };
        let (sentence, span) = match is_polar(question) {
            // A yes or no is not quoted from the text. A model inferred it, so the whole passage is cited.
            true => (passages().find(read_at)?, whole()?),
            // An answer that repeats words of the question counts only if the question offers a choice.
            false if mentions(question, text) && !pattern!(r"(?i)\b(?:or|или)\b").is_match(question) => return None,
            false => (passages().filter(holds).max_by_key(read_at).map(|it| (it.clone(), it.passage().span)))
                .or_else(listed)?,
        };
        let locator = &found.passage.locator;
        let sure = answer.margin.map_or(1.0, |margin| ((margin - MIN_MARGIN) / 5.0).clamp(0.0, 1.0));
        let quote = span.of(&hit.parsed().text).to_owned();
        let cited = Cited { passage: locator.id.clone(), document_id: locator.document_id.clone(), quote, span };
        (sure > 0.0).then(|| Self { found, text: text.to_owned(), sentence, cited, weight: locator.trust * sure })
    }
}

/// Returns the weighted share of the question's terms that occur in the passage or its context.
fn coverage(question: &Statement, hit: &Hit) -> f64 {
    let text = Statement::of(&hit.parsed().in_context(hit.passage(), &hit.as_written()));
    let weight = |term: &Term| if term.is_name() || term.value().is_some() { 2.0 } else { 1.0 };
    let known: f64 = question.content().filter(|term| text.mentions(term)).map(weight).sum();
    (known + 0.1) / (question.content().map(weight).sum::<f64>() + 0.1)
}

/// Scores from 0 to 1 how well a vote fits the question. The ranker knows other words for the same thing, and the
/// question's own words tell the ranker's look-alikes apart.
fn fit(corpus: &Corpus<'_>, question: &str, vote: &Vote<'_>, answer: &Answer) -> Result<f64> {
    let relevance = relevance(corpus.models, question, std::slice::from_ref(&vote.sentence))?[0];
    if answer.is_by_judge() {
        // The judge gives no yes or no for a sentence about another fact, so this one need not share any words.
        return Ok(relevance);
    }
    let mean = f64::midpoint(relevance, coverage(&Statement::of(question), &vote.found.hit));
    Ok(((mean - MIN_FIT) / (1.0 - MIN_FIT)).max(0.0))
}

/// Returns the votes of the passages that answer the question, the strongest first.
pub(crate) fn votes<'a>(corpus: &Corpus<'_>, question: &str, found: &'a [Found]) -> Result<Vec<Vote<'a>>> {
    let asked: Vec<QuestionWithHits<'_>> =
        found.iter().map(|it| QuestionWithHits { question, hits: std::slice::from_ref(&it.hit) }).collect();
    let answers = corpus.answerer.extract(corpus.models, &asked)?;
    let mut votes = Vec::new();
    for (found, answer) in found.iter().zip(&answers).filter_map(|(found, answer)| Some((found, answer.as_ref()?))) {
        let Some(vote) = Vote::new(found, question, answer) else { continue };
        let fit = fit(corpus, question, &vote, answer)?;
        votes.extend((fit > 0.0).then_some(Vote { weight: vote.weight * fit, ..vote }));
    }
    votes.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    // Two windows can overlap, and give one answer from one sentence.
    let mut seen = HashSet::new();
    votes.retain(|vote| seen.insert((vote.sentence.key(), vote.text.clone())));
    Ok(votes)
}
