//! Vector instructions that are chosen at run time, and the int8 kernel for each instruction set.
//!
//! The kernels are exact in integers and apply their scales in one order, so all give the same bits. This file uses no
//! other file or crate, so that `.ci/arm` can build it alone and test it on an emulated Arm processor.

#![allow(unsafe_code, reason = "calling code for an instruction set cannot be done without it")]

/// The number of inputs that share one scale. Small groups keep a few large activations from drowning the rest.
pub const GROUP: usize = 128;
pub const ROWS: usize = 6;
pub const COLUMNS: usize = 64;

/// One group of inputs for [`COLUMNS`] outputs.
#[derive(Clone, Copy)]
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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Level {
    Portable,
    #[cfg(target_arch = "aarch64")]
    Neon,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    AvxVnni,
    #[cfg(target_arch = "x86_64")]
    Avx512Vnni,
}

/// An instruction set that this processor has. Only this module can make one, which is what makes the calls sound.
#[derive(Debug, Clone, Copy)]
pub struct Cpu(Level);

impl Cpu {
    /// The instruction sets that this processor has, the fastest last.
    pub fn all() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let levels = {
            let avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
            let avx512 = avx2 && is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw");
            [
                (Level::Avx2, avx2),
                (Level::Avx512, avx512),
                (Level::AvxVnni, avx2 && is_x86_feature_detected!("avxvnni")),
                (Level::Avx512Vnni, avx512 && is_x86_feature_detected!("avx512vnni")),
            ]
        };
        #[cfg(target_arch = "aarch64")]
        let levels = [(Level::Neon, std::arch::is_aarch64_feature_detected!("dotprod"))];
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let levels = [];
        let present = levels.into_iter().filter_map(|(level, is_present): (Level, bool)| is_present.then_some(level));
        [Level::Portable].into_iter().chain(present).map(Self)
    }

    pub fn best() -> Self {
        Self::all().last().unwrap_or(Self(Level::Portable))
    }

    pub fn has_int8(self) -> bool {
        self.0 != Level::Portable
    }

    pub fn has_wide_registers(self) -> bool {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 | Level::Avx512Vnni => true,
            _ => false,
        }
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Portable => "portable",
            #[cfg(target_arch = "aarch64")]
            Level::Neon => "NEON",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Level::AvxVnni => "AVX-VNNI",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512Vnni => "AVX-512 VNNI",
        }
    }

    /// Runs `work` compiled for this instruction set. It and all that it calls must be `#[inline(always)]`.
    pub fn vectorised<T>(self, work: impl FnOnce() -> T) -> T {
        match self.0 {
            // SAFETY: `all` saw the features that these functions are compiled for.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 | Level::Avx512Vnni => unsafe { x86::with_avx512(work) },
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 | Level::AvxVnni => unsafe { x86::with_avx2(work) },
            _ => work(),
        }
    }

    /// Adds the product of the groups to `out`.
    pub fn multiply(self, inputs: &[Inputs], weights: &[Weights], out: &mut Tile) {
        match self.0 {
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512Vnni => unsafe { x86::multiply_avx512_vnni(inputs, weights, out) },
            #[cfg(target_arch = "x86_64")]
            Level::AvxVnni => unsafe { x86::multiply_avx_vnni(inputs, weights, out) },
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { x86::multiply_avx512(inputs, weights, out) },
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { x86::multiply_avx2(inputs, weights, out) },
            #[cfg(target_arch = "aarch64")]
            Level::Neon => unsafe { arm::multiply(inputs, weights, out) },
            Level::Portable => multiply_portable(inputs, weights, out),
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
        multiply_avx512_vnni, "avx512f,avx512bw,avx512vnni", 4 x 16, _mm512_dpbusd_epi32,
        [_mm512_set1_epi32, _mm512_loadu_si512, _mm512_cvtepi32_ps, _mm512_set1_ps, _mm512_loadu_ps, _mm512_storeu_ps, _mm512_mul_ps, _mm512_fmadd_ps]
    );
    kernel!(
        multiply_avx512, "avx512f,avx512bw", 2 x 16,
        |sum, x, w| _mm512_add_epi32(sum, _mm512_madd_epi16(_mm512_maddubs_epi16(x, w), _mm512_set1_epi16(1))),
        [_mm512_set1_epi32, _mm512_loadu_si512, _mm512_cvtepi32_ps, _mm512_set1_ps, _mm512_loadu_ps, _mm512_storeu_ps, _mm512_mul_ps, _mm512_fmadd_ps]
    );
    kernel!(
        multiply_avx_vnni, "avx2,fma,avxvnni", 2 x 8, _mm256_dpbusd_avx_epi32,
        [_mm256_set1_epi32, _mm256_loadu_si256, _mm256_cvtepi32_ps, _mm256_set1_ps, _mm256_loadu_ps, _mm256_storeu_ps, _mm256_mul_ps, _mm256_fmadd_ps]
    );
    kernel!(
        multiply_avx2, "avx2,fma", 1 x 8,
        |sum, x, w| _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_maddubs_epi16(x, w), _mm256_set1_epi16(1))),
        [_mm256_set1_epi32, _mm256_loadu_si256, _mm256_cvtepi32_ps, _mm256_set1_ps, _mm256_loadu_ps, _mm256_storeu_ps, _mm256_mul_ps, _mm256_fmadd_ps]
    );
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::{aarch64::*, asm};

    use super::{COLUMNS, GROUP, Inputs, ROWS, Tile, Weights};

    /// The vectors of four outputs that are summed at once.
    const PARTS: usize = 2;

    /// Adds to each lane the products of its four weights and the `AT`th four inputs. Rust's intrinsic is not stable yet.
    #[target_feature(enable = "dotprod")]
    #[inline]
    fn dot<const AT: usize>(mut sum: uint32x4_t, weights: uint8x16_t, inputs: uint8x16_t) -> uint32x4_t {
        // SAFETY: the instruction touches only these registers.
        unsafe {
            asm!(
                "udot {:v}.4s, {:v}.16b, {:v}.4b[{}]",
                inout(vreg) sum, in(vreg) weights, in(vreg) inputs, const AT,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        sum
    }

    /// `udot` takes only unsigned bytes. So 128 is added to each weight, and 128 times the inputs' sum is taken off.
    ///
    /// SAFETY, for every load and store: the offset is made of loop counters, bounded by the array's length.
    #[target_feature(enable = "dotprod")]
    pub fn multiply(inputs: &[Inputs], weights: &[Weights], out: &mut Tile) {
        for (x, w) in inputs.iter().zip(weights) {
            let sum = |row: &[u8; GROUP]| row.iter().map(|byte| u32::from(*byte)).sum::<u32>();
            let starts: [u32; ROWS] = std::array::from_fn(|row| (128 * sum(&x.bytes[row])).wrapping_neg());
            for first in (0..COLUMNS).step_by(4 * PARTS) {
                let mut sums = starts.map(|start| [vdupq_n_u32(start); PARTS]);
                for k in (0..GROUP / 4).step_by(4) {
                    for part in 0..PARTS {
                        let unsigned = |k: usize| {
                            let signed = unsafe { vld1q_u8(w.bytes[k].as_ptr().add(first + 4 * part).cast()) };
                            veorq_u8(signed, vdupq_n_u8(128))
                        };
                        let (a, b, c, d) = (unsigned(k), unsigned(k + 1), unsigned(k + 2), unsigned(k + 3));
                        for (sums, row) in sums.iter_mut().zip(&x.bytes) {
                            let x = unsafe { vld1q_u8(row.as_ptr().add(4 * k)) };
                            sums[part] = dot::<3>(dot::<2>(dot::<1>(dot::<0>(sums[part], a, x), b, x), c, x), d, x);
                        }
                    }
                }
                for row in 0..ROWS {
                    for part in 0..PARTS {
                        let (column, sum) = (first + 4 * part, vcvtq_f32_s32(vreinterpretq_s32_u32(sums[row][part])));
                        unsafe {
                            let out = out.0[row].as_mut_ptr().add(column);
                            let base = vfmaq_n_f32(vld1q_f32(out), vld1q_f32(w.sum.as_ptr().add(column)), x.low[row]);
                            let product = vmulq_f32(sum, vld1q_f32(w.scale.as_ptr().add(column)));
                            vst1q_f32(out, vfmaq_n_f32(base, product, x.scale[row]));
                        }
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::{COLUMNS, Cpu, Inputs, ROWS, Tile, Weights, multiply_portable};

    #[test]
    fn every_kernel_gives_the_bits_of_the_portable_one() {
        let mut state = 1u32;
        let mut byte = || {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 24) as u8
        };
        // The last two groups have the largest sums that the kernels must hold.
        let groups = [None, None, Some([127, 1, 1, 127]), Some([-128, 0, -64, -64])].map(|extreme| {
            let inputs = Inputs {
                bytes: from_fn(|_| from_fn(|_| if extreme.is_some() { 255 } else { byte() })),
                scale: from_fn(|_| f32::from(byte()) / 999.0),
                low: from_fn(|_| f32::from(byte()) / -77.0),
            };
            let weights = Weights {
                bytes: from_fn(|_| from_fn(|_| extreme.unwrap_or_else(|| from_fn(|_| byte().cast_signed() / 2)))),
                scale: from_fn(|_| f32::from(byte()) / 999.0),
                sum: from_fn(|_| f32::from(byte()) - 99.9),
            };
            (inputs, weights)
        });
        for groups in [&groups[..2], &groups[2..3], &groups[3..]] {
            let (inputs, weights): (Vec<Inputs>, Vec<Weights>) = groups.iter().cloned().unzip();
            let mut expected = Tile([[0.5; COLUMNS]; ROWS]);
            multiply_portable(&inputs, &weights, &mut expected);
            for cpu in Cpu::all() {
                let mut tile = Tile([[0.5; COLUMNS]; ROWS]);
                cpu.multiply(&inputs, &weights, &mut tile);
                assert!(tile.0 == expected.0, "{} differs", cpu.name());
                println!("{} agrees", cpu.name());
            }
        }
    }
}
