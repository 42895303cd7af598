//! SHA-3: the 25 lanes of Keccak.

use kernels::{checksum, kernel, random_bytes};
use sha3::{Digest, Sha3_256};

kernel!(Vec<u8>, random_bytes(1 << 16), |bytes| checksum(&Sha3_256::digest(bytes)));
