//! Builds the built-in encoder's layers. Quantised weights and position tables are made once, and mapped from then on.

use std::{fs, io::Write, path::Path};

use bytemuck::cast_slice;
use candle_core::{Device, Tensor};
use factwarden_core::{Result, error::Context};
use rayon::prelude::*;
use tempfile::NamedTempFile;

use super::{
    BROKEN,
    attention::Positions,
    checkpoint::{Checkpoint, floats},
    config::{Config, Family},
    cpu::{COLUMNS, GROUP, Weights},
    lanes::Norm,
    linear::Linear,
    mapped::{Arrays, Numbers},
};

/// Change this whenever the layout of the prepared file changes, so that old files are not read.
pub const LAYOUT: &str = "int8-4";
const WRONG_SIZE: &str = "a weight does not have the size that config.json gives";

pub struct Layer {
    pub qkv: Linear,
    pub positions: Option<Positions>,
    pub merge: Linear,
    pub merge_norm: Norm,
    pub widen: Linear,
    pub narrow: Linear,
    pub narrow_norm: Norm,
}

/// The names of the checkpoint's tensors that make up each of a layer's four matrices.
fn matrices(checkpoint: &Checkpoint, layer: usize) -> [Vec<String>; 4] {
    let suffix = if checkpoint.config.model_type == Family::Deberta { "_proj" } else { "" };
    let name = |part: &str| format!("encoder.layer.{layer}.{part}");
    [
        ["query", "key", "value"].iter().map(|part| name(&format!("attention.self.{part}{suffix}"))).collect(),
        vec![name("attention.output.dense")],
        vec![name("intermediate.dense")],
        vec![name("output.dense")],
    ]
}

fn stacked(checkpoint: &Checkpoint, names: &[String], part: &str) -> Result<Tensor> {
    let tensors = names.iter().map(|name| checkpoint.tensor(&format!("{name}.{part}"))).collect::<Result<Vec<_>>>()?;
    Tensor::cat(&tensors, 0).context(BROKEN, &names[0])
}

/// A layer's query (0) or key (1) projection of every distance up to `reach`, laid out for [`Positions`].
fn position_table(checkpoint: &Checkpoint, layer: usize, projection: usize, reach: usize) -> Result<Vec<f32>> {
    let config = &checkpoint.config;
    let mut embeddings = checkpoint.floats("encoder.rel_embeddings.weight")?;
    checkpoint.norm("encoder.LayerNorm")?.add_and_apply(&mut embeddings, &[]);
    let (buckets, near) = (config.position_buckets as f32, (config.position_buckets / 2) as f32);
    // Distances up to half the buckets have one each; farther ones share them on a logarithmic scale.
    let bucket = |column: usize| {
        let distance = Positions::centre(reach) as f32 - column as f32;
        let far = ((distance.abs() / near).ln() / ((config.max_position_embeddings as f32 - 1.0) / near).ln()
            * (near - 1.0))
            .ceil()
            + near;
        (buckets + if distance.abs() <= near { distance } else { far.copysign(distance) })
            .clamp(0.0, 2.0 * buckets - 1.0) as u32
    };
    let name = &matrices(checkpoint, layer)[0][projection];
    let (weight, bias) = (checkpoint.tensor(&format!("{name}.weight"))?, checkpoint.tensor(&format!("{name}.bias"))?);
    let project = || {
        let rows = Tensor::from_iter((0..Positions::stride(reach)).map(bucket), &Device::Cpu)?;
        let embeddings =
            Tensor::from_slice(&embeddings, (embeddings.len() / config.hidden_size, config.hidden_size), &Device::Cpu)?;
        weight.matmul(&embeddings.index_select(&rows, 0)?.t()?)?.broadcast_add(&bias.unsqueeze(1)?)
    };
    floats(&project().context(BROKEN, name)?)
}

/// The number of [`Weights`] in each of a layer's four matrices, and of floats in each of its two position tables.
fn sizes(config: &Config, reach: usize) -> ([usize; 4], usize) {
    let (width, wide) = (config.hidden_size, config.intermediate_size);
    let table = if config.model_type == Family::Deberta { width * Positions::stride(reach) } else { 0 };
    ([3 * width, width, wide, wide].map(|other| width * other / (GROUP * COLUMNS)), table)
}

/// A layer's part of the prepared file: its four matrices, and then its position tables.
fn prepare(checkpoint: &Checkpoint, layer: usize, reach: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for names in matrices(checkpoint, layer) {
        let weight = stacked(checkpoint, &names, "weight")?;
        bytes
            .extend_from_slice(cast_slice(&Linear::pack(&floats(&weight)?, weight.dim(1).context(BROKEN, &names[0])?)));
    }
    for projection in (0..2).filter(|_| checkpoint.config.model_type == Family::Deberta) {
        bytes.extend_from_slice(cast_slice(&position_table(checkpoint, layer, projection, reach)?));
    }
    Ok(bytes)
}

/// Maps the file of quantised weights at `path`, creating it first if it is missing or cut short.
pub fn prepared(checkpoint: &Checkpoint, reach: usize, path: &Path) -> Result<Arrays> {
    let ((matrices, table), layers) = (sizes(&checkpoint.config, reach), checkpoint.config.num_hidden_layers);
    let of_layer = matrices.iter().sum::<usize>() * size_of::<Weights>() + 2 * table * size_of::<f32>();
    let is_whole = |file: &fs::File| file.metadata().is_ok_and(|it| it.len() == (layers * of_layer) as u64);
    if let Some(file) = fs::File::open(path).ok().filter(is_whole) {
        return Arrays::map(&file).context(BROKEN, path.display());
    }
    let folder = path.parent().unwrap_or(path);
    let writing = format!("cannot write quantised weights in {}, or in the temporary folder", folder.display());
    let in_cache = fs::create_dir_all(folder).and_then(|()| NamedTempFile::new_in(folder));
    let mut file = in_cache.or_else(|_| NamedTempFile::new()).context(BROKEN, &writing)?;
    for layers in Vec::from_iter(0..layers).chunks(rayon::current_num_threads()) {
        for bytes in layers.par_iter().map(|layer| prepare(checkpoint, *layer, reach)).collect::<Result<Vec<_>>>()? {
            if bytes.len() != of_layer {
                return Err(BROKEN.error(WRONG_SIZE));
            }
            file.write_all(&bytes).context(BROKEN, &writing)?;
        }
    }
    file.as_file().sync_all().context(BROKEN, &writing)?;
    // A cache that cannot be written costs time at each start, and is no error.
    let file = file.persist(path).unwrap_or_else(|failed| failed.file.into_file());
    Arrays::map(&file).context(BROKEN, path.display())
}

impl Layer {
    /// Takes the layer in int8 from the prepared file if there is one, and loads it in f32 otherwise.
    pub fn load(
        checkpoint: &Checkpoint,
        mut prepared: Option<&mut Arrays>,
        layer: usize,
        reach: usize,
    ) -> Result<Self> {
        let (names, (matrix_sizes, table_size)) = (matrices(checkpoint, layer), sizes(&checkpoint.config, reach));
        let wrong_size = || BROKEN.error(WRONG_SIZE);
        let mut linear = |at: usize| {
            let bias = floats(&stacked(checkpoint, &names[at], "bias")?)?;
            match &mut prepared {
                Some(file) => Ok(Linear::packed(file.take(matrix_sizes[at]).ok_or_else(wrong_size)?, bias)),
                None => Linear::exact(&stacked(checkpoint, &names[at], "weight")?, bias).context(BROKEN, &names[at][0]),
            }
        };
        let (qkv, merge, widen, narrow) = (linear(0)?, linear(1)?, linear(2)?, linear(3)?);
        let mut table = |projection: usize| match &mut prepared {
            Some(file) => file.take(table_size).ok_or_else(wrong_size),
            None => position_table(checkpoint, layer, projection, reach).map(Numbers::Owned),
        };
        Ok(Self {
            qkv,
            positions: if table_size > 0 {
                Some(Positions { queries: table(0)?, keys: table(1)?, reach })
            } else {
                None
            },
            merge,
            merge_norm: checkpoint.norm(&format!("encoder.layer.{layer}.attention.output.LayerNorm"))?,
            widen,
            narrow,
            narrow_norm: checkpoint.norm(&format!("encoder.layer.{layer}.output.LayerNorm"))?,
        })
    }
}
