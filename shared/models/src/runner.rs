//! What the models share: loading on first use, tokenising, and remembering results.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use factwarden_core::{Code, Result, error::Context, ids::digest};
use moka::sync::Cache;
use tokenizers::{EncodeInput, Encoding, Tokenizer};

use crate::{
    ModelSettings,
    catalog::Task,
    encoder::{Checkpoint, Encoder, Head, Sequence, States},
    hub::Location,
    queue::Queue,
    tokenizer,
};

pub struct Runner {
    task: Task,
    pub location: Location,
    settings: ModelSettings,
    loading: Mutex<Option<factwarden_core::Error>>,
    model: OnceLock<Model>,
}

pub struct Model {
    tokenizer: Arc<Tokenizer>,
    queue: Queue,
    backend: String,
    pub width: usize,
    pub head: Head,
}

impl Runner {
    pub fn new(task: Task, settings: &ModelSettings) -> Result<Self> {
        Ok(Self {
            task,
            location: Location::new(task, settings)?,
            settings: settings.clone(),
            loading: Mutex::new(None),
            model: OnceLock::new(),
        })
    }

    pub fn version(&self) -> &str {
        &self.location.version
    }

    /// The backend that runs the model, once it is loaded.
    pub fn backend(&self) -> Option<&str> {
        self.model.get().map(|model| model.backend.as_str())
    }

    /// Downloads the model if it is missing, and does not load it.
    pub fn fetch(&self) -> Result<()> {
        self.location.fetch()
    }

    /// Loads the model on first use. A failure is remembered, so that a thousand documents do not each wait for the
    /// same download to time out.
    pub fn model(&self) -> Result<&Model> {
        let mut failure = self.loading.lock().unwrap_or_else(PoisonError::into_inner);
        match (self.model.get(), &*failure) {
            (Some(model), _) => Ok(model),
            (_, Some(error)) => Err(error.clone()),
            _ => self
                .load()
                .inspect_err(|error| *failure = Some(error.clone()))
                .map(|model| self.model.get_or_init(|| model)),
        }
    }

    fn load(&self) -> Result<Model> {
        self.location.fetch()?;
        let folder = &self.location.folder;
        let name_the_model = |error: factwarden_core::Error| error.at(format!("the model in {}", folder.display()));
        let vocabulary = Location::new(self.task.tokenised_like(), &self.settings)?;
        vocabulary.fetch()?;
        let tokenizer = tokenizer::shared(&vocabulary.folder, self.task.max_tokens()).map_err(name_the_model)?;
        let checkpoint = Checkpoint::open(&self.location).map_err(name_the_model)?;
        let head = Head::load(&checkpoint, self.task).map_err(name_the_model)?;
        let width = checkpoint.config.hidden_size;
        let encoder = Encoder::load(checkpoint, self.task, &self.settings, &self.location).map_err(name_the_model)?;
        Ok(Model { tokenizer, backend: encoder.backend(), queue: Queue::start(encoder)?, width, head })
    }

    pub fn cache<T: Clone + Send + Sync + 'static>(&self, entries: u64) -> ResultCache<T> {
        ResultCache(Cache::new(if self.settings.uncached { 0 } else { entries }))
    }
}

impl Model {
    pub fn run<'a, I: Into<EncodeInput<'a>>, T>(
        &self,
        inputs: impl Iterator<Item = I>,
        finish: impl Fn(usize, &Encoding, States) -> T,
    ) -> Result<Vec<T>> {
        let finish = &finish;
        self.queue.run(inputs.enumerate().map(|(at, input)| {
            let encoding = self.tokenizer.encode(input, true).context(Code::Internal, "tokenising")?;
            let sequence = Sequence { ids: encoding.get_ids().to_vec(), segments: encoding.get_type_ids().to_vec() };
            Ok((sequence, move |states| finish(at, &encoding, states)))
        }))
    }
}

/// One model's results, by the hash of their input.
pub struct ResultCache<T>(Cache<String, T>);

impl<T: Clone + Send + Sync + 'static> ResultCache<T> {
    /// Returns a result for each input. Inputs that are not cached are computed, each distinct one only once.
    pub fn get_or_compute<'a>(
        &self,
        inputs: impl Iterator<Item = (&'a str, &'a str)>,
        compute: impl FnOnce(&[(&'a str, &'a str)]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let (mut missing, mut positions) = (Vec::new(), HashMap::new());
        let slot = |input: (&'a str, &'a str)| {
            let (first, second) = input;
            let key = digest(&[first.as_bytes(), second.as_bytes()]);
            self.0.get(&key).ok_or_else(|| {
                *positions.entry(key).or_insert_with(|| {
                    missing.push(input);
                    missing.len() - 1
                })
            })
        };
        let slots: Vec<std::result::Result<T, usize>> = inputs.map(slot).collect();
        let fresh = if missing.is_empty() { Vec::new() } else { compute(&missing)? };
        positions.into_iter().for_each(|(key, position)| self.0.insert(key, fresh[position].clone()));
        Ok(slots.into_iter().map(|slot| slot.unwrap_or_else(|position| fresh[position].clone())).collect())
    }
}
