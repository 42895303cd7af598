//! SHA-512: unrolled 64-bit rounds with many live values.

use kernels::{checksum, kernel, random_bytes};
use sha2::{Digest, Sha512};

kernel!(Vec<u8>, random_bytes(1 << 16), |bytes| checksum(&Sha512::digest(bytes)));
