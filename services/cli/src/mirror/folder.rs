//! Reads a folder, and sends the files that differ from their live versions.

use std::{collections::HashMap, fs::File, path::Path};

use factwarden_api::{Flags, ListDocuments, Mirror, MirrorQuery, MirrorRequest, Mirrored, Nothing, OfSource};
use factwarden_core::{
    Code, Error, Result,
    document::{Document, Version},
    error::Context,
    ids::DocumentId,
};
use factwarden_formats::jsonl::DocumentJson;

use crate::{
    arguments::Selection,
    files::{self, UNREADABLE, is_jsonl},
    inputs::relative,
    target::Operations,
    walk::walk,
};

pub struct Sent {
    pub mirrored: Mirrored,
    pub unchanged: usize,
    /// Every file that could not be read, here or by the service.
    pub failures: Vec<Error>,
    pub warning: Option<String>,
}

pub fn mirror(target: &impl Operations, folder: &Path, selection: &Selection, query: MirrorQuery) -> Result<Sent> {
    if !folder.is_dir() {
        return Err(Code::InvalidRequest.error(format!("{} is not a folder", folder.display())));
    }
    let (root, mut walked) = (folder.canonicalize().context(UNREADABLE, folder.display())?, walk(folder, selection)?);
    if let Some(error) = walked.failures.pop() {
        return Err(error.at("nothing was changed, because files that cannot be listed would count as deleted"));
    }
    // A line of JSONL has an id of its own, and is not a file.
    walked.skipped.extend(walked.documents.extract_if(.., |path| is_jsonl(path)));
    let live = target.call::<ListDocuments>(OfSource { source: query.source.clone() }, Nothing {})?;
    let live: HashMap<&DocumentId, &Version> = live.iter().map(|version| (&version.document_id, version)).collect();
    let access = Flags { access: query.access.clone(), ..Flags::default() }.labels()?;
    let is_live = |document: &Document| {
        live.get(&document.id)
            .is_some_and(|it| it.origin.access == access && it.content_hash == document.content_hash())
    };
    let (mut request, mut failures) = (MirrorRequest::default(), Vec::new());
    for path in &walked.documents {
        let id = relative(path, &root).and_then(DocumentId::try_from);
        match id.clone().and_then(|id| read(path, id, selection)) {
            Ok(document) if is_live(&document) => request.unchanged.push(document.id),
            Ok(document) => request.documents.push(DocumentJson::of(&document)),
            Err(error) => {
                request.unreadable.extend(id.ok());
                failures.push(error.at(path.display()));
            }
        }
    }
    let (unchanged, mut mirrored) = (request.unchanged.len(), target.call::<Mirror>(query, request)?);
    let refused = mirrored.failures.drain(..);
    failures.extend(refused.map(|it| Error::from(it.error).at(folder.join(it.document_id.as_str()).display())));
    Ok(Sent { mirrored, unchanged, failures, warning: walked.warning() })
}

fn read(path: &Path, id: DocumentId, selection: &Selection) -> Result<Document> {
    let content = files::read_whole(File::open(path).context(UNREADABLE, "cannot open it")?)?;
    files::document(path, id, content, selection)
}
