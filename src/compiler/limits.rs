//! What a valid function may not exceed. Each limit is far above what real programs need.

use super::CompileError;

/// More than a body can push one at a time. A call can push a thousand with two bytes, and the
/// validator would keep them all.
pub const OPERANDS: u32 = 4_000_000;

pub const FRAME_BYTES: u32 = 64 << 20;

pub const FRAME_TOO_LARGE: CompileError =
    CompileError::Limit { what: "the function's frame", limit: FRAME_BYTES as usize };
