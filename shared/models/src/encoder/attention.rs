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

/// One attention head's part of a sequence.
#[derive(Clone, Copy)]
struct Head<'a> {
    /// Starts at the head's part of the first token's query.
    qkv: &'a [f32],
    width: usize,
    size: usize,
    length: usize,
}

impl<'a> Head<'a> {
    const QUERY: usize = 0;
    const KEY: usize = 1;
    const VALUE: usize = 2;

    /// The queries, keys or values of the tokens from `first` on. The last token stands in for any beyond it.
    #[inline(always)]
    fn rows(self, part: usize, first: usize) -> [&'a [f32]; ROWS] {
        let row = |at: usize| &self.qkv[(3 * (first + at).min(self.length - 1) + part) * self.width..][..self.size];
        [row(0), row(1), row(2), row(3)]
    }
}

/// `qkv` holds each token's query, key and value, side by side. `out` has a row for each token that is wanted.
///
/// With relative positions a score has three terms: the query times the key, the query times their distance's key, and
/// the key times their distance's query.
#[inline(always)]
pub fn attend<const LANES: usize>(
    qkv: &[f32],
    width: usize,
    heads: usize,
    positions: Option<&Positions>,
    out: &mut [f32],
) {
    let (length, wanted, size) = (qkv.len() / (3 * width), out.len() / width, width / heads);
    let (padded, window) = (length.next_multiple_of(LANES), (length + ROWS - 1).next_multiple_of(LANES));
    let scale = 1.0 / (size as f32 * if positions.is_some() { 3.0 } else { 1.0 }).sqrt();
    let (mut keys, mut values) = (vec![0.0; size * padded], vec![0.0; padded * size]);
    let (mut scores, mut by_distance) = (vec![0.0; ROWS * padded], vec![0.0; ROWS * window]);
    let mut key_terms = vec![0.0; if positions.is_some() { wanted * padded } else { 0 }];
    for number in 0..heads {
        let head = Head { qkv: &qkv[number * size..], width, size, length };
        for first in (0..length).step_by(ROWS) {
            transpose(head.rows(Head::KEY, first), &mut keys[first..], padded);
            for (to, from) in values[first * size..].chunks_exact_mut(size).zip(head.rows(Head::VALUE, first)) {
                to.as_chunks_mut::<LANES>().0.iter_mut().zip(from.as_chunks().0).for_each(|(to, from)| *to = *from);
            }
        }
        // Each table starts at the head's first row. `centre` is the column of distance 0.
        let tables = positions.map(|Positions { keys, queries, reach }| {
            let (stride, centre) = (Positions::stride(*reach), Positions::centre(*reach));
            (&keys[number * size * stride..], &queries[number * size * stride..], stride, centre)
        });
        if let Some((_, of_queries, stride, centre)) = tables {
            let window = (wanted + ROWS - 1).next_multiple_of(LANES);
            let by_distance = &mut by_distance[..ROWS * window];
            for first in (0..length).step_by(ROWS) {
                let table = &of_queries[centre + first + 1 - wanted..];
                products::<LANES>(head.rows(Head::KEY, first), table, stride, by_distance);
                let row = |at: usize| &by_distance[at * window + at..][..wanted];
                // A later query is at a smaller distance from a key.
                let terms = row(0).iter().zip(row(1)).zip(row(2)).zip(row(3)).rev();
                for (to, (((a, b), c), d)) in key_terms.chunks_exact_mut(padded).zip(terms) {
                    to[first..first + ROWS].copy_from_slice(&[*a, *b, *c, *d]);
                }
            }
        }
        for first in (0..wanted).step_by(ROWS) {
            let queries = head.rows(Head::QUERY, first);
            products::<LANES>(queries, &keys, padded, &mut scores);
            if let Some((of_keys, _, stride, centre)) = tables {
                products::<LANES>(queries, &of_keys[centre + 1 - first - ROWS..], stride, &mut by_distance);
                let rows = scores.chunks_exact_mut(padded).zip(key_terms[first * padded..].chunks_exact(padded));
                for (at, (scores, key_terms)) in rows.enumerate() {
                    let query_terms = &by_distance[at * window + ROWS - 1 - at..][..length];
                    scores.iter_mut().zip(key_terms).zip(query_terms).for_each(|((score, a), b)| *score += a + b);
                }
            }
            scores.iter_mut().for_each(|score| *score *= scale);
            for row in scores.chunks_exact_mut(padded) {
                row[length..].fill(f32::MIN);
                softmax(row);
            }
            let weights = |at: usize| &scores[at * padded..][..length];
            for column in (0..size).step_by(LANES) {
                let block = product::<LANES>([weights(0), weights(1), weights(2), weights(3)], &values[column..], size);
                for (row, block) in out[first * width..].chunks_exact_mut(width).zip(&block) {
                    row[number * size + column..][..LANES].copy_from_slice(block);
                }
            }
        }
    }
}

/// Writes the rows as the first columns of a matrix whose rows are `stride` apart.
#[inline(always)]
fn transpose([a, b, c, d]: [&[f32]; ROWS], matrix: &mut [f32], stride: usize) {
    for (to, (((a, b), c), d)) in matrix.chunks_mut(stride).zip(a.iter().zip(b).zip(c).zip(d)) {
        to[..ROWS].copy_from_slice(&[*a, *b, *c, *d]);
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

/// Multiplies the rows by the first columns of a matrix whose rows are `stride` apart.
#[inline(always)]
fn product<const LANES: usize>(rows: [&[f32]; ROWS], matrix: &[f32], stride: usize) -> Block<LANES> {
    let [mut a, mut b, mut c, mut d] = [[0.0; LANES]; ROWS];
    let factors = rows[0].iter().zip(rows[1]).zip(rows[2]).zip(rows[3]);
    for (at, (((for_a, for_b), for_c), for_d)) in factors.enumerate() {
        let values = &matrix[at * stride..][..LANES];
        add_scaled(&mut a, *for_a, values);
        add_scaled(&mut b, *for_b, values);
        add_scaled(&mut c, *for_c, values);
        add_scaled(&mut d, *for_d, values);
    }
    [a, b, c, d]
}

/// Like [`product`], for as many columns as `out` has.
#[inline(always)]
fn products<const LANES: usize>(rows: [&[f32]; ROWS], matrix: &[f32], stride: usize, out: &mut [f32]) {
    let columns = out.len() / ROWS;
    for column in (0..columns).step_by(LANES) {
        for (at, block) in product::<LANES>(rows, &matrix[column..], stride).iter().enumerate() {
            out[at * columns + column..][..LANES].copy_from_slice(block);
        }
    }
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
