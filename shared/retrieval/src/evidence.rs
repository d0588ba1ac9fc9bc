//! Searches for a claim's evidence by vector, with and without its context, by keyword, and with the trained query
//! embedder. Then it fuses the ranks.

use std::collections::HashMap;

use factwarden_core::{
    Result,
    ids::VersionId,
    text::{ParsedDocument, Passage, Statement},
};
use factwarden_detect::Sentence;
use factwarden_models::dot;
use factwarden_store::{Scope, Scored};

use crate::{
    Corpus, Hit, fact,
    indexing::{CONTEXT_WEIGHT, weighted},
    relevance::worth_reading,
};

/// The most hits that each search returns, and that are kept after fusion.
const HITS: usize = 20;
/// In reciprocal rank fusion, a hit scores its search's weight / (this + its rank) in each search.
/// A small number favours the first hits.
const RANK_OFFSET: f64 = 10.0;
/// The trained query counts double. It reads the context too, so beside it the plain search in context counts half.
const TRAINED_WEIGHT: f64 = 2.0;
const IN_CONTEXT_WEIGHT: f64 = 0.5;

pub struct Query<'a> {
    /// The claim to find evidence for. It is a passage of `parsed`.
    pub claim: &'a Passage,
    pub parsed: &'a ParsedDocument,
    /// The earlier sentence that the claim is read with, if there is one.
    pub context: Option<&'a str>,
    /// The claim as the trained models read it. Without this, the query embedder is not used.
    pub input: Option<String>,
}

impl<'a> Query<'a> {
    pub fn of(parsed: &'a ParsedDocument, claim: Sentence<'a>) -> Self {
        Self {
            claim: claim.passage(),
            parsed,
            context: claim.context().map(Sentence::text),
            input: Some(claim.input().text),
        }
    }

    pub fn in_context(&self) -> String {
        let text = self.context.into_iter().chain([self.claim.text.as_str()]).collect::<Vec<_>>().join(" ");
        self.parsed.in_context(self.claim, &text)
    }

    fn words(&self) -> Vec<(String, f32)> {
        let scope = self.parsed.context(self.claim);
        let around = Statement::of(&format!("{scope}. {}", self.context.unwrap_or_default()));
        let around = around.content().map(|term| (term.key.clone(), CONTEXT_WEIGHT));
        weighted(self.claim.statement()).chain(around).collect()
    }
}

impl Corpus<'_> {
    /// Finds the live passages that may answer a question, as `verify` finds a claim's evidence: by the fused search,
    /// and then the ranker. It returns those of the best `limit` that lie in no window of `known` or of a better one.
    pub fn find_for_question(&self, question: &str, known: &[Hit], limit: usize) -> Result<Vec<Hit>> {
        let parsed = fact(question, "");
        let query = Sentence::all(&parsed).last().map(|asked| Query::of(&parsed, asked));
        let found = self.find_evidence(query.as_slice(), &[])?.concat();
        let mut hits: Vec<Hit> = Vec::new();
        for (hit, _) in worth_reading(self.models, question, found)?.into_iter().take(limit) {
            if !known.iter().chain(&hits).any(|other| other.shows(&hit)) {
                hits.push(hit);
            }
        }
        Ok(hits)
    }

    /// For each claim, the live passages that may bear on it, the likeliest first.
    /// A hit's score is its cosine with the claim in its context.
    pub fn find_evidence(&self, queries: &[Query<'_>], masked: &[VersionId]) -> Result<Vec<Vec<Hit>>> {
        let (index, scope) = (self.index()?, Scope { masked: masked.to_vec(), labels: self.labels.clone() });
        let texts: Vec<String> =
            queries.iter().flat_map(|query| [query.in_context(), query.claim.text.clone()]).collect();
        let vectors = self.models.embedder.embed(&texts)?;
        let (vector_pairs, _) = vectors.as_chunks::<2>();
        let inputs: Vec<String> = queries.iter().filter_map(|query| query.input.clone()).collect();
        let trained = self.models.query_embedder.as_ref().map(|embedder| embedder.embed(&inputs)).transpose()?;
        let (mut trained, mut found) = (trained.into_iter().flatten(), Vec::new());
        let nearest =
            |vector: &[f32], weight| index.nearest(vector, &scope, HITS, false).map(|hits| Search { hits, weight });
        for (query, [in_context, alone]) in queries.iter().zip(vector_pairs) {
            let trained = query.input.as_ref().and_then(|_| trained.next());
            let mut searches = vec![Search { hits: index.matching(&query.words(), &scope, HITS)?, weight: 1.0 }];
            searches.push(nearest(alone, 1.0)?);
            if alone != in_context {
                searches.push(nearest(in_context, if trained.is_some() { IN_CONTEXT_WEIGHT } else { 1.0 })?);
            }
            searches.extend(trained.map(|vector| nearest(&vector, TRAINED_WEIGHT)).transpose()?);
            found.push(fused(&searches, in_context));
        }
        let documents = self.found_documents(found.iter().flatten().map(|hit| hit.version_id.clone()), &scope)?;
        let best_live_hits = |hits: &Vec<Fused>| {
            let live = hits.iter().filter_map(|hit| {
                Some((hit.score, Hit::new(documents.get(&hit.version_id)?, hit.passage, hit.cosine)?))
            });
            let mut live: Vec<(f64, Hit)> = live.collect();
            live.sort_by(|(a_score, a), (b_score, b)| b_score.total_cmp(a_score).then_with(|| a.order(b)));
            live.into_iter().take(HITS).map(|(_, hit)| hit).collect()
        };
        Ok(found.iter().map(best_live_hits).collect())
    }
}

struct Search {
    hits: Vec<Scored>,
    weight: f64,
}

struct Fused {
    version_id: VersionId,
    passage: usize,
    cosine: f32,
    score: f64,
}

fn fused(searches: &[Search], vector: &[f32]) -> Vec<Fused> {
    let mut hits: HashMap<(&VersionId, usize), Fused> = HashMap::new();
    let ranked =
        searches.iter().flat_map(|search| (1..).zip(&search.hits).map(|(rank, point)| (point, rank, search.weight)));
    for (point, rank, weight) in ranked {
        let hit = hits.entry((&point.version_id, point.passage)).or_insert_with(|| Fused {
            version_id: point.version_id.clone(),
            passage: point.passage,
            cosine: dot(vector, &point.vector),
            score: 0.0,
        });
        hit.score += weight / (RANK_OFFSET + f64::from(rank));
    }
    hits.into_values().collect()
}
