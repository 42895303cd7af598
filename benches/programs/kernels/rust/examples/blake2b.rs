//! BLAKE2b: sixteen words of state and sixteen of message, all live.

use blake2::{Blake2b512, Digest};
use kernels::{checksum, kernel, random_bytes};

kernel!(Vec<u8>, random_bytes(1 << 16), |bytes| checksum(&Blake2b512::digest(bytes)));
