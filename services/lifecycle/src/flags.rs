//! What a request says about the document that it sends.

use std::collections::BTreeSet;

use factwarden_core::{
    Code, Result,
    caller::Caller,
    document::{Document, Origin},
    error::Context,
    ids::{BatchId, DocumentId, Label, Source},
};
use factwarden_formats::{jsonl::DocumentJson, recognise};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize, utoipa::IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Flags {
    /// Who the document comes from. By default the key's first source, or `local`.
    #[param(value_type = Option<String>)]
    pub source: Option<Source>,
    /// Groups documents, so that they can be rolled back together.
    #[param(value_type = Option<String>)]
    pub batch: Option<BatchId>,
    /// Access labels, separated by commas. A reader needs one of them to be shown the text.
    pub access: Option<String>,
    /// Judge, and record nothing.
    #[serde(alias = "dry-run")]
    pub dry_run: bool,
    /// Replay the golden questions too. An ingest always does.
    pub golden: bool,
    /// The body is not JSON but a file's own bytes, and this is its id.
    #[param(value_type = Option<String>)]
    pub file: Option<DocumentId>,
    /// Of that file, as `factwarden sign` makes it.
    pub signature: Option<String>,
}

impl Flags {
    /// Parses the request body as a JSON document, or as a file's raw bytes if `file` is set.
    pub fn document(&self, body: &[u8]) -> Result<DocumentJson> {
        match (&self.file, self.signature.clone()) {
            (Some(id), signature) => {
                let format = recognise(id.as_str(), body)?.unwrap_or_default();
                Ok(DocumentJson::of(&Document { signature, ..Document::new(id.clone(), format, body) }))
            }
            (None, Some(_)) => {
                Err(Code::InvalidRequest.error("with JSON, send \"signature\" as a field beside \"text\""))
            }
            (None, None) => {
                factwarden_formats::check_json(body)?;
                serde_json::from_slice(body)
                    .context(Code::InvalidRequest, "the JSON body (to send a file's own bytes, add ?file=NAME)")
            }
        }
    }

    /// Returns the access labels, sorted and without repeats.
    pub fn labels(&self) -> Result<Vec<Label>> {
        let labels = self.access.iter().flat_map(|labels| labels.split(',')).map(|label| label.trim().parse());
        Ok(labels.collect::<Result<BTreeSet<_>>>()?.into_iter().collect())
    }

    /// Returns the document's source, batch and access labels. The caller's key must allow the source and the labels.
    pub fn origin(&self, caller: &Caller) -> Result<Origin> {
        let access = self.labels()?;
        caller.require_labels(&access)?;
        let batch = self.batch.clone().unwrap_or_else(BatchId::generate);
        Ok(Origin { source: caller.source(self.source.clone())?, batch, access })
    }
}
