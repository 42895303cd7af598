//! Inflate: a state machine around a bit reader.

use kernels::{checksum, kernel, text};
use miniz_oxide::{deflate::compress_to_vec, inflate::decompress_to_vec};

kernel!(Vec<u8>, compress_to_vec(text(40_000).as_bytes(), 3), |packed| checksum(
    &decompress_to_vec(packed).unwrap()
));
