//! Element-wise steps, written so that the compiler vectorises them and every instruction set sums in one order.

const LANES: usize = 16;
/// Adding this leaves a float's nearest integer in its low bits.
const ROUNDER: f32 = 12_582_912.0;

#[inline(always)]
pub fn round(value: f32) -> i32 {
    ((value + ROUNDER).to_bits() as i32).wrapping_sub(ROUNDER.to_bits() as i32)
}

#[inline(always)]
pub fn fold(values: &[f32], start: f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    map_fold(values, start, |value| value, join)
}

#[inline(always)]
fn map_fold(values: &[f32], start: f32, map: impl Fn(f32) -> f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let (whole, rest) = values.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for chunk in whole {
        for lane in 0..LANES {
            lanes[lane] = join(lanes[lane], map(chunk[lane]));
        }
    }
    // Keeps the compiler from narrowing the loop above to the width of the last step below.
    let mut lanes = std::hint::black_box(lanes);
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = join(lanes[lane], lanes[lane + half]);
        }
    }
    let mut result = lanes[0];
    for value in rest {
        result = join(result, map(*value));
    }
    result
}

/// Computes `e^x` for `x <= 0`, as a power of two times a Taylor polynomial of the remainder.
#[inline(always)]
fn exp(x: f32) -> f32 {
    // Stopping at -60 keeps later products away from denormal numbers, which are slow.
    let x = if x > -60.0 { x } else { -60.0 };
    let power = round(x * std::f32::consts::LOG2_E);
    let r = (power as f32).mul_add(-std::f32::consts::LN_2, x);
    let series = r
        .mul_add(1.0 / 720.0, 1.0 / 120.0)
        .mul_add(r, 1.0 / 24.0)
        .mul_add(r, 1.0 / 6.0)
        .mul_add(r, 0.5)
        .mul_add(r, 1.0)
        .mul_add(r, 1.0);
    series * f32::from_bits((power.wrapping_add(127) as u32) << 23)
}

#[inline(always)]
pub fn softmax(values: &mut [f32]) {
    let most = fold(values, f32::MIN, |a, b| if a > b { a } else { b });
    for value in values.iter_mut() {
        *value = exp(*value - most);
    }
    let inverse = 1.0 / fold(values, 0.0, |a, b| a + b);
    for value in values {
        *value *= inverse;
    }
}

/// The exact GELU, with the error function of Abramowitz and Stegun, 7.1.26.
#[inline(always)]
pub fn gelu(values: &mut [f32]) {
    for value in values {
        let z = value.abs() * std::f32::consts::FRAC_1_SQRT_2;
        let t = 1.0 / z.mul_add(0.327_591_1, 1.0);
        let series = t
            .mul_add(1.061_405_4, -1.453_152_1)
            .mul_add(t, 1.421_413_8)
            .mul_add(t, -0.284_496_72)
            .mul_add(t, 0.254_829_6)
            * t;
        let tail = 0.5 * series * exp(-z * z);
        *value *= if *value > 0.0 { 1.0 - tail } else { tail };
    }
}

pub struct Norm {
    pub weight: Vec<f32>,
    pub bias: Vec<f32>,
    pub epsilon: f32,
}

impl Norm {
    /// Adds `residual` to `x`, and normalises each row.
    #[inline(always)]
    pub fn add_and_apply(&self, x: &mut [f32], residual: &[f32]) {
        for (value, residual) in x.iter_mut().zip(residual) {
            *value += residual;
        }
        let width = self.weight.len();
        for row in x.chunks_exact_mut(width) {
            let mean = fold(row, 0.0, |a, b| a + b) / width as f32;
            let variance = map_fold(row, 0.0, |value| (value - mean) * (value - mean), |a, b| a + b) / width as f32;
            let inverse = 1.0 / (variance + self.epsilon).sqrt();
            for ((value, weight), bias) in row.iter_mut().zip(&self.weight).zip(&self.bias) {
                *value = ((*value - mean) * inverse).mul_add(*weight, *bias);
            }
        }
    }
}
