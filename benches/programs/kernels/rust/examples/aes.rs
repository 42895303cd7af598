//! AES-128, bitsliced: long runs of logic on many live values.

use aes::cipher::{BlockEncrypt, KeyInit};
use aes::{Aes128, Block};
use kernels::{checksum, kernel, mix, random_bytes};

kernel!(Vec<u8>, random_bytes(1 << 16), |bytes| {
    let mut blocks: Vec<Block> =
        bytes.as_chunks::<16>().0.iter().map(|&block| block.into()).collect();
    Aes128::new(&[7; 16].into()).encrypt_blocks(&mut blocks);
    blocks.iter().map(|block| checksum(block)).fold(0, mix)
});
