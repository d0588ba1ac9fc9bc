//! All the `unsafe` of the workspace: vector instructions chosen at run time, and mapping a file.
//!
//! The int8 kernels are exact in integers and apply their scales in one order, so all give the same bits.

#![allow(unsafe_code, reason = "calling code for an instruction set, and mapping a file, cannot be done without it")]

use std::{fs::File, sync::LazyLock};

/// The number of inputs that share one scale. Small groups keep a few large activations from drowning the rest.
pub const GROUP: usize = 128;
pub const ROWS: usize = 6;
pub const COLUMNS: usize = 64;

/// One group of inputs for [`COLUMNS`] outputs.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct Weights {
    /// Holds four weights for each four inputs and each output. Each pair of them sums to between -128 and 128, because
    /// without VNNI two products are added in 16 bits, where 255 x 128 just fits.
    pub bytes: [[[i8; 4]; COLUMNS]; GROUP / 4],
    pub scale: [f32; COLUMNS],
    /// The sum of each output's weights in this group.
    pub sum: [f32; COLUMNS],
}

/// One group of inputs for [`ROWS`] tokens. An input is `byte * scale + low`.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct Inputs {
    pub bytes: [[u8; GROUP]; ROWS],
    pub scale: [f32; ROWS],
    pub low: [f32; ROWS],
}

#[repr(C, align(64))]
pub struct Tile(pub [[f32; COLUMNS]; ROWS]);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Portable,
    Avx2,
    Avx512,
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
                return match (wide, is_x86_feature_detected!("avx512vnni")) {
                    (true, true) => Level::Vnni,
                    (true, false) => Level::Avx512,
                    (false, _) => Level::Avx2,
                };
            }
            Level::Portable
        });
        Self(*BEST)
    }

    #[cfg(test)]
    pub fn all() -> impl Iterator<Item = Self> {
        [Level::Portable, Level::Avx2, Level::Avx512, Level::Vnni]
            .into_iter()
            .filter(|level| *level <= Self::best().0)
            .map(Self)
    }

    pub fn has_int8(self) -> bool {
        self.0 != Level::Portable
    }

    pub fn has_wide_registers(self) -> bool {
        self.0 >= Level::Avx512
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Portable => "portable",
            Level::Avx2 => "AVX2",
            Level::Avx512 => "AVX-512",
            Level::Vnni => "AVX-512 VNNI",
        }
    }

    /// Runs `work` compiled for this instruction set. It and all that it calls must be `#[inline(always)]`.
    pub fn vectorised<T>(self, work: impl FnOnce() -> T) -> T {
        match self.0 {
            // SAFETY: `best` saw the features that these functions are compiled for.
            #[cfg(target_arch = "x86_64")]
            Level::Vnni | Level::Avx512 => unsafe { x86::with_avx512(work) },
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
            Level::Avx512 => unsafe { x86::multiply_avx512(inputs, weights, out) },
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
                (0..GROUP).map(|k| i32::from(x.bytes[row][k]) * i32::from(w.bytes[k / 4][column][k % 4])).sum();
            let out = &mut out.0[row][column];
            *out = (sum as f32 * w.scale[column]).mul_add(x.scale[row], w.sum[column].mul_add(x.low[row], *out));
        }
    }
}

#[cfg(target_arch = "x86_64")]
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

    /// A kernel that keeps `ROWS` x `$parts` vectors of sums in registers. `$dot` adds four products to each lane.
    macro_rules! kernel {
        ($name:ident, $features:literal, $parts:literal x $lanes:literal, $dot:expr,
         [$splat_int:ident, $load_int:ident, $to_float:ident, $splat:ident, $load:ident, $store:ident, $mul:ident, $fma:ident]) => {
            /// SAFETY, for every load and store: the offset is made of loop counters, bounded by the array's length.
            #[target_feature(enable = $features)]
            pub fn $name(inputs: &[Inputs], weights: &[Weights], out: &mut Tile) {
                for (x, w) in inputs.iter().zip(weights) {
                    for first in (0..COLUMNS).step_by($parts * $lanes) {
                        let mut sums = [[$splat_int(0); $parts]; ROWS];
                        for k in 0..GROUP / 4 {
                            let mut columns = [$splat_int(0); $parts];
                            for part in 0..$parts {
                                columns[part] =
                                    unsafe { $load_int(w.bytes[k].as_ptr().add(first + $lanes * part).cast()) };
                            }
                            for row in 0..ROWS {
                                let four = $splat_int(unsafe {
                                    x.bytes[row].as_ptr().add(4 * k).cast::<i32>().read_unaligned()
                                });
                                for part in 0..$parts {
                                    sums[row][part] = $dot(sums[row][part], four, columns[part]);
                                }
                            }
                        }
                        for row in 0..ROWS {
                            for part in 0..$parts {
                                let column = first + $lanes * part;
                                unsafe {
                                    let out = out.0[row].as_mut_ptr().add(column);
                                    let base = $fma($load(w.sum.as_ptr().add(column)), $splat(x.low[row]), $load(out));
                                    let product = $mul($to_float(sums[row][part]), $load(w.scale.as_ptr().add(column)));
                                    $store(out, $fma(product, $splat(x.scale[row]), base));
                                }
                            }
                        }
                    }
                }
            }
        };
    }

    kernel!(
        multiply_vnni, "avx512f,avx512bw,avx512vnni", 4 x 16, _mm512_dpbusd_epi32,
        [_mm512_set1_epi32, _mm512_loadu_si512, _mm512_cvtepi32_ps, _mm512_set1_ps, _mm512_loadu_ps, _mm512_storeu_ps, _mm512_mul_ps, _mm512_fmadd_ps]
    );
    kernel!(
        multiply_avx512, "avx512f,avx512bw", 2 x 16,
        |sum, x, w| _mm512_add_epi32(sum, _mm512_madd_epi16(_mm512_maddubs_epi16(x, w), _mm512_set1_epi16(1))),
        [_mm512_set1_epi32, _mm512_loadu_si512, _mm512_cvtepi32_ps, _mm512_set1_ps, _mm512_loadu_ps, _mm512_storeu_ps, _mm512_mul_ps, _mm512_fmadd_ps]
    );
    kernel!(
        multiply_avx2, "avx2,fma", 1 x 8,
        |sum, x, w| _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_maddubs_epi16(x, w), _mm256_set1_epi16(1))),
        [_mm256_set1_epi32, _mm256_loadu_si256, _mm256_cvtepi32_ps, _mm256_set1_ps, _mm256_loadu_ps, _mm256_storeu_ps, _mm256_mul_ps, _mm256_fmadd_ps]
    );
}

pub fn map(file: &File) -> std::io::Result<memmap2::Mmap> {
    // SAFETY: factwarden puts model files in place by renaming, and never writes to one that is there.
    unsafe { memmap2::Mmap::map(file) }
}
