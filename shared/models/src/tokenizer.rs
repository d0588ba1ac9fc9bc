//! Loads tokenisers. One can take over 100 MB, so the models that were trained from one base share theirs.
//! They are kept until the process ends, because freeing one takes a tenth of a second.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use factwarden_core::{Code, Result, error::Context};
use tokenizers::{Tokenizer, TruncationParams};

type Slot = Arc<Mutex<Option<Arc<Tokenizer>>>>;

pub fn shared(folder: &Path, max_tokens: usize) -> Result<Arc<Tokenizer>> {
    static SLOTS: Mutex<BTreeMap<(PathBuf, usize), Slot>> = Mutex::new(BTreeMap::new());
    // Each has a lock of its own, so that different tokenisers load side by side.
    let slot = SLOTS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .entry((folder.to_owned(), max_tokens))
        .or_default()
        .clone();
    let mut loaded = slot.lock().unwrap_or_else(PoisonError::into_inner);
    let tokenizer = loaded.clone().map_or_else(|| load(folder, max_tokens).map(Arc::new), Ok)?;
    Ok(loaded.insert(tokenizer).clone())
}

fn load(folder: &Path, max_tokens: usize) -> Result<Tokenizer> {
    let mut tokenizer =
        Tokenizer::from_file(folder.join("tokenizer.json")).context(Code::ModelUnavailable, "tokenizer.json")?;
    let truncation = TruncationParams { max_length: max_tokens, ..TruncationParams::default() };
    tokenizer.with_padding(None).with_truncation(Some(truncation)).context(Code::ModelUnavailable, "tokenizer.json")?;
    // The text "[SEP]" in a document must be tokenised as ordinary text, not as the separator token.
    tokenizer.set_encode_special_tokens(true);
    Ok(tokenizer)
}
