//! Reads documents from paths, one at a time. An unreadable one yields an error and does not stop the rest.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::{Component, Path, PathBuf},
};

use factwarden_core::{
    Code, Result,
    error::Context,
    ids::{DocumentId, digest},
};
use factwarden_formats::{
    decode,
    jsonl::{self, DocumentJson, MAX_JSON_BYTES},
    too_large,
};
use serde_json::Value;

use crate::{
    arguments::{Paths, Selection},
    files::{self, UNREADABLE, extension, is_jsonl},
    terminal::Terminal,
    walk::walk,
};

pub struct Input {
    /// The file, and the line if there are several documents in it.
    pub place: String,
    /// The file's path, if the whole file is this one document.
    pub file: Option<PathBuf>,
    pub bytes: u64,
    pub document: Result<DocumentJson>,
}

pub type Inputs<'a> = Box<dyn Iterator<Item = Input> + Send + 'a>;

/// Returns an iterator over the documents, and their total size in bytes.
pub fn gather<'a>(paths: &'a Paths, terminal: &Terminal) -> Result<(Inputs<'a>, u64)> {
    let root = paths.root.canonicalize().context(Code::InvalidRequest, format!("--root {}", paths.root.display()))?;
    let mut files: Vec<(PathBuf, Result<()>)> = Vec::new();
    for path in &paths.paths {
        files.extend(if path.is_dir() {
            in_folder(path, &paths.selection, terminal)?
        } else {
            vec![(path.clone(), Ok(()))]
        });
    }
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
        found.and_then(|()| open(&path, &root, paths.id.clone(), &paths.selection)).unwrap_or_else(failed)
    });
    Ok((Box::new(documents), total))
}

fn in_folder(folder: &Path, selection: &Selection, terminal: &Terminal) -> Result<Vec<(PathBuf, Result<()>)>> {
    let mut walked = walk(folder, selection)?;
    for path in &walked.skipped {
        terminal.remark(format!("Skipped {}: it is a link, or not of a format that is read", path.display()));
    }
    walked.warning().inspect(|warning| terminal.remark_at_end(warning));
    if walked.documents.is_empty() && walked.failures.is_empty() {
        walked.failures.push(
            UNREADABLE.error("the folder has no documents; to read those that .gitignore leaves out, add --no-ignore"),
        );
    }
    let failures = walked.failures.into_iter().map(|error| (folder.to_owned(), Err(error)));
    Ok(walked.documents.into_iter().map(|path| (path, Ok(()))).chain(failures).collect())
}

fn open(path: &Path, root: &Path, id: Option<DocumentId>, selection: &Selection) -> Result<Inputs<'static>> {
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
    let content = files::read_whole(source)?;
    if extension(path) == "json" {
        return listed(&place, &content);
    }
    let id = match id {
        Some(id) => id,
        // The id comes from the content, so that two different piped texts do not replace each other.
        None if piped => format!("stdin/{:.12}", digest(&[&content])).try_into()?,
        None => relative(path, root)?.try_into()?,
    };
    let bytes = content.len() as u64;
    let document = Ok(DocumentJson::of(&files::document(path, id, content, selection)?));
    Ok(Box::new(std::iter::once(Input { place, file: (!piped).then(|| path.to_owned()), bytes, document })))
}

/// Reads a `.json` file, which holds either one document or a list of them.
fn listed(file: &str, content: &[u8]) -> Result<Inputs<'static>> {
    factwarden_formats::check_json(content)?;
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
pub fn relative(path: &Path, root: &Path) -> Result<String> {
    let path = std::path::absolute(path).context(UNREADABLE, "cannot find it")?;
    let folder = path.parent().unwrap_or(&path).canonicalize().context(UNREADABLE, "cannot find its folder")?;
    let shared = folder.components().zip(root.components()).take_while(|(a, b)| a == b).count();
    let parts = root.components().skip(shared).map(|_| Component::ParentDir).chain(folder.components().skip(shared));
    let names: Option<Vec<&str>> =
        parts.map(Component::as_os_str).chain(path.file_name()).map(|name| name.to_str()).collect();
    Ok(names.ok_or_else(|| UNREADABLE.error("its name is not UTF-8; give it one with --id"))?.join("/"))
}
