//! Open WebUI's external document loader: a file's bytes come in, and the text to index goes back.

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    caller::Permission::Submit,
    document::{Document, State, Version},
    ids::{DocumentId, Source, VersionId},
    pattern,
    text::{ParsedDocument, Span},
};
use factwarden_formats::jsonl::DocumentJson;
use factwarden_http::{Method, Route};
use factwarden_lifecycle::Flags;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{intake, operation::Operation};

#[derive(Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Upload {
    /// The file's name, percent-encoded.
    pub filename: String,
    /// Who uploads it. Each user's files have ids of their own, so that nobody is given another's file of the same name.
    pub user: Option<String>,
    /// Open WebUI may send this in place of the user's id. It is not read, and only shows that there are users.
    pub token: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LoadedFile {
    pub page_content: String,
    pub metadata: LoadedVersion,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LoadedVersion {
    pub factwarden_document: DocumentId,
    pub factwarden_version: VersionId,
    pub factwarden_source: Source,
    /// If the upload stays out and this is the last good text: why, with a link to the decision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub factwarden_held: Option<String>,
}

pub struct Process;

impl Operation for Process {
    type Query = Upload;
    type Body = DocumentJson;
    type Reply = LoadedFile;
    const ROUTE: Route = Route {
        method: Method::Put,
        headers: &[("X-Filename", "filename"), ("X-OpenWebUI-User-Id", "user"), ("X-OpenWebUI-User-Jwt", "token")],
        ..Route::post(
            "/v1/open-webui/process",
            Submit,
            "Open WebUI's document loader: ingests a file, and gives its text.",
        )
    };

    fn body(upload: &Upload, bytes: &[u8]) -> Result<DocumentJson> {
        // Open WebUI puts a new UUID in front of the name at each upload.
        let name = pattern!(r"^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}_").replace(&upload.filename, "");
        let folder = upload.user.as_ref().map(|user| format!("{user}/")).unwrap_or_default();
        Flags { file: Some(format!("{folder}{name}").try_into()?), ..Flags::default() }.document(bytes)
    }

    fn run(context: &RequestContext<'_>, upload: Upload, file: DocumentJson) -> Result<LoadedFile> {
        let decision = intake::ingest(context, Document::try_from(file)?, &super::flags(context))?;
        let refusal = (decision.state != Some(State::Live)).then(|| super::refusal(context, &decision));
        let live = context.corpus.ledger.live(&context.corpus.tenant, &decision.document_id)?;
        let may_be_anothers = upload.user.is_none() && upload.token.is_some();
        let is_own = |live: &Version| {
            live.id == decision.version_id || !may_be_anothers && context.caller.may_act_on(&live.origin)
        };
        let Some(live) = live.filter(is_own) else {
            return Err(Code::Conflict.error(refusal.unwrap_or_else(|| "it was withdrawn meanwhile".to_owned())));
        };
        let metadata = LoadedVersion {
            factwarden_document: live.document_id.clone(),
            factwarden_version: live.id.clone(),
            factwarden_source: live.origin.source.clone(),
            factwarden_held: refusal,
        };
        Ok(LoadedFile { page_content: without_struck(&context.corpus.document(live)?.parsed), metadata })
    }
}

/// Struck-out words are no claims, and in extracted text nothing would show that they were struck out.
fn without_struck(parsed: &ParsedDocument) -> String {
    let (mut text, mut from) = (String::new(), 0);
    for struck in &parsed.struck {
        text += Span::from(from..struck.span.start.max(from)).of(&parsed.text);
        from = struck.span.end.max(from);
    }
    text + Span::from(from..parsed.text.len()).of(&parsed.text)
}
