//! Retrieval and answering, over a tenant's live documents and whatever is laid over them in memory.
//!
//! Every hit is checked against the ledger, so a stale index never serves withdrawn text. Nothing here decides or commits.

mod answerer;
mod brackets;
mod collections;
mod compare;
mod edition;
mod engine;
mod evidence;
mod indexing;
mod judging;
mod llm;
mod pinned;
mod question;
mod remote;
mod retrieval;
mod row;
pub mod strength;
mod window;

pub use answerer::{Answerer, AnswererSettings, Asked, best, read, read_each};
pub use collections::{CollectionSettings, Collections};
pub use compare::{Rivalry, compare, mentions, sameness, style};
pub use edition::{Edition, Located};
pub use engine::{Engine, EngineSettings, Knowledge, Progress};
pub use evidence::Query;
pub use judging::{Closely, Loaded, answer_for_question, sentence, typed};
pub use llm::{Llm, LlmSettings};
pub use question::{is_polar, searched_for, statement};
pub use retrieval::{Overlay, SearchHit};
