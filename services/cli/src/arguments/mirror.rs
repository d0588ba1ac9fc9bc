//! The arguments of `mirror`, and the choice of a folder's files, which `import`, `verify` and `ingest` share.

use std::{path::PathBuf, str::FromStr};

use clap::{Args, ValueEnum};
use factwarden_core::{document::Format, ids::Source};
use serde::Deserialize;

#[derive(Args)]
pub struct MirrorArguments {
    /// A file's id is its path relative to this folder
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// The source whose documents these are; its other documents are deleted [default: local]
    #[arg(long)]
    pub source: Option<Source>,
    /// Access labels, separated by commas. A reader needs one of them
    #[arg(long, value_name = "LABELS")]
    pub access: Option<String>,
    #[command(flatten)]
    pub selection: Selection,
    /// Take the files as the trusted baseline, and check nothing
    #[arg(long, conflicts_with_all = ["against", "owner"])]
    pub import: bool,
    /// These are your team's own edits: list changed facts, and do not hold them (see policy.owners)
    #[arg(long)]
    pub owner: bool,
    /// Follow the folder even if that deletes most of the source
    #[arg(long)]
    pub force: bool,
    /// Judge the change, and record nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Compare with the folder as it is in this git commit, and not with the knowledge base. It is a dry run
    #[arg(long, value_name = "REF")]
    pub against: Option<String>,
    /// Write the result for a pull request check
    #[arg(long)]
    pub format: Option<CheckFormat>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum CheckFormat {
    /// Annotations for GitHub Actions, and a summary in Markdown
    Github,
    /// SARIF 2.1.0
    Sarif,
}

/// Which files of a folder are read, and as what.
#[derive(Args, Clone, Default)]
pub struct Selection {
    /// Only the files that match, as in .gitignore; may be repeated
    #[arg(long, value_name = "PATTERN")]
    pub include: Vec<String>,
    /// Leave out the files and folders that match; may be repeated
    #[arg(long, value_name = "PATTERN")]
    pub exclude: Vec<String>,
    /// Read a further extension as a format, such as markerb=markdown; may be repeated
    #[arg(long = "extension", value_name = "EXT=FORMAT")]
    pub extensions: Vec<Extension>,
    /// Also read what .gitignore and .factwardenignore leave out
    #[arg(long)]
    pub no_ignore: bool,
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Extension {
    /// It is in lower case, and starts with a dot.
    pub suffix: String,
    pub format: Format,
}

impl FromStr for Extension {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = text.split_once('=').and_then(|(extension, format)| {
            let extension = Some(extension.trim().trim_start_matches(['*', '.'])).filter(|it| !it.is_empty())?;
            let format = factwarden_formats::format_named(format.trim())?;
            Some(Self { suffix: format!(".{}", extension.to_lowercase()), format })
        });
        parsed.ok_or_else(|| "write an extension and a format, such as markerb=markdown or page=html".to_owned())
    }
}

impl TryFrom<String> for Extension {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
