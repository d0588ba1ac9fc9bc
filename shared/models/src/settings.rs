//! The settings under `[model]`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Device;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelSet {
    #[default]
    English,
    Multilingual,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    /// int8 where the processor has AVX2 or better, or Arm's dot product, else f32.
    #[default]
    Auto,
    F32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BackendChoice {
    /// The built-in encoder where it can run the model on a CPU, else candle-transformers.
    #[default]
    Auto,
    Candle,
}

/// How an embedder makes one vector from its tokens' states.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pooling {
    Mean,
    /// The first token's state.
    Cls,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    #[serde(skip)]
    pub set: ModelSet,
    /// Each is a folder, or `owner/name@revision` on the Hugging Face Hub.
    pub embedder: Option<String>,
    pub ranker: Option<String>,
    pub nli: Option<String>,
    pub reader: Option<String>,
    /// These replace what the files of a user's own embedder say. The prefix is put before every text.
    pub embedder_pooling: Option<Pooling>,
    pub embedder_prefix: Option<String>,
    /// A model that replaces the built-in instruction classifier. `classifier_label` is its label for an instruction.
    pub classifier: Option<String>,
    pub classifier_label: Option<String>,
    /// Do without the second opinion of the large English judge.
    pub single_judge: bool,
    pub precision: Precision,
    pub device: Device,
    pub backend: BackendChoice,
    /// Where downloads and quantised weights are kept.
    pub cache: Option<PathBuf>,
    /// Never download.
    pub offline: bool,
    /// Compute everything anew, as a benchmark must.
    #[serde(skip)]
    pub uncached: bool,
    /// Use this instruction set in place of the best one, for a benchmark.
    #[serde(skip)]
    pub instruction_set: Option<String>,
}
