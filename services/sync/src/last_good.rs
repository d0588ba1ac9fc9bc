//! The text that a pipeline should keep serving while a document's update is held.

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    document::{State, Version},
    ids::{DocumentId, VersionId},
};
use factwarden_retrieval::Corpus;
use factwarden_store::VersionFilter;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{StoredChunk, adoption::chunks_of};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct LastGood {
    pub document_id: DocumentId,
    pub version_id: VersionId,
    pub state: State,
    pub title: Option<String>,
    /// As it was sent; of a file, the text taken from it.
    pub text: String,
    #[schema(value_type = Option<Object>)]
    pub metadata: serde_json::Value,
    /// If `text` was put together from an adopted collection, which may not have said their order: the chunks themselves.
    pub chunks: Vec<StoredChunk>,
}

/// Returns the live version, or a later one that `verify` allowed.
pub fn last_good(context: &RequestContext<'_>, id: &DocumentId) -> Result<LastGood> {
    let Corpus { ledger, tenant, .. } = &context.corpus;
    let caller = &context.caller;
    let versions = ledger.versions(tenant, &VersionFilter { document: Some(id.clone()), ..Default::default() })?;
    let live = versions.iter().find(|it| it.state == State::Live);
    // A version that was checked against one that is no longer live may repeat withdrawn text, so it does not count.
    let current = |it: &&Version| it.state == State::Checked && it.replaces.as_ref() == live.map(|live| &live.id);
    let newest = versions.iter().rfind(|it| current(it) || it.state == State::Deleted);
    let good = newest.filter(current).or(live);
    let missing = || Code::NotFound.error(format!("no good version of {id} is known"));
    let version: &Version = good.ok_or_else(missing)?;
    // This must not be a "not found" error, because a pipeline would respond by deleting its own copy.
    if !caller.may_act_on(&version.origin) {
        return Err(Code::Forbidden.error(format!("{id} has a source or access labels that are not the key's")));
    }
    let document = ledger.content(tenant, version)?.ok_or_else(missing)?;
    let text = match document.format.is_text() {
        true => factwarden_formats::decode(&document.content)?.into_owned(),
        false => context.corpus.document(version.clone())?.parsed.text.clone(),
    };
    let (document_id, version_id) = (document.id, version.id.clone());
    Ok(LastGood {
        chunks: chunks_of(context, version, &text)?,
        document_id,
        version_id,
        state: version.state,
        title: document.title,
        text,
        metadata: document.metadata,
    })
}
