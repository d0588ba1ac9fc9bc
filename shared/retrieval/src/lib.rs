//! Retrieval and answering, over a tenant's live documents and whatever is laid over them in memory.
//!
//! Every hit is checked against the ledger, so a stale index never serves withdrawn text. This crate knows no caller
//! and no policy, and commits nothing.

mod answerer;
mod answerer_settings;
mod brackets;
mod compare;
mod corpus;
mod document;
mod evidence;
mod fact;
mod indexes;
mod indexing;
mod judging;
mod pinned;
mod polar;
mod question;
mod relevance;
mod remote;
mod row;
mod search;
pub mod strength;
mod unpublished;
mod window;
mod yes_or_no;

pub use answerer::{Answerer, best, read, read_each};
pub use answerer_settings::AnswererSettings;
pub use compare::{AnswerPair, compare, mentions, sameness, style};
pub use corpus::{Corpus, Progress};
pub use document::{DocumentVersion, Hit};
pub use evidence::Query;
pub use fact::{answer_sentences, fact};
pub use indexes::{Indexes, extractor_version};
pub use judging::{DetectorModels, LargeJudge, answer_for_question, sentence, typed};
pub use polar::is_polar;
pub use question::{QuestionWithHits, searched_for, statement};
pub use relevance::relevance;
pub use search::{Overlay, SearchHit};
pub use unpublished::Unpublished;
