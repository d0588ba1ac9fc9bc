//! One transformer encoder for the BERT, RoBERTa and DeBERTa families.
//!
//! The sequences of a batch lie end to end, with no padding. Candle reads the checkpoint, projects the positions and
//! does the f32 products; the int8 products and the fused steps around them work on plain slices.

mod attention;
mod checkpoint;
mod cpu;
mod delta;
mod head;
mod lanes;
mod layers;
mod linear;

use std::sync::{Arc, LazyLock};

use attention::{NARROW, WIDE, attend};
pub use checkpoint::Checkpoint;
use checkpoint::{Family, floats};
use cpu::{Cpu, ROWS};
use factwarden_core::{Code, Result, error::Context, ids::digest};
pub use head::Head;
pub use lanes::softmax;
use lanes::{Norm, gelu};
use layers::Layer;
use linear::Linear;
use rayon::{ThreadPool, prelude::*};

use crate::{Precision, catalog::Task, hub::Location};

/// The most tokens that a core takes at a time, chosen so that their activations fit its second-level cache.
const MAX_BLOCK: usize = 16 * ROWS;

const BROKEN: Code = Code::ModelUnavailable;

pub fn instruction_set() -> &'static str {
    Cpu::best().name()
}

pub struct Sequence {
    pub ids: Vec<u32>,
    pub segments: Vec<u32>,
}

pub struct Encoder {
    /// Word embeddings are read from here as they are needed.
    checkpoint: Checkpoint,
    position_embeddings: Vec<f32>,
    segments: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
    /// A classifier reads only the first token, so the last layer computes no other.
    first_token_only: bool,
    cpu: Cpu,
    pool: Arc<ThreadPool>,
}

/// Inference has its own thread pool, because every thread of rayon's global pool may be waiting for inference.
fn pool() -> Result<Arc<ThreadPool>> {
    static POOL: LazyLock<Result<Arc<ThreadPool>>> = LazyLock::new(|| {
        rayon::ThreadPoolBuilder::new().build().map(Arc::new).context(Code::Internal, "starting threads")
    });
    POOL.clone()
}

impl Encoder {
    pub fn load(checkpoint: Checkpoint, task: Task, precision: Precision, location: &Location) -> Result<Self> {
        let (config, cpu, pool, reach) = (&checkpoint.config, Cpu::best(), pool()?, task.max_tokens());
        let int8 = precision == Precision::Auto
            && cpu.has_int8()
            && Linear::packs(config.hidden_size)
            && Linear::packs(config.intermediate_size);
        let name = format!("{:.24}-{reach}.{}", digest(&[location.version.as_bytes()]), layers::LAYOUT);
        let path = location.cache.join("quantised").join(name);
        let layers = pool.install(|| {
            // The prepared file is mapped anew for each layer, so that layers already copied do not use memory twice.
            let load = |layer| {
                let prepared = int8.then(|| layers::prepared(&checkpoint, reach, &path)).transpose()?;
                Layer::load(&checkpoint, prepared.as_ref(), layer, reach)
            };
            (0..config.num_hidden_layers).map(load).collect::<Result<_>>()
        })?;
        let position_embeddings = match config.model_type {
            Family::Deberta => None,
            Family::Bert => Some(0..reach),
            Family::Roberta => Some(config.pad_token_id + 1..config.pad_token_id + 1 + reach),
        };
        let position_embeddings = position_embeddings
            .map(|rows| floats(&checkpoint.part("embeddings.position_embeddings.weight", Some(rows))?))
            .transpose()?;
        let segments = "embeddings.token_type_embeddings.weight";
        Ok(Self {
            position_embeddings: position_embeddings.unwrap_or_default(),
            segments: if checkpoint.has(segments) { checkpoint.floats(segments)? } else { Vec::new() },
            norm: checkpoint.norm("embeddings.LayerNorm")?,
            checkpoint: checkpoint.reopen(location)?,
            layers,
            first_token_only: matches!(
                task,
                Task::Infer
                    | Task::Rank
                    | Task::FindInstructions
                    | Task::ConfirmInstructions
                    | Task::InjectionClassifier
            ),
            cpu,
            pool,
        })
    }

    /// Returns the last layer's hidden states for each sequence.
    pub fn run(&self, batch: &[Sequence]) -> Result<Vec<Vec<f32>>> {
        self.pool.install(|| self.run_in_steps(batch, &|| ()))
    }

    /// Like `run`, but calls `pause` before each step. The pool's threads are free for other work meanwhile.
    pub fn run_in_steps(&self, batch: &[Sequence], pause: &dyn Fn()) -> Result<Vec<Vec<f32>>> {
        let (cpu, width, heads) =
            (self.cpu, self.checkpoint.config.hidden_size, self.checkpoint.config.num_attention_heads);
        let pool = || {
            pause();
            &self.pool
        };
        let lengths: Vec<usize> = batch.iter().map(|sequence| sequence.ids.len()).collect();
        let mut wanted = lengths.clone();
        let embed = || batch.par_iter().map(|sequence| self.embed(sequence)).collect::<Result<Vec<_>>>();
        let mut x = pool().install(embed)?.concat();
        let (mut qkv, mut mixed) = (vec![0.0; 3 * x.len()], vec![0.0; x.len()]);
        for (at, layer) in self.layers.iter().enumerate() {
            pool().install(|| {
                let block = block_size(x.len() / width) * width;
                let blocks = x.par_chunks(block).zip(qkv.par_chunks_mut(3 * block));
                blocks.try_for_each(|(x, qkv)| layer.qkv.apply(cpu, x, qkv))
            })?;
            if self.first_token_only && at + 1 == self.layers.len() {
                x = split(&mut x, &lengths, width).iter().flat_map(|states| &states[..width]).copied().collect();
                wanted.fill(1);
            }
            let sequences = split(&mut qkv, &lengths, 3 * width).into_par_iter().zip(split(&mut mixed, &wanted, width));
            pool().install(|| {
                sequences.with_max_len(1).for_each(|(qkv, out)| {
                    cpu.vectorised(
                        #[inline(always)]
                        || match cpu.has_wide_registers() {
                            true => attend::<WIDE>(qkv, width, heads, layer.positions.as_ref(), out),
                            false => attend::<NARROW>(qkv, width, heads, layer.positions.as_ref(), out),
                        },
                    );
                });
            });
            pool().install(|| {
                let block = block_size(x.len() / width) * width;
                let blocks = x.par_chunks_mut(block).zip(mixed.par_chunks_mut(block));
                blocks.with_max_len(1).try_for_each(|(x, mixed)| self.feed_forward(layer, &mut mixed[..x.len()], x))
            })?;
        }
        Ok(split(&mut x, &wanted, width).into_iter().map(|states| states.to_vec()).collect())
    }

    fn embed(&self, sequence: &Sequence) -> Result<Vec<f32>> {
        let width = self.norm.weight.len();
        let mut x = Vec::with_capacity(sequence.ids.len() * width);
        for (id, segment) in sequence.ids.iter().zip(&sequence.segments) {
            let mut word = floats(
                &self.checkpoint.part("embeddings.word_embeddings.weight", Some(*id as usize..*id as usize + 1))?,
            )?;
            let segment = self.segments.chunks_exact(width).take(*segment as usize + 1).next_back().unwrap_or_default();
            word.iter_mut().zip(segment).for_each(|(value, segment)| *value += segment);
            x.append(&mut word);
        }
        self.normalise(&self.norm, &mut x, &self.position_embeddings);
        Ok(x)
    }

    /// Runs the rest of a layer after attention, for one block of tokens. `mixed` is overwritten.
    fn feed_forward(&self, layer: &Layer, mixed: &mut [f32], x: &mut [f32]) -> Result<()> {
        let mut wide = vec![0.0; x.len() / layer.narrow.outputs * layer.widen.outputs.max(layer.merge.outputs)];
        layer.merge.apply(self.cpu, mixed, &mut wide[..x.len()])?;
        self.normalise(&layer.merge_norm, x, &wide);
        layer.widen.apply(self.cpu, x, &mut wide)?;
        self.cpu.vectorised(
            #[inline(always)]
            || gelu(&mut wide),
        );
        layer.narrow.apply(self.cpu, &wide, mixed)?;
        self.normalise(&layer.narrow_norm, x, mixed);
        Ok(())
    }

    fn normalise(&self, norm: &Norm, x: &mut [f32], residual: &[f32]) {
        self.cpu.vectorised(
            #[inline(always)]
            || norm.add_and_apply(x, residual),
        );
    }
}

/// Chooses the number of tokens in a block so that every core gets the same number of blocks.
fn block_size(tokens: usize) -> usize {
    let blocks = tokens.div_ceil(MAX_BLOCK).next_multiple_of(rayon::current_num_threads()).max(1);
    tokens.div_ceil(blocks).next_multiple_of(ROWS).max(ROWS)
}

fn split<'a>(mut rows: &'a mut [f32], lengths: &[usize], width: usize) -> Vec<&'a mut [f32]> {
    lengths.iter().filter_map(|length| rows.split_off_mut(..length * width)).collect()
}
