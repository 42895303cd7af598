//! What a valid function may not exceed. The limit is far above what real programs need.

use super::CompileError;

pub const FRAME_BYTES: u32 = 64 << 20;

pub const FRAME_TOO_LARGE: CompileError =
    CompileError::Limit { what: "the function's frame", limit: FRAME_BYTES as usize };
