//! Reads a Hugging Face checkpoint's tensors, with the trained delta merged in.
//!
//! The file is read and not mapped, because a process needs few of its bytes, and mapped pages would count as its memory.

use std::fs;

use candle_core::{DType, Device, Tensor};
use factwarden_core::{Result, error::Context};
use positioned_io::{ReadAt, Size};
use safetensors::tensor::{Metadata, TensorInfo};
use serde_json::Value;

use super::{BROKEN, config::Config, delta::Delta, lanes::Norm};
use crate::hub::Location;

/// Windows needs the wrapper for fast reads at an offset. Elsewhere it would turn off reading ahead.
#[cfg(windows)]
type File = positioned_io::RandomAccessFile;
#[cfg(not(windows))]
type File = fs::File;

const WEIGHTS: &str = "model.safetensors";
/// The format allows no longer header.
const MAX_HEADER_BYTES: u64 = 100_000_000;
/// A model that was saved with a head has one of these before the names of its encoder's tensors.
const PREFIXES: [&str; 6] = ["", "bert.", "roberta.", "deberta.", "distilbert.", "model."];

pub struct Checkpoint {
    pub config: Config,
    /// All of `config.json`.
    pub config_json: Value,
    file: File,
    /// The offset of the first tensor in the file.
    start: u64,
    index: Metadata,
    delta: Option<Delta>,
}

impl Checkpoint {
    pub fn open(location: &Location) -> Result<Self> {
        let text = fs::read(location.folder.join("config.json")).context(BROKEN, "config.json")?;
        let config: Config = serde_json::from_slice(&text).context(BROKEN, "config.json")?;
        if let Some(part) = config.unsupported_part() {
            return Err(BROKEN.error(format!("it has {part}, which factwarden cannot run")));
        }
        let (file, mut length) = (File::open(location.folder.join(WEIGHTS)).context(BROKEN, WEIGHTS)?, [0; 8]);
        file.read_exact_at(0, &mut length).context(BROKEN, WEIGHTS)?;
        let length = u64::from_le_bytes(length);
        if length > MAX_HEADER_BYTES {
            return Err(BROKEN.error(format!("{WEIGHTS} is not in the safetensors format")));
        }
        let mut header = vec![0; length as usize];
        file.read_exact_at(8, &mut header).context(BROKEN, WEIGHTS)?;
        let index: Metadata = serde_json::from_slice(&header).context(BROKEN, WEIGHTS)?;
        if file.size().context(BROKEN, WEIGHTS)?.unwrap_or_default()
            < (8 + length).saturating_add(index.data_len() as u64)
        {
            return Err(BROKEN.error(format!("{WEIGHTS} is cut short")));
        }
        Ok(Self {
            config,
            config_json: serde_json::from_slice(&text).context(BROKEN, "config.json")?,
            file,
            start: 8 + length,
            index,
            delta: location.delta.map(Delta::open).transpose()?,
        })
    }

    fn info(&self, name: &str) -> Result<&TensorInfo> {
        let find = |name: &str| PREFIXES.iter().find_map(|prefix| self.index.info(&format!("{prefix}{name}")));
        // Checkpoints that were converted from TensorFlow keep its names.
        let converted =
            || name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta");
        (find(name).or_else(|| find(&converted())))
            .ok_or_else(|| BROKEN.error(format!("it has no tensor {name}, so it is not a model for this job")))
    }

    pub fn has(&self, name: &str) -> bool {
        self.info(name).is_ok()
    }

    /// A tensor as f32, with the delta merged in.
    pub fn tensor(&self, name: &str) -> Result<Tensor> {
        let base = || {
            let info = self.info(name)?;
            let (from, to) = info.data_offsets;
            let mut bytes = vec![0; to - from];
            self.file.read_exact_at(self.start + from as u64, &mut bytes).context(BROKEN, name)?;
            as_f32(&bytes, info, &info.shape).context(BROKEN, name)
        };
        self.delta.as_ref().map_or_else(base, |delta| delta.merged(name, base))
    }

    /// Some rows of a table of embeddings, end to end. No delta changes those.
    pub fn rows(&self, name: &str, rows: impl ExactSizeIterator<Item = usize>) -> Result<Vec<f32>> {
        let (info, wanted) = (self.info(name)?, rows.len());
        let (&[count @ (1..), width @ (1..)], (from, to)) = (&info.shape[..], info.data_offsets) else {
            return Err(BROKEN.error(format!("{name} is not a table")));
        };
        let size = (to - from) / count;
        let mut bytes = vec![0; wanted * size];
        for (row, bytes) in rows.zip(bytes.chunks_exact_mut(size)) {
            if row >= count {
                return Err(BROKEN.error(format!("{name} has too few rows")));
            }
            self.file.read_exact_at(self.start + (from + row * size) as u64, bytes).context(BROKEN, name)?;
        }
        floats(&as_f32(&bytes, info, &[wanted, width]).context(BROKEN, name)?)
    }

    pub fn floats(&self, name: &str) -> Result<Vec<f32>> {
        floats(&self.tensor(name)?)
    }

    /// A layer's bias, or `count` zeros if it has none.
    pub fn bias(&self, layer: &str, count: usize) -> Result<Vec<f32>> {
        let name = format!("{layer}.bias");
        let is_trained = self.delta.as_ref().is_some_and(|delta| delta.has(&name));
        if is_trained || self.has(&name) { self.floats(&name) } else { Ok(vec![0.0; count]) }
    }

    pub fn norm(&self, name: &str) -> Result<Norm> {
        let weight = self.floats(&format!("{name}.weight"))?;
        Ok(Norm { bias: self.bias(name, weight.len())?, weight, epsilon: self.config.epsilon() })
    }
}

fn as_f32(bytes: &[u8], info: &TensorInfo, shape: &[usize]) -> candle_core::Result<Tensor> {
    Tensor::from_raw_buffer(bytes, DType::try_from(info.dtype)?, shape, &Device::Cpu)?.to_dtype(DType::F32)
}

pub fn floats(tensor: &Tensor) -> Result<Vec<f32>> {
    tensor.flatten_all().and_then(|flat| flat.to_vec1()).context(BROKEN, "reading a tensor")
}
