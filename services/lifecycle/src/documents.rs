//! Lists the live documents, and shows one with its versions.

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    caller::{Caller, Permission},
    document::{State, Version},
    ids::{DocumentId, Source},
};
use factwarden_store::VersionFilter;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DocumentView {
    pub document_id: DocumentId,
    /// The live version's title and text. They are null if no version is live.
    pub title: Option<String>,
    pub text: Option<String>,
    /// Newest first, with the versions that it had under earlier ids.
    pub versions: Vec<Version>,
}

/// A pipeline sees the documents of its own sources only.
fn may_see(caller: &Caller, version: &Version) -> bool {
    let has_source = caller.role.may(Permission::Review) || caller.speaks_for(&version.origin.source);
    has_source && caller.may_read(&version.origin.access)
}

/// Returns each live document's version, by id.
pub fn list(context: &RequestContext<'_>, source: Option<Source>) -> Result<Vec<Version>> {
    let filter = VersionFilter { source, state: Some(State::Live), ..Default::default() };
    let mut versions = context.corpus.ledger.versions(&context.corpus.tenant, &filter)?;
    versions.retain(|version| may_see(&context.caller, version));
    versions.sort_by(|a, b| a.document_id.cmp(&b.document_id));
    Ok(versions)
}

pub fn show(context: &RequestContext<'_>, document_id: DocumentId) -> Result<DocumentView> {
    let history = context.corpus.ledger.history(&context.corpus.tenant, &document_id)?.into_iter();
    let hidden = context.corpus.hidden_versions()?;
    let versions: Vec<Version> =
        history.rev().filter(|it| may_see(&context.caller, it) && !hidden.contains(&it.id)).collect();
    if versions.is_empty() {
        return Err(Code::NotFound.error(format!("there is no document {document_id}")));
    }
    let live = versions.iter().find(|version| version.state == State::Live);
    let parsed = live.map(|live| context.corpus.document(live.clone())).transpose()?.map(|live| live.parsed.clone());
    let title = parsed.as_ref().and_then(|parsed| parsed.title.clone());
    Ok(DocumentView { document_id, title, text: parsed.map(|parsed| parsed.text.clone()), versions })
}
