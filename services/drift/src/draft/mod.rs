//! Proposes facts to protect, as pinned statements. A fact is kept only if the knowledge base agrees on it.

mod wording;
mod worth;

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    sync::Arc,
};

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    document::Version,
    golden::Question,
    ids::{DocumentId, VersionId},
    pinned::{HOLDS, Pinned},
    text::Statement,
};
use factwarden_models::{Models, dot};
use factwarden_retrieval::{Corpus, Hit, Overlay, QuestionWithHits, read_each};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{coverage::protection, readable::read_visible};

const MAX_DRAFTS: usize = 1000;
/// The most drafts that one call takes from a document, so that a long price list leaves room for the others.
const DRAFTS_A_DOCUMENT: usize = 5;
/// How often a passage is retrieved is counted over this many of the guard's newest receipts.
const RECEIPTS: u64 = 10_000;
/// Two statements count as the same fact if they have the same values and at least this cosine similarity.
const SAME_FACT: f32 = 0.85;

/// `golden import` reads it as it is.
#[derive(Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Draft {
    /// The sentence as a pinned statement; or, with `llm.url`, a natural question about it.
    pub question: String,
    pub answers: Vec<String>,
    pub document_id: DocumentId,
    /// The sentence that it was made from.
    pub quote: String,
    /// The title and heading above that sentence.
    pub topic: Option<String>,
}

/// Identifies a sentence by its version and the offset at which it starts.
type SentenceId = (VersionId, usize);

/// A sentence that is worth a draft.
struct Fact<'a> {
    version: &'a Version,
    passage: usize,
    retrievals: usize,
    worth: u8,
    /// The number of its document's facts that are already protected or rank above it. A lower number wins a tie.
    turn: usize,
}

/// What a draft or a golden question already says.
struct KnownFact {
    statement: Statement,
    vector: Arc<[f32]>,
}

impl KnownFact {
    fn new(models: &Models, text: &str) -> Result<Self> {
        Ok(Self { statement: Statement::of(text), vector: models.embedder.embed(&[text.to_owned()])?.remove(0) })
    }

    fn is_the_fact_of(&self, other: &Self) -> bool {
        dot(&self.vector, &other.vector) >= SAME_FACT && self.statement.values().eq(other.statement.values())
    }
}

pub fn draft(context: &RequestContext<'_>, limit: usize) -> Result<Vec<Draft>> {
    if !(1..=MAX_DRAFTS).contains(&limit) {
        return Err(Code::InvalidRequest.error(format!("the limit must be from 1 to {MAX_DRAFTS}")));
    }
    context.corpus.catch_up()?;
    let set = read_visible(&context.corpus)?;
    let quotes: Vec<_> = set.iter().filter_map(|golden| golden.answer.as_ref()?.quote.as_ref()).collect();
    let protected = quotes.iter().map(|quote| (quote.exact.version_id.clone(), quote.span.start)).collect();
    let mut said =
        quotes.iter().map(|it| KnownFact::new(context.corpus.models, it.plain.text())).collect::<Result<Vec<_>>>()?;
    let (versions, mut drafts) = (protection(&context.corpus, &context.caller)?, Vec::new());
    let mut drafted: HashMap<&VersionId, usize> = HashMap::new();
    for fact in facts(&context.corpus, &versions, &protected)? {
        let of_its_document = drafted.entry(&fact.version.id).or_default();
        if *of_its_document == DRAFTS_A_DOCUMENT {
            continue;
        }
        (context.corpus.progress)("Drafting facts", drafts.len() as u64, limit as u64);
        let Some(hit) = Hit::new(&context.corpus.document(fact.version.clone())?, fact.passage, 0.0) else { continue };
        let new = KnownFact::new(context.corpus.models, &hit.passage().text)?;
        if !said.iter().any(|earlier| new.is_the_fact_of(earlier)) {
            let draft = undisputed(&context.corpus, &hit)?;
            *of_its_document += usize::from(draft.is_some());
            drafts.extend(draft);
            said.push(new);
        }
        if drafts.len() == limit {
            break;
        }
    }
    (context.corpus.progress)("Drafting facts", limit as u64, limit as u64);
    context.engine.llm.iter().try_for_each(|llm| wording::add_questions(&context.corpus, llm, &mut drafts))?;
    Ok(drafts)
}

/// Ranks the unprotected facts by retrieval count, then by worth, then by how little their document is protected.
/// `versions` pairs each version with the number of golden questions that it answers.
fn facts<'a>(
    corpus: &Corpus<'_>,
    versions: &'a [(Version, usize)],
    protected: &HashSet<SentenceId>,
) -> Result<Vec<Fact<'a>>> {
    let (retrievals, mut all) = (retrievals(corpus)?, Vec::new());
    for (version, questions) in versions {
        let document = corpus.document(version.clone())?;
        let fact = |sentence: Hit| {
            let id = (version.id.clone(), sentence.passage().span.start);
            let worth = worth::worth(&sentence).filter(|_| !protected.contains(&id))?;
            let retrievals = retrievals.get(&id).copied().unwrap_or_default();
            Some(Fact { version, passage: sentence.at(), retrievals, worth, turn: 0 })
        };
        let mut facts: Vec<Fact<'a>> = document.passages().filter_map(fact).collect();
        facts.sort_by_key(|fact| Reverse((fact.retrievals, fact.worth)));
        all.extend(facts.into_iter().zip(*questions..).map(|(fact, turn)| Fact { turn, ..fact }));
    }
    all.sort_by_key(|fact| (Reverse((fact.retrievals, fact.worth)), fact.turn));
    Ok(all)
}

/// Counts how often the guard has returned each sentence, according to its recent receipts.
fn retrievals(corpus: &Corpus<'_>) -> Result<HashMap<SentenceId, usize>> {
    let receipts = corpus.ledger.receipts(&corpus.tenant, None, Timestamp::default(), Timestamp::MAX, RECEIPTS)?;
    let mut counts = HashMap::new();
    for passage in receipts.iter().flat_map(|receipt| &receipt.passages) {
        for span in &passage.spans {
            *counts.entry((passage.version_id.clone(), span.start)).or_default() += 1;
        }
    }
    Ok(counts)
}

/// Drafts a pinned statement from a hit.
/// Returns `None` if a passage that the statement retrieves contradicts it, or if none supports it.
fn undisputed(corpus: &Corpus<'_>, hit: &Hit) -> Result<Option<Draft>> {
    let topic = Some(hit.parsed().context(hit.passage())).filter(|topic| !topic.is_empty());
    let pinned = Pinned { statement: hit.passage().text.clone(), topic };
    let hits = corpus.top_k(&corpus.embed_question(&pinned.in_context())?, &Overlay::default())?;
    let Question { question, answers, .. } = pinned.question()?;
    let given = read_each(corpus.models, &[QuestionWithHits { question: &question, hits: &hits }])?.concat();
    let is_agreed = !given.is_empty() && given.iter().all(|answer| answer.text.text() == HOLDS);
    let document_id = hit.version().document_id.clone();
    Ok(is_agreed.then_some(Draft { question, answers, document_id, quote: pinned.statement, topic: pinned.topic }))
}
