//! The decisions of a generator, read from a fuzzer's bytes or from bytes made of a seed.
//!
//! When the bytes run out every answer is the first choice, so generators list the simplest first.

use arbitrary::Unstructured;

pub struct Choices<'a>(pub Unstructured<'a>);

impl<'a> Choices<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        Self(Unstructured::new(input))
    }

    pub fn is_exhausted(&self) -> bool {
        self.0.is_empty()
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0.int_in_range(0..=bound - 1).unwrap_or(0)
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    pub fn word(&mut self) -> u64 {
        self.0.arbitrary().unwrap_or(0)
    }

    /// An integer that is often at the edge of an immediate's range or of a type's.
    pub fn integer(&mut self) -> i64 {
        match self.below(4) {
            0 => self.below(40) as i64 - 4,
            1 => {
                let power = 1i64 << self.pick(&[5, 7, 8, 11, 12, 15, 16, 20, 31, 32, 63]);
                let near = power.wrapping_add(self.below(3) as i64 - 1);
                if self.one_in(2) { near.wrapping_neg() } else { near }
            }
            2 => i64::from(self.word() as i32),
            _ => self.word() as i64,
        }
    }

    /// Any float but a NaN, whose bits JavaScript would not pass on.
    pub fn float(&mut self) -> f64 {
        match self.below(12) {
            0..8 => (self.below(4096) as f64 - 2048.0) / 16.0,
            8..11 => self.integer() as f64,
            _ => self.pick(&[0.0, -0.0, 1e-40, 1e-310, 3e38, f64::INFINITY, f64::NEG_INFINITY]),
        }
    }
}

/// `length` bytes that depend on `seed` alone.
pub fn seeded_bytes(seed: u64, length: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut bytes = vec![0; length];
    random.fill(&mut bytes);
    bytes
}
