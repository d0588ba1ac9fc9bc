//! The operation that makes a source's live documents match a folder.

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    caller::Permission::Submit,
    decision::Decision,
    document::Document,
    ids::{BatchId, DocumentId, Source},
};
use factwarden_formats::jsonl::DocumentJson;
use factwarden_http::{Problem, Repeat::Harmless, Route};
use factwarden_lifecycle::{
    Flags,
    mirror::{self, Folder, Options},
};
use factwarden_sync as sync;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::operation::operations;

#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct MirrorQuery {
    /// The source whose documents the folder holds. By default the key's first source, or `local`.
    #[param(value_type = Option<String>)]
    pub source: Option<Source>,
    /// Access labels, separated by commas.
    pub access: Option<String>,
    /// Judge, and record nothing.
    pub dry_run: bool,
    /// Follow the folder even if that deletes most of the source.
    pub force: bool,
    /// Trust the files, and check nothing. It needs an admin key.
    pub import: bool,
}

/// Every file of the folder. The source's other documents are deleted.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MirrorRequest {
    pub documents: Vec<DocumentJson>,
    /// Files that need not be sent, because their content hash is that of their live version.
    #[serde(default)]
    pub unchanged: Vec<DocumentId>,
    /// Files that could not be read. Their versions are left as they are.
    #[serde(default)]
    pub unreadable: Vec<DocumentId>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Mirrored {
    pub batch: BatchId,
    /// One for each file that changed, or is still not live.
    pub decisions: Vec<Decision>,
    pub failures: Vec<FailedFile>,
}

/// A file that was refused. Its last good version stays live.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct FailedFile {
    pub document_id: DocumentId,
    pub error: Problem,
}

operations! {
    Mirror(query: MirrorQuery, request: MirrorRequest) -> Mirrored,
        Route::post("/v1/mirror", Submit, "Makes a source's live documents match a folder, judging the change as a whole.").job(Harmless),
        |context| run(context, query, request);
}

fn run(context: &RequestContext<'_>, query: MirrorQuery, request: MirrorRequest) -> Result<Mirrored> {
    let MirrorQuery { source, access, dry_run, force, import } = query;
    let origin = Flags { source, access, ..Flags::default() }.origin(&context.caller)?;
    let (prepare, mut failures) = (sync::prepare(context, &origin)?, Vec::new());
    let mut folder = Folder { changed: Vec::new(), unchanged: request.unchanged, unreadable: request.unreadable };
    for document in request.documents {
        let document = Document::try_from(document)?;
        let id = document.id.clone();
        match prepare(document) {
            Ok(document) => folder.changed.push(document),
            Err(error) => {
                folder.unreadable.push(id.clone());
                failures.push((id, error));
            }
        }
    }
    let mut outcome = mirror::mirror(context, folder, origin.clone(), Options { dry_run, force, import })?;
    sync::published(context, &mut outcome.decisions);
    failures.extend(outcome.failures);
    let failures = failures.into_iter().map(|(document_id, error)| FailedFile { document_id, error: error.into() });
    Ok(Mirrored { batch: outcome.batch, decisions: outcome.decisions, failures: failures.collect() })
}
