//! Reads one file, and turns its bytes into a document.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use factwarden_core::{
    Code, Error, Result,
    document::{Document, Format, MAX_FILE_BYTES},
    error::Context,
    ids::DocumentId,
};
use factwarden_formats::{decode, format_of, recognise, too_large};

use crate::arguments::Selection;

pub const UNREADABLE: Code = Code::InvalidDocument;

pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn is_jsonl(path: &Path) -> bool {
    ["jsonl", "ndjson"].contains(&extension(path).as_str())
}

/// Reads at most `limit + 1` bytes, so that the caller can detect an oversized file without reading all of it.
pub fn read_up_to(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let source: std::io::Result<Box<dyn Read>> =
        if path == "-" { Ok(Box::new(std::io::stdin())) } else { File::open(path).map(|file| Box::new(file) as _) };
    source
        .and_then(|source| source.take(limit as u64 + 1).read_to_end(&mut bytes))
        .context(UNREADABLE, path.display())?;
    Ok(bytes)
}

pub fn signature_of(file: &Path) -> PathBuf {
    file.with_added_extension("sig")
}

pub fn read_whole(source: impl Read) -> Result<Vec<u8>> {
    let mut content = Vec::new();
    source.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut content).context(UNREADABLE, "cannot read it")?;
    if content.len() > MAX_FILE_BYTES { Err(too_large("the file", MAX_FILE_BYTES)) } else { Ok(content) }
}

/// Returns the format that `--extension` gives the file, if any.
pub fn given_format(path: &Path, selection: &Selection) -> Option<Format> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    selection.extensions.iter().find(|it| name.ends_with(&it.suffix)).map(|it| it.format)
}

/// Makes a document of a file's content, with the signature that lies beside the file.
pub fn document(path: &Path, id: DocumentId, content: Vec<u8>, selection: &Selection) -> Result<Document> {
    let name = if format_of(&extension(path)).is_some() { path.display().to_string() } else { id.to_string() };
    let found = recognise(&name, &content)?;
    let format = found.filter(|found| !found.is_text()).or(given_format(path, selection)).or(found).unwrap_or_default();
    let beside = Some(signature_of(path)).filter(|beside| path != "-" && beside.exists());
    let signature =
        beside.map(|beside| Ok::<_, Error>(decode(&read_up_to(&beside, 1024)?)?.trim().to_owned())).transpose()?;
    Ok(Document { signature, ..Document::new(id, format, content) })
}
