//! Copies a folder, as it was in a git commit, out of its repository.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
};

use factwarden_core::{Code, Result, error::Context};

use crate::walk::IGNORE_FILE;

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

/// Makes the folder `inside` in `to`, under the same ignore files as it has above it in the repository `from`.
fn imitate_repository(from: &Path, to: &Path, inside: &Path) -> std::io::Result<()> {
    [inside, Path::new(".git")].iter().try_for_each(|folder| std::fs::create_dir_all(to.join(folder)))?;
    let ignore_files =
        inside.ancestors().skip(1).flat_map(|above| [".gitignore", IGNORE_FILE].map(|name| above.join(name)));
    ignore_files
        .filter(|it| from.join(it).is_file())
        .try_for_each(|it| std::fs::copy(from.join(&it), to.join(&it)).map(drop))
}

/// Writes the files into a new folder inside `scratch`, and returns that. It is empty if the commit has no such folder.
pub fn export(folder: &Path, reference: &str, scratch: &Path) -> Result<PathBuf> {
    let git = Git { folder: folder.to_owned(), index: scratch.join("index") };
    let (top, inside) = (git.rev_parse(&["--show-toplevel"])?, git.rev_parse(&["--show-prefix"])?);
    let commit =
        git.rev_parse(&["--verify", "--end-of-options", &format!("{reference}^{{commit}}")]).map_err(|_| {
            Code::InvalidRequest.error(format!("git has no commit {reference:?}; in a shallow clone, fetch it first"))
        })?;
    let (git, repository) = (Git { folder: top.into(), ..git }, scratch.join("repository"));
    let files = repository.join(&inside);
    imitate_repository(&git.folder, &repository, Path::new(&inside)).context(Code::Storage, repository.display())?;
    if let Ok(tree) = git.rev_parse(&["--verify", &format!("{commit}:{inside}")]) {
        let mut prefix = OsString::from("--prefix=");
        prefix.push(files.join(""));
        git.run(&["read-tree".into(), tree.into()])?;
        git.run(&["checkout-index".into(), "--all".into(), prefix])?;
    }
    Ok(files)
}
