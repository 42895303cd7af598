//! Where a guest's random bytes come from.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::failure::Outcome;

/// Clones draw from one sequence.
#[derive(Clone)]
pub(super) enum Random {
    Kernel,
    /// The state of a SplitMix64 generator: repeatable, and no use for secrets.
    Seeded(Arc<AtomicU64>),
}

impl Random {
    pub fn new(seed: Option<u64>) -> Self {
        seed.map_or(Self::Kernel, |seed| Self::Seeded(Arc::new(seed.into())))
    }

    pub fn fill(&self, buffer: &mut [u8]) -> Outcome {
        match self {
            Self::Kernel => getrandom::fill(buffer).map_err(io::Error::from)?,
            Self::Seeded(state) => {
                for chunk in buffer.chunks_mut(8) {
                    chunk.copy_from_slice(&split_mix(state).to_le_bytes()[..chunk.len()]);
                }
            }
        }
        Ok(())
    }
}

fn split_mix(state: &AtomicU64) -> u64 {
    const STEP: u64 = 0x9e37_79b9_7f4a_7c15;
    let state = state.fetch_add(STEP, Ordering::Relaxed).wrapping_add(STEP);
    let mixed = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}
