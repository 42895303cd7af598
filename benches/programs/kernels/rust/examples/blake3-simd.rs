//! BLAKE3, four chunks at a time: unrolled rounds with rotates, shuffles and 32 live vectors.

use kernels::{checksum, kernel, random_bytes};

kernel!(Vec<u8>, random_bytes(1 << 16), |bytes| checksum(blake3::hash(bytes).as_bytes()));
