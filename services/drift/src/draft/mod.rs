//! Proposes facts to protect, as pinned statements. A fact is kept only if the knowledge base agrees on it.

mod wording;
mod worth;

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    sync::Arc,
};

use factwarden_answer::{Asked, Knowledge, Located, Overlay, read_each};
use factwarden_core::{
    Code, Result,
    document::Version,
    golden::Question,
    ids::{DocumentId, VersionId},
    pinned::{HOLDS, Pinned},
    text::Statement,
};
use factwarden_models::dot;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{golden_set, questions::protection};

const MAX_DRAFTS: usize = 1000;
/// One call drafts no more from a document, so that a long price list leaves room for the others.
const DRAFTS_A_DOCUMENT: usize = 5;
/// How often a passage is retrieved is counted over this many of the guard's newest receipts.
const RECEIPTS: u64 = 10_000;
/// Two statements with the same values, whose vectors have this cosine, are taken for one fact.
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

/// A sentence by its version and the offset at which it starts.
type Place = (VersionId, usize);

/// A sentence that is worth a draft.
struct Fact<'a> {
    version: &'a Version,
    passage: usize,
    retrievals: usize,
    worth: u8,
    /// How many facts of its document are protected, or come before it.
    turn: usize,
}

/// What a draft or a golden question already says.
struct Said {
    statement: Statement,
    vector: Arc<[f32]>,
}

impl Said {
    fn new(knowledge: &Knowledge<'_>, text: &str) -> Result<Self> {
        Ok(Self {
            statement: Statement::of(text),
            vector: knowledge.models.embedder.embed(&[text.to_owned()])?.remove(0),
        })
    }

    fn is_the_fact_of(&self, other: &Self) -> bool {
        dot(&self.vector, &other.vector) >= SAME_FACT && self.statement.values().eq(other.statement.values())
    }
}

pub fn draft(knowledge: &Knowledge<'_>, limit: usize) -> Result<Vec<Draft>> {
    if !(1..=MAX_DRAFTS).contains(&limit) {
        return Err(Code::InvalidRequest.error(format!("the limit must be from 1 to {MAX_DRAFTS}")));
    }
    knowledge.catch_up()?;
    let set = golden_set::read(knowledge)?;
    let quotes: Vec<_> = set.iter().filter_map(|golden| golden.answer.as_ref()?.quote.as_ref()).collect();
    let protected = quotes.iter().map(|quote| (quote.exact.of.clone(), quote.span.start)).collect();
    let mut said = quotes.iter().map(|it| Said::new(knowledge, it.plain.text())).collect::<Result<Vec<_>>>()?;
    let (versions, mut drafts) = (protection(knowledge)?, Vec::new());
    let mut drafted: HashMap<&VersionId, usize> = HashMap::new();
    for fact in facts(knowledge, &versions, &protected)? {
        let of_its_document = drafted.entry(&fact.version.id).or_default();
        if *of_its_document == DRAFTS_A_DOCUMENT {
            continue;
        }
        (knowledge.engine.progress)("Drafting facts", drafts.len() as u64, limit as u64);
        let Some(place) = Located::new(&knowledge.edition(fact.version.clone())?, fact.passage, 0.0) else { continue };
        let new = Said::new(knowledge, &place.passage().text)?;
        if !said.iter().any(|earlier| new.is_the_fact_of(earlier)) {
            let draft = undisputed(knowledge, &place)?;
            *of_its_document += usize::from(draft.is_some());
            drafts.extend(draft);
            said.push(new);
        }
        if drafts.len() == limit {
            break;
        }
    }
    (knowledge.engine.progress)("Drafting facts", limit as u64, limit as u64);
    knowledge.engine.llm.iter().try_for_each(|llm| wording::add_questions(knowledge, llm, &mut drafts))?;
    Ok(drafts)
}

/// The most retrieved first, then the most worth, and of equals those of the least protected documents.
/// Each version comes with the number of questions that it answers.
fn facts<'a>(
    knowledge: &Knowledge<'_>,
    versions: &'a [(Version, usize)],
    protected: &HashSet<Place>,
) -> Result<Vec<Fact<'a>>> {
    let (retrievals, mut all) = (retrievals(knowledge)?, Vec::new());
    for (version, questions) in versions {
        let edition = knowledge.edition(version.clone())?;
        let fact = |sentence: Located| {
            let place = (version.id.clone(), sentence.passage().span.start);
            let worth = worth::worth(&sentence).filter(|_| !protected.contains(&place))?;
            let retrievals = retrievals.get(&place).copied().unwrap_or_default();
            Some(Fact { version, passage: sentence.at(), retrievals, worth, turn: 0 })
        };
        let mut facts: Vec<Fact<'a>> = edition.passages().filter_map(fact).collect();
        facts.sort_by_key(|fact| Reverse((fact.retrievals, fact.worth)));
        all.extend(facts.into_iter().zip(*questions..).map(|(fact, turn)| Fact { turn, ..fact }));
    }
    all.sort_by_key(|fact| (Reverse((fact.retrievals, fact.worth)), fact.turn));
    Ok(all)
}

/// How often the guard has given out each sentence.
fn retrievals(knowledge: &Knowledge<'_>) -> Result<HashMap<Place, usize>> {
    let receipts =
        knowledge.ledger.receipts(&knowledge.tenant, None, Timestamp::default(), Timestamp::MAX, RECEIPTS)?;
    let mut counts = HashMap::new();
    for passage in receipts.iter().flat_map(|receipt| &receipt.passages) {
        for span in &passage.spans {
            *counts.entry((passage.version_id.clone(), span.start)).or_default() += 1;
        }
    }
    Ok(counts)
}

/// None if a passage that the statement retrieves goes against it, or none supports it.
fn undisputed(knowledge: &Knowledge<'_>, place: &Located) -> Result<Option<Draft>> {
    let topic = Some(place.reading().context(place.passage())).filter(|topic| !topic.is_empty());
    let pinned = Pinned { statement: place.passage().text.clone(), topic };
    let hits = knowledge.top(&knowledge.ask(&pinned.in_context())?, &Overlay::default())?;
    let Question { question, answers, .. } = pinned.question()?;
    let given = read_each(knowledge.models, &[Asked { question: &question, hits: &hits }])?.concat();
    let is_agreed = !given.is_empty() && given.iter().all(|answer| answer.text.text() == HOLDS);
    let document_id = place.version().document_id.clone();
    Ok(is_agreed.then_some(Draft { question, answers, document_id, quote: pinned.statement, topic: pinned.topic }))
}
