//! The three xxHash functions: short loops of loads, multiplies and rotates.

use kernels::{kernel, random_bytes};
use xxhash_rust::{xxh3::xxh3_64, xxh32::xxh32, xxh64::xxh64};

kernel!(Vec<u8>, random_bytes(1 << 16), |bytes| xxh32(bytes, 0)
    ^ (xxh64(bytes, 0) ^ xxh3_64(bytes)) as u32);
