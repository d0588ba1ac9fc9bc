//! Finds a model's files: in a folder that the user named, or downloaded once from the Hugging Face Hub.

use std::{fs, path::PathBuf, time::UNIX_EPOCH};

use factwarden_core::{Code, Result, error::Context, ids::digest, pattern};
use serde_json::Value;

use crate::{
    ModelSettings,
    catalog::{FILES, Task},
    download::Download,
};

const UNAVAILABLE: Code = Code::ModelUnavailable;
/// The files in which sentence-transformers states an embedder's pooling and its prompts. A model may have neither.
pub const USAGE_FILES: [&str; 2] = ["1_Pooling/config.json", "config_sentence_transformers.json"];

pub struct Location {
    /// Identifies these exact weights in decision records and in the index.
    pub version: String,
    pub folder: PathBuf,
    pub cache: PathBuf,
    pub delta: Option<&'static [u8]>,
    download: Option<Download>,
    is_own_embedder: bool,
}

impl Location {
    pub fn new(task: Task, settings: &ModelSettings) -> Result<Self> {
        let cache = settings.cache.clone().or_else(|| Some(dirs::cache_dir()?.join("factwarden")));
        let cache = cache
            .ok_or_else(|| Code::InvalidSetting.error("there is no home folder to keep models in; set model.cache"))?;
        let (model, hashes) = task.model(settings);
        let is_own_embedder = task == Task::Embed && hashes.is_none();
        if let Some(parts) = pattern!(r"^(\w[\w.-]*/\w[\w.-]*)@(\w[\w.-]*)$").captures(model) {
            let download = Download {
                name: parts[1].to_owned(),
                revision: parts[2].to_owned(),
                hashes,
                offline: settings.offline,
            };
            let delta = task.delta(settings);
            return Ok(Self {
                version: delta.map_or_else(|| model.to_owned(), |delta| format!("{model}+{:.16}", digest(&[delta]))),
                delta,
                folder: cache.join(&parts[1]).join(&parts[2]),
                cache,
                download: Some(download),
                is_own_embedder,
            });
        }
        let folder = PathBuf::from(model);
        let mut stamp = String::new();
        for file in FILES {
            let what = format!(
                "{} must be owner/name@revision, or a folder with {}; {model}/{file}",
                task.setting(),
                FILES.join(", ")
            );
            let found = fs::metadata(folder.join(file)).context(UNAVAILABLE, what)?;
            let changed = found.modified().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
            stamp += &format!("{} {} ", found.len(), changed.as_secs());
        }
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        Ok(Self {
            version: format!("{name}@{:.16}", digest(&[stamp.as_bytes()])),
            folder,
            cache,
            delta: None,
            download: None,
            is_own_embedder,
        })
    }

    /// Reads one of [`USAGE_FILES`], and gives null if the model has none.
    pub fn usage_file(&self, file: &str) -> Result<Value> {
        self.fetch()?;
        let path = self.folder.join(file);
        if !path.exists() {
            return Ok(Value::Null);
        }
        serde_json::from_slice(&fs::read(&path).context(UNAVAILABLE, path.display())?)
            .context(UNAVAILABLE, path.display())
    }

    fn fetch_usage_files(&self, download: &Download) -> Result<()> {
        for file in USAGE_FILES {
            let (Some(text), path) = (download.small_file(file)?, self.folder.join(file)) else { continue };
            let written =
                fs::create_dir_all(path.parent().unwrap_or(&self.folder)).and_then(|()| fs::write(&path, text));
            written.context(UNAVAILABLE, path.display())?;
        }
        Ok(())
    }

    /// Downloads what is missing.
    pub fn fetch(&self) -> Result<()> {
        let Some(download) = &self.download else { return Ok(()) };
        let missing = || FILES.iter().enumerate().filter(|(_, file)| !self.folder.join(file).exists());
        if missing().next().is_none() {
            return Ok(());
        }
        let (name, folder) = (&download.name, self.folder.display());
        if download.offline {
            return Err(UNAVAILABLE.error(format!(
                "the model {name} is not in {folder}, and downloads are off (model.offline or HF_HUB_OFFLINE)"
            )));
        }
        let lock = fs::create_dir_all(&self.folder).and_then(|()| fs::File::create(self.folder.join(".lock")));
        let _lock = lock
            .and_then(|lock| lock.lock().map(|()| lock))
            .context(UNAVAILABLE, format!("cannot write to {folder}"))?;
        // These come first, so that a model whose weights are there has all the files that it will ever have.
        if self.is_own_embedder && missing().next().is_some() {
            self.fetch_usage_files(download).map_err(|error| error.at(format!("cannot get the model {name}")))?;
        }
        missing().try_for_each(|(at, file)| {
            download.file(file, download.hashes.map(|hashes| hashes[at]), &self.folder).map_err(|error| {
                UNAVAILABLE.error(format!(
                    "cannot get the model {name}: {error}. To work offline, put {} in {folder}",
                    FILES.join(", ")
                ))
            })
        })
    }
}
