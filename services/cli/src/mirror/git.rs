//! Copies a folder, as it was in a git commit, out of its repository.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
};

use factwarden_core::{Code, Result, error::Context};

/// Runs git with an index of its own, so that the repository's index is never touched.
struct Git {
    folder: PathBuf,
    index: PathBuf,
}

impl Git {
    fn run(&self, arguments: &[OsString]) -> Result<String> {
        let output =
            Command::new("git").arg("-C").arg(&self.folder).args(arguments).env("GIT_INDEX_FILE", &self.index).output();
        let output = output.context(Code::InvalidRequest, "--against needs git, which could not be run")?;
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches(['\r', '\n']).to_owned()),
            false => {
                Err(Code::InvalidRequest.error(format!("git: {}", String::from_utf8_lossy(&output.stderr).trim())))
            }
        }
    }

    fn rev_parse(&self, arguments: &[&str]) -> Result<String> {
        self.run(&["rev-parse"].iter().chain(arguments).map(Into::into).collect::<Vec<_>>())
    }
}

/// Writes the files into a new folder inside `scratch`, and returns that. It is empty if the commit has no such folder.
pub fn export(folder: &Path, reference: &str, scratch: &Path) -> Result<PathBuf> {
    let git = Git { folder: folder.to_owned(), index: scratch.join("index") };
    let (top, inside) = (git.rev_parse(&["--show-toplevel"])?, git.rev_parse(&["--show-prefix"])?);
    let commit =
        git.rev_parse(&["--verify", "--end-of-options", &format!("{reference}^{{commit}}")]).map_err(|_| {
            Code::InvalidRequest.error(format!("git has no commit {reference:?}; in a shallow clone, fetch it first"))
        })?;
    let (git, files) = (Git { folder: top.into(), ..git }, scratch.join("files"));
    std::fs::create_dir(&files).context(Code::Storage, files.display())?;
    if let Ok(tree) = git.rev_parse(&["--verify", &format!("{commit}:{inside}")]) {
        let mut prefix = OsString::from("--prefix=");
        prefix.push(files.join(""));
        git.run(&["read-tree".into(), tree.into()])?;
        git.run(&["checkout-index".into(), "--all".into(), prefix])?;
    }
    Ok(files)
}
