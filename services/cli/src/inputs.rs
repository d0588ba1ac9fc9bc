//! Paths into documents, read one at a time. A bad one is an error in its turn, and the rest follow.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::{Component, Path, PathBuf},
};

use factwarden_core::{
    Code, Result,
    document::{Document, MAX_DOCUMENT_BYTES},
    error::Context,
    ids::{DocumentId, digest},
};
use factwarden_formats::{
    format_of,
    jsonl::{self, DocumentJson, MAX_JSON_BYTES},
    too_large,
};
use walkdir::{DirEntry, WalkDir};

use crate::{arguments::Paths, terminal::Terminal};

const UNREADABLE: Code = Code::InvalidDocument;

pub struct Input {
    /// The file, and the line if there are several documents in it.
    pub place: String,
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

/// At most `limit` bytes and one more, so that the caller can refuse the rest unread.
pub fn read_up_to(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let source: std::io::Result<Box<dyn Read>> =
        if path == "-" { Ok(Box::new(std::io::stdin())) } else { File::open(path).map(|file| Box::new(file) as _) };
    source
        .and_then(|source| source.take(limit as u64 + 1).read_to_end(&mut bytes))
        .context(UNREADABLE, path.display())?;
    Ok(bytes)
}

/// The documents, and how many bytes they have in all.
pub fn gather<'a>(paths: &'a Paths, terminal: &Terminal) -> Result<(Inputs<'a>, u64)> {
    let root = paths.root.canonicalize().context(Code::InvalidRequest, format!("--root {}", paths.root.display()))?;
    let files: Vec<(PathBuf, Result<()>)> = paths
        .paths
        .iter()
        .flat_map(|path| if path.is_dir() { walk(path, terminal) } else { vec![(path.clone(), Ok(()))] })
        .collect();
    if paths.id.is_some() && (files.len() != 1 || is_jsonl(&files[0].0)) {
        return Err(Code::InvalidRequest.error("--id names one document, so give it one file, or -"));
    }
    let total = files.iter().filter_map(|(path, _)| path.metadata().ok()).map(|file| file.len()).sum();
    let documents = files.into_iter().flat_map(move |(path, found)| {
        let failed = |error| {
            Box::new(std::iter::once(Input { place: path.display().to_string(), bytes: 0, document: Err(error) }))
                as Inputs<'a>
        };
        found.and_then(|()| open(&path, &root, paths.id.clone())).unwrap_or_else(failed)
    });
    Ok((Box::new(documents), total))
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
            Ok(entry)
                if entry.file_type().is_file()
                    && (is_jsonl(entry.path()) || format_of(&extension(entry.path())).is_some()) =>
            {
                files.push((entry.into_path(), Ok(())))
            }
            Ok(entry) => others.push(entry.into_path()),
            Err(error) => {
                files.push((error.path().unwrap_or(folder).to_owned(), Err(UNREADABLE.error(error.to_string()))))
            }
        }
    }
    for path in others {
        terminal.remark(format!("Skipped {}: it is not a plain .txt, .md, .html or .jsonl file", path.display()));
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
    // Lines can be told apart only in UTF-8. A file that is one document keeps its very bytes.
    let decoded = piped || is_jsonl(path);
    let mut source = BufReader::new(
        encoding_rs_io::DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(decoded)
            .bom_sniffing(decoded)
            .build(source),
    );
    let place = if piped { "standard input".to_owned() } else { path.display().to_string() };
    if is_jsonl(path)
        || piped && id.is_none() && source.fill_buf().is_ok_and(|start| start.trim_ascii_start().starts_with(b"{"))
    {
        return lines(place, source);
    }
    let mut content = Vec::new();
    source.take(MAX_DOCUMENT_BYTES as u64 + 1).read_to_end(&mut content).context(UNREADABLE, "cannot read it")?;
    if content.len() > MAX_DOCUMENT_BYTES {
        return Err(too_large("the document", MAX_DOCUMENT_BYTES));
    }
    let id = match id {
        Some(id) => id,
        // Two texts that were piped in must not replace each other.
        None if piped => format!("stdin/{:.12}", digest(&[&content])).try_into()?,
        None => relative(path, root)?.try_into()?,
    };
    let format =
        format_of(&extension(path)).or_else(|| format_of(&extension(Path::new(id.as_str())))).unwrap_or_default();
    let bytes = content.len() as u64;
    let document = match extension(path).as_str() {
        "json" => jsonl::document(&content),
        other @ ("pdf" | "docx" | "doc" | "xlsx" | "pptx" | "rtf") => {
            Err(UNREADABLE.error(format!("factwarden does not read .{other} files; send their text")))
        }
        _ => Ok(Document { id, title: None, format, content, metadata: serde_json::Value::Null }),
    };
    Ok(Box::new(std::iter::once(Input {
        place,
        bytes,
        document: document.and_then(|document| DocumentJson::of(&document)),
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
            let document = read.context(UNREADABLE, "cannot read it").and_then(|document| DocumentJson::of(&document?));
            return Some(Input { place: format!("{file}, line {number}"), bytes: line.len() as u64, document });
        }
        None
    };
    let mut lines = std::iter::from_fn(next);
    let first = lines.next().ok_or_else(|| UNREADABLE.error("it is empty: it has no documents"))?;
    Ok(Box::new([first].into_iter().chain(lines)))
}

/// With forward slashes on every system.
fn relative(path: &Path, root: &Path) -> Result<String> {
    let path = std::path::absolute(path).context(UNREADABLE, "cannot find it")?;
    let folder = path.parent().unwrap_or(&path).canonicalize().context(UNREADABLE, "cannot find its folder")?;
    let shared = folder.components().zip(root.components()).take_while(|(a, b)| a == b).count();
    let parts = root.components().skip(shared).map(|_| Component::ParentDir).chain(folder.components().skip(shared));
    let names: Option<Vec<&str>> =
        parts.map(Component::as_os_str).chain(path.file_name()).map(|name| name.to_str()).collect();
    Ok(names.ok_or_else(|| UNREADABLE.error("its name is not UTF-8; give it one with --id"))?.join("/"))
}
