//! Vectors as the model gives them, and as they are kept: one bit for each dimension.

use std::array;

pub const DIMENSIONS: usize = 384;
pub const BYTES: usize = DIMENSIONS / 8;

/// Its length is 1, or 0 if it is the mean of nothing.
pub struct Vector(pub [f32; DIMENSIONS]);

/// The sign of each dimension.
pub type Signs = [u8; BYTES];

/// A vector made ready to be compared with many signs: what each value of each byte adds.
pub struct Probe(Vec<[f32; 256]>);

fn sign(byte: usize, bit: usize) -> f32 {
    if byte >> bit & 1 == 1 { 1.0 } else { -1.0 }
}

impl Vector {
    pub fn mean(rows: impl Iterator<Item = [f32; DIMENSIONS]>) -> Self {
        let mut sum = [0.0; DIMENSIONS];
        for row in rows {
            sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        }
        let length = sum.iter().map(|value| value * value).sum::<f32>().sqrt();
        Self(sum.map(|value| value / length.max(f32::MIN_POSITIVE)))
    }

    pub fn mean_of_signs<'a>(all: impl Iterator<Item = &'a Signs>) -> Self {
        Self::mean(all.map(|signs| array::from_fn(|at| sign(signs[at / 8].into(), at % 8))))
    }

    pub fn signs(&self) -> Signs {
        array::from_fn(|byte| (0..8).map(|bit| u8::from(self.0[byte * 8 + bit] > 0.0) << bit).sum())
    }
}

impl Probe {
    pub fn of(vector: &Vector) -> Self {
        // Keeping only the signs of a vector shrinks its cosines by a factor of √(2/π) on average.
        let scale = (std::f32::consts::FRAC_PI_2 / DIMENSIONS as f32).sqrt();
        let table = |values: &[f32; 8]| {
            array::from_fn(|byte| {
                scale * (0..8).map(|bit| sign(byte, bit) * values[bit]).sum::<f32>()
            })
        };
        Self(vector.0.as_chunks().0.iter().map(table).collect())
    }

    /// An estimate, mostly within 0.04, of the cosine with the vector that had these signs.
    pub fn cosine(&self, signs: &Signs) -> f32 {
        // Four sums, so that each addition need not wait for the last.
        let mut sums = [0.0; 4];
        for (tables, bytes) in self.0.as_chunks::<4>().0.iter().zip(signs.as_chunks::<4>().0) {
            sums = array::from_fn(|at| sums[at] + tables[at][usize::from(bytes[at])]);
        }
        sums.iter().sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signs_give_nearly_the_true_cosine() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut bell = || array::from_fn(|_| (0..12).map(|_| random.f32() - 0.5).sum());
        let base = bell();
        let asked = Vector::mean([base].into_iter());
        for weight in [0.0, 0.3, 1.0, 3.0, -1.0] {
            let other = Vector::mean([base.map(|value| value * weight), bell()].into_iter());
            let cosine: f32 = asked.0.iter().zip(other.0).map(|(a, b)| a * b).sum();
            let estimate = Probe::of(&asked).cosine(&other.signs());
            assert!((estimate - cosine).abs() < 0.1, "{estimate} for {cosine}");
        }
    }
}
