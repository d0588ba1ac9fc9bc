//! A Hugging Face checkpoint of the BERT, RoBERTa or DeBERTa-v3 family: its configuration and its tensors.

use std::{collections::BTreeMap, fs, ops::Range, path::Path};

use candle_core::{DType, Device, Tensor};
use factwarden_core::{Result, error::Context};
use memmap2::Mmap;
use safetensors::{SafeTensors, tensor::Metadata};
use serde::Deserialize;

use super::{BROKEN, attention::WIDE, cpu, delta::Delta, lanes::Norm};
use crate::hub::Location;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Family {
    #[serde(rename = "bert")]
    Bert,
    #[serde(rename = "roberta", alias = "xlm-roberta")]
    Roberta,
    #[serde(rename = "deberta-v2")]
    Deberta,
}

#[derive(Debug, Deserialize)]
pub struct Config {
    pub model_type: Family,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_attention_heads: usize,
    pub num_hidden_layers: usize,
    pub max_position_embeddings: usize,
    hidden_act: String,
    layer_norm_eps: f32,
    #[serde(default)]
    pub pad_token_id: usize,
    #[serde(default)]
    pub id2label: BTreeMap<usize, String>,
    #[serde(default)]
    pub position_buckets: usize,
    #[serde(default)]
    share_att_key: bool,
    #[serde(default)]
    conv_kernel_size: usize,
}

/// A mapped safetensors file. Only the pages that are read take memory.
pub struct Tensors {
    bytes: Mmap,
    start: usize,
    index: Metadata,
}

impl Tensors {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = fs::File::open(path).and_then(|file| cpu::map(&file)).context(BROKEN, path.display())?;
        let (header, index) = SafeTensors::read_metadata(&bytes).context(BROKEN, path.display())?;
        Ok(Self { bytes, start: 8 + header, index })
    }

    pub fn bytes(&self, name: &str) -> Result<&[u8]> {
        let (from, to) =
            self.index.info(name).ok_or_else(|| BROKEN.error(format!("it has no tensor {name}")))?.data_offsets;
        Ok(&self.bytes[self.start + from..self.start + to])
    }
}

pub struct Checkpoint {
    pub config: Config,
    tensors: Tensors,
    delta: Option<Delta>,
}

impl Checkpoint {
    pub fn open(location: &Location) -> Result<Self> {
        let folder = &location.folder;
        let config = fs::read(folder.join("config.json")).context(BROKEN, "config.json")?;
        let config: Config = serde_json::from_slice(&config).context(BROKEN, "config.json")?;
        let head_size = config.hidden_size.checked_div(config.num_attention_heads).unwrap_or_default();
        let v3 = config.share_att_key && config.position_buckets > 0 && config.conv_kernel_size == 0;
        if config.hidden_act != "gelu"
            || head_size == 0
            || !head_size.is_multiple_of(WIDE)
            || config.model_type == Family::Deberta && !v3
        {
            return Err(BROKEN
                .error("it must be a BERT, RoBERTa or DeBERTa-v3 with GELU and a head size that is a multiple of 32"));
        }
        let delta = location.delta.map(Delta::open).transpose()?;
        Ok(Self { config, tensors: Tensors::open(&folder.join("model.safetensors"))?, delta })
    }

    /// Maps the file again, so that the pages read so far no longer count as this process's memory.
    pub fn reopen(self, location: &Location) -> Result<Self> {
        drop(self);
        Self::open(location)
    }

    fn full_name(&self, name: &str) -> Option<String> {
        let mut names = ["", "bert.", "roberta.", "deberta."].iter().map(|prefix| format!("{prefix}{name}"));
        names.find(|name| self.tensors.index.info(name).is_some())
    }

    pub fn has(&self, name: &str) -> bool {
        self.full_name(name).is_some()
    }

    /// A tensor as f32, with the delta merged in.
    pub fn tensor(&self, name: &str) -> Result<Tensor> {
        let base = || self.part(name, None);
        self.delta.as_ref().map_or_else(base, |delta| delta.merged(name, base))
    }

    /// Reads some or all rows of a tensor as f32, without the delta.
    pub fn part(&self, name: &str, rows: Option<Range<usize>>) -> Result<Tensor> {
        let found = self.full_name(name).and_then(|name| Some((self.tensors.index.info(&name)?, name)));
        let (info, name) =
            found.ok_or_else(|| BROKEN.error(format!("it has no tensor {name}, so it is not a model for this job")))?;
        let (mut bytes, mut shape) = (self.tensors.bytes(&name)?, info.shape.clone());
        if let (Some(rows), Some(count @ 1..)) = (rows, shape.first_mut()) {
            let size = bytes.len() / *count;
            bytes = bytes
                .get(rows.start * size..rows.end * size)
                .ok_or_else(|| BROKEN.error(format!("{name} has too few rows")))?;
            *count = rows.len();
        }
        let read =
            || Tensor::from_raw_buffer(bytes, DType::try_from(info.dtype)?, &shape, &Device::Cpu)?.to_dtype(DType::F32);
        read().context(BROKEN, &name)
    }

    pub fn floats(&self, name: &str) -> Result<Vec<f32>> {
        floats(&self.tensor(name)?)
    }

    pub fn norm(&self, name: &str) -> Result<Norm> {
        // Checkpoints that were converted from TensorFlow keep its names.
        let [weight, bias] = if self.has(&format!("{name}.gamma")) { ["gamma", "beta"] } else { ["weight", "bias"] };
        let (weight, bias) = (self.floats(&format!("{name}.{weight}"))?, self.floats(&format!("{name}.{bias}"))?);
        Ok(Norm { weight, bias, epsilon: self.config.layer_norm_eps })
    }
}

pub fn floats(tensor: &Tensor) -> Result<Vec<f32>> {
    tensor.flatten_all().and_then(|flat| flat.to_vec1()).context(BROKEN, "reading a tensor")
}
