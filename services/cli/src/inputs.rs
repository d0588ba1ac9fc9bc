//! Reads documents from paths, one at a time. An unreadable one yields an error and does not stop the rest.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::{Component, Path, PathBuf},
};

use factwarden_core::{
    Code, Error, Result,
    document::{Document, MAX_FILE_BYTES},
    error::Context,
    ids::{DocumentId, digest},
};
use factwarden_formats::{
    decode, format_of,
    jsonl::{self, DocumentJson, MAX_JSON_BYTES},
    recognise, too_large,
};
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use crate::{arguments::Paths, terminal::Terminal};

const UNREADABLE: Code = Code::InvalidDocument;

pub struct Input {
    /// The file, and the line if there are several documents in it.
    pub place: String,
    /// The file's path, if the whole file is this one document.
    pub file: Option<PathBuf>,
    pub bytes: u64,
    pub document: Result<DocumentJson>,
}

pub type Inputs<'a> = Box<dyn Iterator<Item = Input> + Send + 'a>;

pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn is_jsonl(path: &Path) -> bool {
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

/// Returns an iterator over the documents, and their total size in bytes.
pub fn gather<'a>(paths: &'a Paths, terminal: &Terminal) -> Result<(Inputs<'a>, u64)> {
    let root = paths.root.canonicalize().context(Code::InvalidRequest, format!("--root {}", paths.root.display()))?;
    let files: Vec<(PathBuf, Result<()>)> = paths
        .paths
        .iter()
        .flat_map(|path| if path.is_dir() { walk(path, terminal) } else { vec![(path.clone(), Ok(()))] })
        .collect();
    if paths.id.is_some() && !matches!(files.as_slice(), [(path, _)] if !is_jsonl(path)) {
        return Err(Code::InvalidRequest.error("--id names one document, so give it one file, or -"));
    }
    let total = files.iter().filter_map(|(path, _)| path.metadata().ok()).map(|file| file.len()).sum();
    let documents = files.into_iter().flat_map(move |(path, found)| {
        let failed = |error| {
            Box::new(std::iter::once(Input {
                place: path.display().to_string(),
                file: None,
                bytes: 0,
                document: Err(error),
            })) as Inputs<'a>
        };
        found.and_then(|()| open(&path, &root, paths.id.clone())).unwrap_or_else(failed)
    });
    Ok((Box::new(documents), total))
}

pub fn signature_of(file: &Path) -> PathBuf {
    file.with_added_extension("sig")
}

/// Returns whether the file is in a supported format. A file with no extension is recognised by its content.
fn is_document(path: &Path) -> bool {
    let recognised =
        || read_up_to(path, MAX_FILE_BYTES).is_ok_and(|bytes| matches!(recognise("", &bytes), Ok(Some(_))));
    is_jsonl(path) || format_of(&extension(path)).is_some() || path.extension().is_none() && recognised()
}

fn walk(folder: &Path, terminal: &Terminal) -> Vec<(PathBuf, Result<()>)> {
    let wanted = |entry: &DirEntry| {
        entry.depth() == 0
            || !entry.file_name().as_encoded_bytes().starts_with(b".") && !entry.path().join("ledger.sqlite").exists()
    };
    let (mut files, mut others) = (Vec::new(), Vec::new());
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(wanted) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) if extension(entry.path()) == "sig" => {}
            Ok(entry) if entry.file_type().is_file() && is_document(entry.path()) => {
                files.push((entry.into_path(), Ok(())))
            }
            Ok(entry) => others.push(entry.into_path()),
            Err(error) => {
                files.push((error.path().unwrap_or(folder).to_owned(), Err(UNREADABLE.error(error.to_string()))))
            }
        }
    }
    for path in others {
        terminal.remark(format!("Skipped {}: it is a link, or not of a format that is read", path.display()));
    }
    if files.is_empty() {
        files.push((folder.to_owned(), Err(UNREADABLE.error("the folder has no documents"))));
    }
    files
}

fn open(path: &Path, root: &Path, id: Option<DocumentId>) -> Result<Inputs<'static>> {
    let piped = path == "-";
    let source: Box<dyn Read + Send> = if piped {
        Box::new(std::io::stdin())
    } else {
        Box::new(File::open(path).context(UNREADABLE, "cannot open it")?)
    };
    let place = if piped { "standard input".to_owned() } else { path.display().to_string() };
    let mut source = BufReader::new(source);
    let start = source.fill_buf().context(UNREADABLE, "cannot read it")?;
    let first = start.iter().find(|byte| byte.is_ascii_graphic());
    if is_jsonl(path) || piped && id.is_none() && first == Some(&b'{') {
        // Convert to UTF-8 first, because splitting at newline bytes would break UTF-16.
        let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
        return lines(place, BufReader::new(decoded));
    }
    let mut content = Vec::new();
    source.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut content).context(UNREADABLE, "cannot read it")?;
    if content.len() > MAX_FILE_BYTES {
        return Err(too_large("the file", MAX_FILE_BYTES));
    }
    if extension(path) == "json" {
        return listed(&place, &content);
    }
    let id = match id {
        Some(id) => id,
        // The id comes from the content, so that two different piped texts do not replace each other.
        None if piped => format!("stdin/{:.12}", digest(&[&content])).try_into()?,
        None => relative(path, root)?.try_into()?,
    };
    let name = if format_of(&extension(path)).is_some() { &place } else { id.as_str() };
    let (format, bytes) = (recognise(name, &content)?.unwrap_or_default(), content.len() as u64);
    let beside = Some(signature_of(path)).filter(|beside| !piped && beside.exists());
    let signature =
        beside.map(|beside| Ok::<_, Error>(decode(&read_up_to(&beside, 1024)?)?.trim().to_owned())).transpose()?;
    let document = Ok(DocumentJson::of(&Document { signature, ..Document::new(id, format, content) }));
    Ok(Box::new(std::iter::once(Input { place, file: (!piped).then(|| path.to_owned()), bytes, document })))
}

/// Reads a `.json` file, which holds either one document or a list of them.
fn listed(file: &str, content: &[u8]) -> Result<Inputs<'static>> {
    let items = match serde_json::from_str(&decode(content)?).context(UNREADABLE, "it is not JSON")? {
        Value::Array(items) if items.is_empty() => return Err(UNREADABLE.error("it is empty: it has no documents")),
        Value::Array(items) => items,
        one => vec![one],
    };
    let (file, bytes) = (file.to_owned(), (content.len() / items.len()) as u64);
    Ok(Box::new(items.into_iter().zip(1..).map(move |(item, number): (Value, usize)| {
        let document = jsonl::document(item.to_string().as_bytes()).map(|document| DocumentJson::of(&document));
        Input { place: format!("{file}, document {number}"), file: None, bytes, document }
    })))
}

fn lines(file: String, mut source: impl BufRead + Send + 'static) -> Result<Inputs<'static>> {
    let (mut number, mut broken) = (0, false);
    let next = move || {
        while !broken {
            let mut line = Vec::new();
            number += 1;
            let read = match source.by_ref().take(MAX_JSON_BYTES as u64).read_until(b'\n', &mut line) {
                Ok(0) => return None,
                Ok(_) if line.trim_ascii().is_empty() => continue,
                Ok(MAX_JSON_BYTES) if !line.ends_with(b"\n") => {
                    source.skip_until(b'\n').map(|_| Err(too_large("the line", MAX_JSON_BYTES)))
                }
                read => read.map(|_| jsonl::document(line.trim_ascii_end())),
            };
            broken = read.is_err();
            let document =
                read.context(UNREADABLE, "cannot read it").and_then(|document| Ok(DocumentJson::of(&document?)));
            return Some(Input {
                place: format!("{file}, line {number}"),
                file: None,
                bytes: line.len() as u64,
                document,
            });
        }
        None
    };
    let mut lines = std::iter::from_fn(next);
    let first = lines.next().ok_or_else(|| UNREADABLE.error("it is empty: it has no documents"))?;
    Ok(Box::new([first].into_iter().chain(lines)))
}

/// Returns the path relative to `root`, with forward slashes on every system.
fn relative(path: &Path, root: &Path) -> Result<String> {
    let path = std::path::absolute(path).context(UNREADABLE, "cannot find it")?;
    let folder = path.parent().unwrap_or(&path).canonicalize().context(UNREADABLE, "cannot find its folder")?;
    let shared = folder.components().zip(root.components()).take_while(|(a, b)| a == b).count();
    let parts = root.components().skip(shared).map(|_| Component::ParentDir).chain(folder.components().skip(shared));
    let names: Option<Vec<&str>> =
        parts.map(Component::as_os_str).chain(path.file_name()).map(|name| name.to_str()).collect();
    Ok(names.ok_or_else(|| UNREADABLE.error("its name is not UTF-8; give it one with --id"))?.join("/"))
}
