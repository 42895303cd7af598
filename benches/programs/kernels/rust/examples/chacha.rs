//! ChaCha20, scalar: sixteen live words.

use chacha20::ChaCha20;
use chacha20::cipher::{KeyIvInit, StreamCipher};
use kernels::{checksum, kernel, random_bytes};

kernel!(Vec<u8>, random_bytes(1 << 16), |bytes| {
    let mut message = bytes.clone();
    ChaCha20::new(&[7; 32].into(), &[9; 12].into()).apply_keystream(&mut message);
    checksum(&message)
});
