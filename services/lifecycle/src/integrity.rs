//! Checks the hash chain, and the index against the ledger.

use factwarden_core::Result;
use factwarden_retrieval::Corpus;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Checked {
    pub ok: bool,
    pub problems: Vec<String>,
    pub decisions: u64,
    /// The hash of the last decision. Kept elsewhere, it shows later that nothing before it was rewritten.
    pub chain_head: String,
    pub documents: usize,
    pub passages: usize,
}

pub fn check(corpus: &Corpus<'_>) -> Result<Checked> {
    let _writer = corpus.ledger.writer(&corpus.tenant)?;
    let (head, mut problems) = (corpus.ledger.head(&corpus.tenant)?, corpus.ledger.audit_chain(&corpus.tenant)?);
    let (of_index, documents, passages) = corpus.audit_index()?;
    problems.extend(of_index);
    Ok(Checked {
        ok: problems.is_empty(),
        problems,
        decisions: head.chain_length,
        chain_head: head.chain_head,
        documents,
        passages,
    })
}
