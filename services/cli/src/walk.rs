//! Finds the documents in a folder.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use factwarden_core::{Code, Error, Result, document::MAX_FILE_BYTES, error::Context};
use factwarden_formats::{format_of, recognise};
use ignore::{
    WalkBuilder,
    gitignore::{Gitignore, GitignoreBuilder},
};

use crate::{
    arguments::Selection,
    files::{UNREADABLE, extension, given_format, is_jsonl, read_up_to},
};

pub const IGNORE_FILE: &str = ".factwardenignore";

#[derive(Default)]
pub struct Walked {
    /// The files in a format that is read, by name.
    pub documents: Vec<PathBuf>,
    /// Links, and files in other formats.
    pub skipped: Vec<PathBuf>,
    /// What could not be listed.
    pub failures: Vec<Error>,
}

impl Walked {
    /// Counts the skipped files by extension, if they are most of the folder.
    pub fn warning(&self) -> Option<String> {
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        self.skipped.iter().for_each(|path| *counts.entry(extension(path)).or_default() += 1);
        let count = |(extension, count): (&String, &usize)| match extension.as_str() {
            "" => format!("{count} with no extension"),
            _ => format!("{count} .{extension}"),
        };
        let counts = counts.iter().map(count).collect::<Vec<_>>().join(", ");
        (self.skipped.len() > self.documents.len()).then(|| {
            format!("Warning: most files were skipped ({counts}). To read one kind, add for example --extension EXT=markdown.")
        })
    }
}

/// Returns whether the file is in a supported format. An archive, or a file with no extension, is recognised by its content.
fn is_document(path: &Path, selection: &Selection) -> bool {
    // A file that cannot be opened counts as a document, so that it is reported and not taken for deleted.
    let recognised =
        || read_up_to(path, MAX_FILE_BYTES).ok().is_none_or(|bytes| matches!(recognise("", &bytes), Ok(Some(_))));
    let is_named = is_jsonl(path) || format_of(&extension(path)).or(given_format(path, selection)).is_some();
    is_named || ["", "zip"].contains(&extension(path).as_str()) && recognised()
}

fn matcher(patterns: &[String]) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new("");
    for pattern in patterns {
        builder
            .add_line(None, pattern.trim_start_matches("./"))
            .context(Code::InvalidRequest, "--include or --exclude")?;
    }
    builder.build().context(Code::InvalidRequest, "--include or --exclude")
}

/// Hidden files and data folders are always left out. Only the `.gitignore` files of the folder's own repository count.
pub fn walk(folder: &Path, selection: &Selection) -> Result<Walked> {
    let (included, excluded) = (matcher(&selection.include)?, matcher(&selection.exclude)?);
    let absolute = folder.canonicalize().context(UNREADABLE, folder.display())?;
    let in_repository = absolute.ancestors().any(|it| it.join(".git").exists());
    let mut builder = WalkBuilder::new(folder);
    builder.standard_filters(false).sort_by_file_name(Ord::cmp).parents(in_repository).require_git(in_repository);
    if !selection.no_ignore {
        builder.git_ignore(true).add_custom_ignore_filename(IGNORE_FILE);
    }
    let root = folder.to_owned();
    builder.filter_entry(move |entry| {
        let (is_folder, inside) = (entry.file_type().is_some_and(|it| it.is_dir()), entry.path().strip_prefix(&root));
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_chosen = |inside: &Path| {
            let is_included =
                is_folder || included.is_empty() || included.matched_path_or_any_parents(inside, false).is_ignore();
            is_included && !excluded.matched(inside, is_folder).is_ignore()
        };
        !is_hidden && inside.is_ok_and(is_chosen) && !(is_folder && entry.path().join("ledger.sqlite").exists())
    });
    let mut walked = Walked::default();
    for entry in builder.build() {
        match entry.map(|entry| (entry.file_type(), entry.into_path())) {
            Ok((_, path)) if path == folder || extension(&path) == "sig" => {}
            Ok((Some(kind), _)) if kind.is_dir() => {}
            Ok((Some(kind), path)) if kind.is_file() && is_document(&path, selection) => walked.documents.push(path),
            Ok((_, path)) => walked.skipped.push(path),
            Err(error) => walked.failures.push(UNREADABLE.error(error.to_string())),
        }
    }
    Ok(walked)
}
