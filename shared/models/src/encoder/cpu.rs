//! All the `unsafe` of the workspace: vector instructions chosen at run time, and mapping a file.
//!
//! The int8 kernels are exact in integers and apply their scales in one order, so all give the same bits.

#![allow(unsafe_code, reason = "calling code for an instruction set, and mapping a file, cannot be done without it")]

use std::{fs::File, sync::LazyLock};

/// Inputs that share one scale. Small groups keep a few large activations from drowning the rest.
pub const GROUP: usize = 128;
pub const ROWS: usize = 6;
pub const COLUMNS: usize = 64;

/// One group of inputs for [`COLUMNS`] outputs.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct Weights {
    /// For each four inputs and each output, four weights plus 128.
    pub bytes: [[[u8; 4]; COLUMNS]; GROUP / 4],
    pub scale: [f32; COLUMNS],
    /// Of each output's weights in this group.
    pub sum: [f32; COLUMNS],
}

/// One group of inputs for [`ROWS`] tokens. An input is `byte * scale + middle`, and no byte is -128.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct Inputs {
    pub bytes: [[i8; GROUP]; ROWS],
    pub scale: [f32; ROWS],
    pub middle: [f32; ROWS],
    pub byte_sum: [i32; ROWS],
}

#[repr(C, align(64))]
pub struct Tile(pub [[f32; COLUMNS]; ROWS]);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Portable,
    Avx2,
    Vnni,
}

/// An instruction set that this processor has. Only this module can make one, which is what makes the calls sound.
#[derive(Debug, Clone, Copy)]
pub struct Cpu(Level);

impl Cpu {
    pub fn best() -> Self {
        static BEST: LazyLock<Level> = LazyLock::new(|| {
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
                let wide = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw");
                return if wide && is_x86_feature_detected!("avx512vnni") { Level::Vnni } else { Level::Avx2 };
            }
            Level::Portable
        });
        Self(*BEST)
    }

    #[cfg(test)]
    pub fn all() -> impl Iterator<Item = Self> {
        [Level::Portable, Level::Avx2, Level::Vnni].into_iter().filter(|level| *level <= Self::best().0).map(Self)
    }

    pub fn has_int8(self) -> bool {
        self.0 != Level::Portable
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Portable => "portable",
            Level::Avx2 => "AVX2",
            Level::Vnni => "AVX-512 VNNI",
        }
    }

    /// Runs `work` compiled for this instruction set. It and all that it calls must be `#[inline(always)]`.
    pub fn vectorised<T>(self, work: impl FnOnce() -> T) -> T {
        match self.0 {
            // SAFETY: `best` saw the features that these functions are compiled for.
            #[cfg(target_arch = "x86_64")]
            Level::Vnni => unsafe { x86::with_avx512(work) },
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { x86::with_avx2(work) },
            _ => work(),
        }
    }

    /// Adds the product of the groups to `out`.
    pub fn multiply(self, inputs: &[Inputs], weights: &[Weights], out: &mut Tile) {
        match self.0 {
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Vnni => unsafe { x86::multiply_vnni(inputs, weights, out) },
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { x86::multiply_avx2(inputs, weights, out) },
            _ => multiply_portable(inputs, weights, out),
        }
    }
}

fn multiply_portable(inputs: &[Inputs], weights: &[Weights], out: &mut Tile) {
    for (x, w) in inputs.iter().zip(weights) {
        for (row, column) in (0..ROWS).flat_map(|row| (0..COLUMNS).map(move |column| (row, column))) {
            let sum: i32 =
                (0..GROUP).map(|k| i32::from(x.bytes[row][k]) * (i32::from(w.bytes[k / 4][column][k % 4]) - 128)).sum();
            let out = &mut out.0[row][column];
            *out = (sum as f32 * w.scale[column]).mul_add(x.scale[row], w.sum[column].mul_add(x.middle[row], *out));
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[expect(clippy::needless_range_loop, reason = "the counters name registers, and the loops unroll")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{COLUMNS, GROUP, Inputs, ROWS, Tile, Weights};

    #[target_feature(enable = "avx2,fma,avx512f,avx512bw")]
    pub fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[target_feature(enable = "avx2,fma")]
    pub fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    /// SAFETY, for every load and store: the offset is a loop counter, bounded by the length of the array.
    #[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
    pub fn multiply_vnni(inputs: &[Inputs], weights: &[Weights], out: &mut Tile) {
        for (x, w) in inputs.iter().zip(weights) {
            let mut sums = [[_mm512_setzero_si512(); 4]; ROWS];
            for row in 0..ROWS {
                // Takes back the 128 that made the weights unsigned.
                sums[row] = [_mm512_set1_epi32(-128 * x.byte_sum[row]); 4];
            }
            for k in 0..GROUP / 4 {
                let mut lanes = [_mm512_setzero_si512(); 4];
                for part in 0..4 {
                    lanes[part] = unsafe { _mm512_loadu_si512(w.bytes[k].as_ptr().add(16 * part).cast()) };
                }
                for row in 0..ROWS {
                    let four =
                        _mm512_set1_epi32(unsafe { x.bytes[row].as_ptr().add(4 * k).cast::<i32>().read_unaligned() });
                    for part in 0..4 {
                        sums[row][part] = _mm512_dpbusd_epi32(sums[row][part], lanes[part], four);
                    }
                }
            }
            for row in 0..ROWS {
                for part in 0..4 {
                    unsafe {
                        let out = out.0[row].as_mut_ptr().add(16 * part);
                        let (scale, sum) = (
                            _mm512_loadu_ps(w.scale.as_ptr().add(16 * part)),
                            _mm512_loadu_ps(w.sum.as_ptr().add(16 * part)),
                        );
                        let base = _mm512_fmadd_ps(sum, _mm512_set1_ps(x.middle[row]), _mm512_loadu_ps(out));
                        let product = _mm512_mul_ps(_mm512_cvtepi32_ps(sums[row][part]), scale);
                        _mm512_storeu_ps(out, _mm512_fmadd_ps(product, _mm512_set1_ps(x.scale[row]), base));
                    }
                }
            }
        }
    }

    /// `maddubs` saturates at 16 bits, so the weights' signs move to the inputs: 2 x 127 x 127 fits.
    ///
    /// SAFETY: as above.
    #[target_feature(enable = "avx2,fma")]
    pub fn multiply_avx2(inputs: &[Inputs], weights: &[Weights], out: &mut Tile) {
        for (x, w) in inputs.iter().zip(weights) {
            for column in (0..COLUMNS).step_by(8) {
                let mut sums = [_mm256_setzero_si256(); ROWS];
                for k in 0..GROUP / 4 {
                    let signed = _mm256_xor_si256(
                        unsafe { _mm256_loadu_si256(w.bytes[k].as_ptr().add(column).cast()) },
                        _mm256_set1_epi8(-128),
                    );
                    let size = _mm256_abs_epi8(signed);
                    for row in 0..ROWS {
                        let four = _mm256_set1_epi32(unsafe {
                            x.bytes[row].as_ptr().add(4 * k).cast::<i32>().read_unaligned()
                        });
                        let pairs = _mm256_maddubs_epi16(size, _mm256_sign_epi8(four, signed));
                        sums[row] = _mm256_add_epi32(sums[row], _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
                    }
                }
                for row in 0..ROWS {
                    unsafe {
                        let out = out.0[row].as_mut_ptr().add(column);
                        let (scale, sum) = (
                            _mm256_loadu_ps(w.scale.as_ptr().add(column)),
                            _mm256_loadu_ps(w.sum.as_ptr().add(column)),
                        );
                        let base = _mm256_fmadd_ps(sum, _mm256_set1_ps(x.middle[row]), _mm256_loadu_ps(out));
                        let product = _mm256_mul_ps(_mm256_cvtepi32_ps(sums[row]), scale);
                        _mm256_storeu_ps(out, _mm256_fmadd_ps(product, _mm256_set1_ps(x.scale[row]), base));
                    }
                }
            }
        }
    }
}

pub fn map(file: &File) -> std::io::Result<memmap2::Mmap> {
    // SAFETY: factwarden puts model files in place by renaming, and never writes to one that is there.
    unsafe { memmap2::Mmap::map(file) }
}
