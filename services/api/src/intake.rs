//! The entry points for documents. Each also updates the adopted collection, if factwarden publishes to one.

use factwarden_context::RequestContext;
use factwarden_core::{Code, Result, decision::Decision, document::Document};
use factwarden_lifecycle::{self as lifecycle, Flags};
use factwarden_sync as sync;

const MAX_BATCH: usize = 1000;

pub fn ingest(context: &RequestContext<'_>, document: Document, flags: &Flags) -> Result<Decision> {
    let origin = flags.origin(&context.caller)?;
    let document = sync::prepare(context, &origin)?(document)?;
    let mut decision = lifecycle::ingest(context, document, &origin, flags.dry_run)?;
    sync::published(context, [&mut decision]);
    Ok(decision)
}

/// Ingests the documents as one batch, and returns a decision or an error for each, in order. A server error stops the
/// batch, which can then be sent again.
pub fn ingest_all(
    context: &RequestContext<'_>,
    documents: Vec<Result<Document>>,
    flags: &Flags,
) -> Result<Vec<Result<Decision>>> {
    if documents.len() > MAX_BATCH {
        return Err(Code::TooLarge.error(format!("a batch may have {MAX_BATCH} documents")));
    }
    require_list(flags)?;
    let flags = Flags { batch: Some(flags.origin(&context.caller)?.batch), ..flags.clone() };
    let one = |document: Result<Document>| match document.and_then(|document| ingest(context, document, &flags)) {
        Err(error) if error.code.status() >= 500 => Err(error),
        result => Ok(result),
    };
    documents.into_iter().map(one).collect()
}

fn require_list(flags: &Flags) -> Result<()> {
    if flags.file.is_some() || flags.signature.is_some() {
        return Err(
            Code::InvalidRequest.error("this takes a JSON list; give each file as \"data\", with its \"signature\"")
        );
    }
    Ok(())
}

pub fn import(
    context: &RequestContext<'_>,
    documents: Vec<Result<Document>>,
    flags: &Flags,
) -> Result<Vec<Result<Decision>>> {
    if flags.dry_run || flags.golden {
        return Err(Code::InvalidRequest.error("an import checks nothing, so it takes neither dry_run nor golden"));
    }
    require_list(flags)?;
    let origin = flags.origin(&context.caller)?;
    let prepare = sync::prepare(context, &origin)?;
    let mut results = lifecycle::import(
        context,
        documents.into_iter().map(|document| Ok((prepare(document?)?, origin.clone()))).collect(),
    )?;
    sync::published(context, results.iter_mut().flatten());
    Ok(results)
}
