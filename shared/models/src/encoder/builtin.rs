//! The built-in encoder for the BERT, RoBERTa and DeBERTa-v3 families, which is the fast one on a CPU.
//!
//! The sequences of a batch lie end to end, with no padding. Candle does the f32 products; the int8 products and the
//! fused steps around them work on plain slices.

use factwarden_core::{Result, ids::digest};
use rayon::prelude::*;

use super::{
    Backend, Sequence, States, Threads,
    attention::{NARROW, WIDE, attend},
    checkpoint::Checkpoint,
    config::Family,
    cpu::{Cpu, ROWS},
    lanes::{Norm, gelu},
    layers::{self, Layer},
    linear::Linear,
};
use crate::{Precision, catalog::Task, hub::Location};

/// The most tokens that a core takes at a time, chosen so that their activations fit its second-level cache.
const MAX_BLOCK: usize = 16 * ROWS;

pub struct Builtin {
    /// Word embeddings are read from here as they are needed.
    checkpoint: Checkpoint,
    position_embeddings: Vec<f32>,
    segments: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
    /// A classifier reads only the first token, so the last layer computes no other.
    first_token_only: bool,
    is_int8: bool,
    cpu: Cpu,
}

impl Builtin {
    pub fn load(
        checkpoint: Checkpoint,
        task: Task,
        precision: Precision,
        cpu: Cpu,
        location: &Location,
    ) -> Result<Self> {
        let (config, reach) = (&checkpoint.config, task.max_tokens());
        let is_int8 = precision == Precision::Auto
            && cpu.has_int8()
            && Linear::packs(config.hidden_size)
            && Linear::packs(config.intermediate_size);
        let name = format!("{:.24}-{reach}.{}", digest(&[location.version.as_bytes()]), layers::LAYOUT);
        let path = location.cache.join("quantised").join(name);
        let mut prepared = is_int8.then(|| layers::prepared(&checkpoint, reach, &path)).transpose()?;
        let layers = (0..config.num_hidden_layers).map(|at| Layer::load(&checkpoint, prepared.as_mut(), at, reach));
        let first = if config.model_type == Family::Roberta { config.pad_token_id + 1 } else { 0 };
        let segments = "embeddings.token_type_embeddings.weight";
        Ok(Self {
            layers: layers.collect::<Result<_>>()?,
            position_embeddings: match config.model_type {
                Family::Deberta => Vec::new(),
                _ => checkpoint.rows("embeddings.position_embeddings.weight", first..first + reach)?,
            },
            segments: if checkpoint.has(segments) { checkpoint.floats(segments)? } else { Vec::new() },
            norm: checkpoint.norm("embeddings.LayerNorm")?,
            checkpoint,
            first_token_only: task.reads_one_state(),
            is_int8,
            cpu,
        })
    }

    fn embed(&self, sequence: &Sequence) -> Result<Vec<f32>> {
        let width = self.norm.weight.len();
        let ids = sequence.ids.iter().map(|id| *id as usize);
        let mut x = self.checkpoint.rows("embeddings.word_embeddings.weight", ids)?;
        for (word, segment) in x.chunks_exact_mut(width).zip(&sequence.segments) {
            let segment = self.segments.chunks_exact(width).take(*segment as usize + 1).next_back().unwrap_or_default();
            word.iter_mut().zip(segment).for_each(|(value, segment)| *value += segment);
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

impl Backend for Builtin {
    fn name(&self) -> String {
        format!("builtin, {}, {}", if self.is_int8 { "int8" } else { "f32" }, self.cpu.name())
    }

    fn run(&self, batch: &[Sequence], threads: &Threads<'_>) -> Result<Vec<States>> {
        let (cpu, width, heads) =
            (self.cpu, self.checkpoint.config.hidden_size, self.checkpoint.config.num_attention_heads);
        let lengths: Vec<usize> = batch.iter().map(|sequence| sequence.ids.len()).collect();
        let mut wanted = lengths.clone();
        let embed = || batch.par_iter().map(|sequence| self.embed(sequence)).collect::<Result<Vec<_>>>();
        let mut x = threads.step(embed)?.concat();
        let (mut qkv, mut mixed) = (vec![0.0; 3 * x.len()], vec![0.0; x.len()]);
        for (at, layer) in self.layers.iter().enumerate() {
            threads.step(|| {
                let block = block_size(x.len() / width) * width;
                let blocks = x.par_chunks(block).zip(qkv.par_chunks_mut(3 * block));
                blocks.try_for_each(|(x, qkv)| layer.qkv.apply(cpu, x, qkv))
            })?;
            if self.first_token_only && at + 1 == self.layers.len() {
                x = split(&mut x, &lengths, width).iter().flat_map(|states| &states[..width]).copied().collect();
                wanted.fill(1);
            }
            let sequences = split(&mut qkv, &lengths, 3 * width).into_par_iter().zip(split(&mut mixed, &wanted, width));
            threads.step(|| {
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
            threads.step(|| {
                let block = block_size(x.len() / width) * width;
                let blocks = x.par_chunks_mut(block).zip(mixed.par_chunks_mut(block));
                blocks.with_max_len(1).try_for_each(|(x, mixed)| self.feed_forward(layer, &mut mixed[..x.len()], x))
            })?;
        }
        Ok(split(&mut x, &wanted, width).into_iter().map(|states| states.to_vec()).collect())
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
