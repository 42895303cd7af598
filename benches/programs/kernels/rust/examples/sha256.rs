//! SHA-256: unrolled 32-bit rounds with many live values.

use kernels::{checksum, kernel, random_bytes};
use sha2::{Digest, Sha256};

kernel!(Vec<u8>, random_bytes(1 << 16), |bytes| checksum(&Sha256::digest(bytes)));
