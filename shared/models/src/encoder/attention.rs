//! Self-attention over one sequence, with DeBERTa's relative positions where the model has them.

use super::{lanes::softmax, mapped::Numbers};

/// Scores and outputs are computed in blocks that stay in registers.
const ROWS: usize = 4;
/// A block has at most this many columns. It takes eight AVX-512 registers.
pub const WIDE: usize = 32;
/// With AVX2 a wide block would take all sixteen registers, and so spill to memory. The results are the same.
pub const NARROW: usize = 16;

/// One layer's projections of the relative positions: for each dimension, a row over all distances.
pub struct Positions {
    pub keys: Numbers<f32>,
    pub queries: Numbers<f32>,
    /// The length of the longest sequence that the tables cover.
    pub reach: usize,
}

impl Positions {
    /// The length of a row. It has room for the padding, and avoids lengths that would map rows to the same cache sets.
    pub fn stride(reach: usize) -> usize {
        2 * reach + WIDE + 16
    }

    /// The position of distance 0 in a row. A key `d` tokens after the query is `d` positions further on.
    pub fn centre(reach: usize) -> usize {
        reach + ROWS
    }
}

/// `qkv` holds each token's query, key and value, side by side. `out` has a row for each token that is wanted.
#[inline(always)]
pub fn attend<const LANES: usize>(
    qkv: &[f32],
    width: usize,
    heads: usize,
    positions: Option<&Positions>,
    out: &mut [f32],
) {
    let (length, wanted, size) = (qkv.len() / (3 * width), out.len() / width, width / heads);
    let padded = length.next_multiple_of(LANES);
    let scale = 1.0 / (size as f32 * if positions.is_some() { 3.0 } else { 1.0 }).sqrt();
    let mut keys = vec![0.0; size * padded];
    let mut values = vec![0.0; length * size];
    let mut queries = vec![[0.0; ROWS]; size];
    let mut scores = vec![0.0; ROWS * padded];
    for head in 0..heads {
        for (token, row) in qkv.chunks_exact(3 * width).enumerate() {
            for (to, key) in keys[token..].iter_mut().step_by(padded).zip(&row[width + head * size..][..size]) {
                *to = *key;
            }
            values[token * size..][..size].copy_from_slice(&row[2 * width + head * size..][..size]);
        }
        for first in (0..wanted).step_by(ROWS) {
            for row in 0..ROWS {
                let query = &qkv[(first + row).min(length - 1) * 3 * width + head * size..][..size];
                for (to, query) in queries.iter_mut().zip(query) {
                    to[row] = *query;
                }
            }
            for column in (0..padded).step_by(LANES) {
                let block: Block<LANES> = match positions {
                    None => content_scores(&queries, &keys[column..], padded),
                    Some(positions) => {
                        let from = head * size * Positions::stride(positions.reach)
                            + Positions::centre(positions.reach)
                            + column
                            - first;
                        relative_scores(&queries, &keys[column..], padded, positions, from)
                    }
                };
                for (row, block) in block.iter().enumerate() {
                    for (to, score) in scores[row * padded + column..][..LANES].iter_mut().zip(block) {
                        *to = score * scale;
                    }
                }
            }
            for row in scores.chunks_exact_mut(padded) {
                row[length..].fill(f32::MIN);
                softmax(row);
            }
            for column in (0..size).step_by(LANES) {
                let block = mix::<LANES>(&scores, padded, &values[column..], size);
                for (row, block) in out[first * width..].chunks_exact_mut(width).zip(&block) {
                    row[head * size + column..][..LANES].copy_from_slice(block);
                }
            }
        }
    }
}

type Block<const LANES: usize> = [[f32; LANES]; ROWS];

#[inline(always)]
fn add_scaled<const LANES: usize>(sum: &mut [f32; LANES], factor: f32, values: &[f32]) {
    let values = &values[..LANES];
    for lane in 0..LANES {
        sum[lane] = factor.mul_add(values[lane], sum[lane]);
    }
}

#[inline(always)]
fn content_scores<const LANES: usize>(queries: &[[f32; ROWS]], keys: &[f32], stride: usize) -> Block<LANES> {
    let [mut a, mut b, mut c, mut d] = [[0.0; LANES]; ROWS];
    for (query, keys) in queries.iter().zip(keys.chunks(stride)) {
        add_scaled(&mut a, query[0], keys);
        add_scaled(&mut b, query[1], keys);
        add_scaled(&mut c, query[2], keys);
        add_scaled(&mut d, query[3], keys);
    }
    [a, b, c, d]
}

/// Sums DeBERTa's three attention terms: content to content, content to position, and position to content.
#[inline(always)]
fn relative_scores<const LANES: usize>(
    queries: &[[f32; ROWS]],
    keys: &[f32],
    stride: usize,
    positions: &Positions,
    from: usize,
) -> Block<LANES> {
    #[inline(always)]
    fn add<const LANES: usize>(
        sum: &mut [f32; LANES],
        query: f32,
        keys: &[f32],
        key_positions: &[f32],
        query_positions: &[f32],
    ) {
        for lane in 0..LANES {
            sum[lane] =
                query.mul_add(keys[lane] + key_positions[lane], keys[lane].mul_add(query_positions[lane], sum[lane]));
        }
    }
    let [mut a, mut b, mut c, mut d] = [[0.0; LANES]; ROWS];
    let mut at = from + 1 - ROWS;
    let (all_of_keys, all_of_queries) = (&*positions.keys, &*positions.queries);
    for (query, keys) in queries.iter().zip(keys.chunks(stride)) {
        let (keys, of_keys, of_queries) =
            (&keys[..LANES], &all_of_keys[at..at + LANES + 3], &all_of_queries[at..at + LANES + 3]);
        add(&mut a, query[0], keys, &of_keys[3..], &of_queries[3..]);
        add(&mut b, query[1], keys, &of_keys[2..], &of_queries[2..]);
        add(&mut c, query[2], keys, &of_keys[1..], &of_queries[1..]);
        add(&mut d, query[3], keys, of_keys, of_queries);
        at += Positions::stride(positions.reach);
    }
    [a, b, c, d]
}

#[inline(always)]
fn mix<const LANES: usize>(weights: &[f32], stride: usize, values: &[f32], size: usize) -> Block<LANES> {
    let [mut a, mut b, mut c, mut d] = [[0.0; LANES]; ROWS];
    for (token, values) in values.chunks(size).enumerate() {
        add_scaled(&mut a, weights[token], values);
        add_scaled(&mut b, weights[stride + token], values);
        add_scaled(&mut c, weights[2 * stride + token], values);
        add_scaled(&mut d, weights[3 * stride + token], values);
    }
    [a, b, c, d]
}

#[cfg(test)]
mod tests {
    use super::{NARROW, Numbers, Positions, WIDE, attend};

    #[test]
    fn narrow_and_wide_blocks_give_the_same_bits() {
        let (width, heads, reach) = (64, 2, 70);
        let numbers = |count: usize, step: f32| -> Vec<f32> { (0..count).map(|at| (at as f32 * step).sin()).collect() };
        let rows = width * Positions::stride(reach);
        let relative =
            Positions { keys: Numbers::Owned(numbers(rows, 0.7)), queries: Numbers::Owned(numbers(rows, 1.3)), reach };
        for (length, positions) in (1..=reach).flat_map(|length| [(length, None), (length, Some(&relative))]) {
            let qkv = numbers(length * 3 * width, 2.1);
            let (mut narrow, mut wide) = (vec![0.0; length * width], vec![1.0; length * width]);
            attend::<NARROW>(&qkv, width, heads, positions, &mut narrow);
            attend::<WIDE>(&qkv, width, heads, positions, &mut wide);
            assert_eq!(narrow, wide, "{length} tokens");
        }
    }
}
