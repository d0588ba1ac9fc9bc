//! Searches the knowledge base for what it says about an expected answer, as it would for a document's claim.

use factwarden_core::{Result, text::ParsedDocument};
use factwarden_detect::{Claim, Compared, Sentence, compare};
use factwarden_retrieval::{Corpus, DetectorModels, Hit, Query, answer_sentences, fact, sentence};

use crate::{Expectation, evidence_search::usable, expected::answer_before};

/// A stance counts if its probability is at least this high.
const LIKELY: f64 = 0.5;

/// The passage that says most about an expected answer.
pub enum Backing {
    Supports(Hit),
    Contradicts(Hit),
    OnTheTopic(Hit),
}

impl Expectation<'_> {
    /// Finds the passage that best supports the expected answer, or else contradicts it, or else is about the same
    /// fact. If no answer is expected, it searches for the question itself.
    pub fn backing(&self, corpus: &Corpus<'_>) -> Result<Option<Backing>> {
        let (facts, bare) = (self.answers.iter().map(|answer| fact(self.question, answer)), fact(self.question, ""));
        let facts: Vec<ParsedDocument> = facts.collect();
        let mut claims: Vec<(&ParsedDocument, Sentence<'_>)> =
            facts.iter().flat_map(|fact| answer_sentences(fact).into_iter().map(move |it| (fact, it))).collect();
        if claims.is_empty() {
            claims.extend(Sentence::all(&bare).last().map(|question| (&bare, question)));
        }
        let queries = claims.iter().map(|(parsed, claim)| Query::of(parsed, *claim));
        let found: Vec<Vec<Hit>> =
            corpus.find_evidence(&queries.collect::<Vec<_>>(), &[])?.into_iter().map(usable).collect();
        let asked = (claims.iter().zip(&found)).map(|((_, claim), hits)| Claim {
            sentence: *claim,
            candidates: hits.iter().filter_map(sentence).collect(),
        });
        let results =
            compare(&asked.collect::<Vec<_>>(), &DetectorModels(corpus.models), &DetectorModels(corpus.models))?;
        let compared: Vec<(&Hit, &Compared<'_>)> = (found.iter().zip(&results))
            .flat_map(|(hits, results)| results.iter().map(|it| (&hits[it.candidate], it)))
            .collect();
        let surest = |probability: fn(&Compared<'_>) -> f64| {
            let (hit, it) = compared.iter().max_by(|(_, a), (_, b)| probability(a).total_cmp(&probability(b)))?;
            (probability(it) >= LIKELY && !facts.is_empty()).then(|| (*hit).clone())
        };
        if let Some(hit) = surest(|it| it.support) {
            // The judge reads a sentence with the one before it, so the support may really be that one's.
            return Ok(Some(Backing::Supports(answer_before(corpus.models, &hit, &facts)?.unwrap_or(hit))));
        }
        Ok((surest(|it| it.conflict).map(Backing::Contradicts))
            .or_else(|| compared.first().map(|(hit, _)| Backing::OnTheTopic((*hit).clone()))))
    }
}
