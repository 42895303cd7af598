//! Deflate at the usual level: hash chains and Huffman codes.

use kernels::{checksum, kernel, text};
use miniz_oxide::deflate::compress_to_vec;

kernel!(String, text(15_000), |text| checksum(&compress_to_vec(text.as_bytes(), 6)));
