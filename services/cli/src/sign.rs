//! `sign`: makes a key, or signs documents with one. It needs no data folder.

use std::{fs::OpenOptions, io::Write, path::Path};

use factwarden_core::{Code, Result, document::Document, error::Context};
use factwarden_formats::{decode, jsonl::DocumentJson};
use factwarden_lifecycle::signature::SecretKey;
use serde_json::json;

use crate::{
    arguments::{Paths, SignArguments},
    files::{read_up_to, signature_of},
    inputs::gather,
    terminal::{Lines, Status, Terminal},
};

pub fn run(asked: SignArguments, terminal: &Terminal) -> Result<Status> {
    let Some(key) = asked.key else { return new_key(&asked.new_key.unwrap_or_default(), terminal) };
    let key = SecretKey::read(&decode(&read_up_to(&key, 1024)?)?).map_err(|error| error.at(key.display()))?;
    let (paths, mut status) = (Paths { paths: asked.paths, root: ".".into(), ..Paths::default() }, Status::Done);
    let (inputs, _) = gather(&paths, terminal)?;
    for input in inputs {
        let signed = input.document.and_then(Document::try_from).and_then(|document| {
            let signature = key.sign(&document);
            let Some(file) = input.file else {
                return terminal.write_json(&DocumentJson::of(&Document { signature: Some(signature), ..document }));
            };
            let beside = signature_of(&file);
            terminal.remark(format!("Signed {}", file.display()));
            std::fs::write(&beside, signature + "\n").context(Code::Storage, beside.display())
        });
        if let Err(error) = signed {
            terminal.error(&error.at(input.place));
            status = Status::Failed;
        }
    }
    Ok(status)
}

fn new_key(path: &Path, terminal: &Terminal) -> Result<Status> {
    let (secret, mut options) = (SecretKey::generate()?, OpenOptions::new());
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let written = options.write(true).create_new(true).open(path).and_then(|mut file| writeln!(file, "{secret}"));
    written.context(Code::Storage, path.display())?;
    let public = SecretKey::read(&secret)?.public();
    let settings =
        ["[[policy.trust.signers]]".to_owned(), "source = \"local\"".to_owned(), format!("key = \"{public}\"")];
    terminal
        .remark(format!("Keep {} secret. Register its public key for your source, in the settings:", path.display()));
    terminal.show_all(&[json!({"key": public})], |_| Lines::default().lines(&settings))
}
