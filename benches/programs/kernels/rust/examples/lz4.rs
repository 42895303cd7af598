//! LZ4, there and back.

use kernels::{checksum, kernel, text};

kernel!(String, text(40_000), |text| {
    let packed = lz4_flex::compress(text.as_bytes());
    let unpacked = lz4_flex::decompress(&packed, text.len()).unwrap();
    // The packed bytes depend on the size of a pointer, so a native build could not confirm them.
    checksum(&unpacked)
});
