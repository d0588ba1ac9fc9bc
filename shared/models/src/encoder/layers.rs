//! Builds the encoder's layers from a checkpoint. Quantised weights and position tables are made once, and kept on disk.

use std::{fs, path::Path};

use candle_core::{Device, Tensor};
use factwarden_core::{Result, error::Context};
use rayon::prelude::*;
use safetensors::{Dtype, tensor::TensorView};

use super::{
    BROKEN,
    attention::Positions,
    checkpoint::{Checkpoint, Family, Tensors, floats},
    lanes::Norm,
    linear::Linear,
};

/// Change this whenever the layout of the prepared file changes, so that old files are not read.
pub const LAYOUT: &str = "int8-3";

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

/// Opens the file of quantised weights at `path`, creating it first if it is missing or damaged.
pub fn prepared(checkpoint: &Checkpoint, reach: usize, path: &Path) -> Result<Tensors> {
    if let Ok(tensors) = Tensors::open(path) {
        return Ok(tensors);
    }
    let of_layer = |layer: usize| {
        let mut parts = Vec::new();
        for (at, names) in matrices(checkpoint, layer).iter().enumerate() {
            let weight = stacked(checkpoint, names, "weight")?;
            parts.push((
                format!("{layer}.matrix.{at}"),
                Linear::pack(&floats(&weight)?, weight.dim(1).context(BROKEN, &names[0])?),
            ));
        }
        for projection in (0..2).filter(|_| checkpoint.config.model_type == Family::Deberta) {
            let table = position_table(checkpoint, layer, projection, reach)?;
            parts.push((
                format!("{layer}.positions.{projection}"),
                table.iter().flat_map(|value| value.to_le_bytes()).collect(),
            ));
        }
        Ok(parts)
    };
    let parts = (0..checkpoint.config.num_hidden_layers).into_par_iter().map(of_layer).collect::<Result<Vec<_>>>()?;
    let views = parts
        .iter()
        .flatten()
        .map(|(name, bytes)| TensorView::new(Dtype::U8, vec![bytes.len()], bytes).map(|view| (name, view)));
    let views = views.collect::<std::result::Result<Vec<_>, _>>().context(BROKEN, "quantising")?;
    let folder = path.parent().unwrap_or(path);
    let writing = format!(
        "cannot keep quantised weights in {}; set model.cache to a folder that can be written",
        folder.display()
    );
    let file =
        fs::create_dir_all(folder).and_then(|()| tempfile::NamedTempFile::new_in(folder)).context(BROKEN, &writing)?;
    safetensors::serialize_to_file(views, None, file.path()).context(BROKEN, &writing)?;
    fs::File::open(file.path()).and_then(|written| written.sync_all()).context(BROKEN, &writing)?;
    file.persist(path).context(BROKEN, &writing)?;
    Tensors::open(path)
}

impl Layer {
    /// Loads the layer in int8 if there is a prepared file, and in f32 otherwise.
    pub fn load(checkpoint: &Checkpoint, prepared: Option<&Tensors>, layer: usize, reach: usize) -> Result<Self> {
        let config = &checkpoint.config;
        let names = matrices(checkpoint, layer);
        let linear = |at: usize, inputs: usize| {
            let bias = floats(&stacked(checkpoint, &names[at], "bias")?)?;
            match prepared {
                Some(prepared) => Linear::packed(prepared.bytes(&format!("{layer}.matrix.{at}"))?, inputs, bias),
                None => Linear::exact(&stacked(checkpoint, &names[at], "weight")?, bias).context(BROKEN, &names[at][0]),
            }
        };
        let table = |projection: usize| match prepared {
            Some(prepared) => {
                let bytes = prepared.bytes(&format!("{layer}.positions.{projection}"))?;
                Ok(bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
            }
            None => position_table(checkpoint, layer, projection, reach),
        };
        let relative = config.model_type == Family::Deberta;
        Ok(Self {
            qkv: linear(0, config.hidden_size)?,
            positions: if relative { Some(Positions { queries: table(0)?, keys: table(1)?, reach }) } else { None },
            merge: linear(1, config.hidden_size)?,
            merge_norm: checkpoint.norm(&format!("encoder.layer.{layer}.attention.output.LayerNorm"))?,
            widen: linear(2, config.hidden_size)?,
            narrow: linear(3, config.intermediate_size)?,
            narrow_norm: checkpoint.norm(&format!("encoder.layer.{layer}.output.LayerNorm"))?,
        })
    }
}
