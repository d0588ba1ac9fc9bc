//! A fully connected layer, in int8 or, through candle, in f32.

use bytemuck::Zeroable;
use candle_core::{Device, Tensor};
use factwarden_core::{Code, Result, error::Context};

use super::{
    cpu::{COLUMNS, Cpu, GROUP, Inputs, ROWS, Tile, Weights},
    lanes::{fold, round},
    mapped::Numbers,
};

pub struct Linear {
    inputs: usize,
    pub outputs: usize,
    bias: Vec<f32>,
    matrix: Matrix,
}

enum Matrix {
    /// The weights are ordered by panel of [`COLUMNS`] outputs, and within a panel by group of inputs.
    Int8(Numbers<Weights>),
    /// The matrix has a row for each input and a column for each output.
    F32(Tensor),
}

impl Linear {
    /// `weight` has a row for each output and a column for each input, as checkpoints store it.
    pub fn exact(weight: &Tensor, bias: Vec<f32>) -> candle_core::Result<Self> {
        let (outputs, inputs) = weight.dims2()?;
        Ok(Self { inputs, outputs, bias, matrix: Matrix::F32(weight.t()?) })
    }

    pub fn packs(width: usize) -> bool {
        width.is_multiple_of(GROUP)
    }

    /// Quantises a matrix of outputs by `inputs`, for [`Self::packed`].
    pub fn pack(weight: &[f32], inputs: usize) -> Vec<Weights> {
        let mut packed = vec![Weights::zeroed(); weight.len() / (GROUP * COLUMNS)];
        for (at, block) in packed.iter_mut().enumerate() {
            let (panel, group) = (at / (inputs / GROUP), at % (inputs / GROUP));
            for column in 0..COLUMNS {
                let values = &weight[(panel * COLUMNS + column) * inputs + group * GROUP..][..GROUP];
                let size = |[a, b]: &[f32; 2]| a.abs().max(b.abs()).max((a + b).abs());
                // A pair is scaled to sum to at most 127. Rounding adds at most 1, which keeps it within 128.
                let scale = values.as_chunks().0.iter().map(size).fold(1e-20, f32::max) / 127.0;
                for (k, value) in values.iter().enumerate() {
                    block.bytes[k / 4][column][k % 4] = round(value / scale) as i8;
                }
                block.scale[column] = scale;
                // Sum the rounded weights. With the exact ones, an outlier input would magnify the rounding error.
                block.sum[column] = scale * values.iter().map(|value| round(value / scale)).sum::<i32>() as f32;
            }
        }
        packed
    }

    pub fn packed(weights: Numbers<Weights>, bias: Vec<f32>) -> Self {
        let inputs = weights.len() * GROUP * COLUMNS / bias.len();
        Self { inputs, outputs: bias.len(), bias, matrix: Matrix::Int8(weights) }
    }

    /// `x` and `out` hold one row for each token.
    pub fn apply(&self, cpu: Cpu, x: &[f32], out: &mut [f32]) -> Result<()> {
        match &self.matrix {
            Matrix::Int8(weights) => {
                let groups = self.inputs / GROUP;
                let inputs = cpu.vectorised(
                    #[inline(always)]
                    || quantise(x, self.inputs),
                );
                for (panel, (weights, bias)) in weights.chunks_exact(groups).zip(self.bias.as_chunks().0).enumerate() {
                    for (inputs, out) in inputs.chunks_exact(groups).zip(out.chunks_mut(ROWS * self.outputs)) {
                        cpu.vectorised(
                            #[inline(always)]
                            || {
                                let mut tile = Tile([*bias; ROWS]);
                                cpu.multiply(inputs, weights, &mut tile);
                                for (row, values) in out.chunks_exact_mut(self.outputs).zip(&tile.0) {
                                    row[panel * COLUMNS..][..COLUMNS].copy_from_slice(values);
                                }
                            },
                        );
                    }
                }
            }
            Matrix::F32(weight) => {
                let x = Tensor::from_slice(x, (x.len() / self.inputs, self.inputs), &Device::Cpu);
                let product = x
                    .and_then(|x| x.matmul(weight)?.flatten_all()?.to_vec1::<f32>())
                    .context(Code::Internal, "a matrix product")?;
                for ((out, value), bias) in out.iter_mut().zip(product).zip(self.bias.iter().cycle()) {
                    *out = value + bias;
                }
            }
        }
        Ok(())
    }
}

/// Each token gets scales of its own, so its result cannot depend on its neighbours.
#[inline(always)]
fn quantise(x: &[f32], width: usize) -> Vec<Inputs> {
    let groups = width / GROUP;
    let empty = Inputs { bytes: [[0; GROUP]; ROWS], scale: [0.0; ROWS], low: [0.0; ROWS] };
    let mut inputs = vec![empty; (x.len() / width).div_ceil(ROWS) * groups];
    for (token, row) in x.chunks_exact(width).enumerate() {
        for (values, to) in row.as_chunks::<GROUP>().0.iter().zip(&mut inputs[token / ROWS * groups..]) {
            let low = fold(values, f32::MAX, |a, b| if a < b { a } else { b });
            let high = fold(values, f32::MIN, |a, b| if a > b { a } else { b });
            let scale = (high - low).max(1e-20) / 255.0;
            let (row, inverse) = (token % ROWS, 1.0 / scale);
            for (byte, value) in to.bytes[row].iter_mut().zip(values) {
                *byte = round((value - low) * inverse).clamp(0, 255) as u8;
            }
            (to.scale[row], to.low[row]) = (scale, low);
        }
    }
    inputs
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    const INPUTS: usize = 2 * GROUP;
    const OUTPUTS: usize = 2 * COLUMNS;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 8, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_kernel_gives_the_same_bits_and_stays_near_f32(
            weight in vec(-1f32..1.0, INPUTS * OUTPUTS),
            x in (1..14usize).prop_flat_map(|rows| vec(-2f32..5.0, rows * INPUTS)),
            bias in vec(-1f32..1.0, OUTPUTS),
        ) {
            let run = |linear: &Linear, cpu| {
                let mut out = vec![0.0; x.len() / INPUTS * OUTPUTS];
                linear.apply(cpu, &x, &mut out).unwrap();
                out
            };
            let tensor = Tensor::from_slice(&weight, (OUTPUTS, INPUTS), &Device::Cpu).unwrap();
            let exact = run(&Linear::exact(&tensor, bias.clone()).unwrap(), Cpu::best());
            let int8 = Linear::packed(Numbers::Owned(Linear::pack(&weight, INPUTS)), bias);
            let best = run(&int8, Cpu::best());
            for cpu in Cpu::all() {
                prop_assert!(run(&int8, cpu) == best, "{} differs", cpu.name());
            }
            let energy = |values: &mut dyn Iterator<Item = f32>| values.map(|value| value * value).sum::<f32>().sqrt();
            let error = energy(&mut best.iter().zip(&exact).map(|(a, b)| a - b)) / energy(&mut exact.iter().copied());
            prop_assert!(error < 0.01, "relative error {error}");
        }
    }
}
