//! The limits and the tuning constants of loading, each with its reason.

/// The limit that browsers share. It keeps every offset in a module within 32 bits.
pub const MAX_MODULE_BYTES: usize = 1 << 30;

/// A million code cells and the padding up to a huge page must be within reach of the code too.
pub const BYTES_BEFORE_CODE: usize = 10 << 20;

/// The most machine code that a module may have. Real programs need one to three bytes for each of
/// theirs, and about twice that with 32-bit registers. A lazy module reserves it twice over, so a narrow
/// target allows a small module less.
pub fn code_limit(code_section_bytes: usize, is_narrow: bool) -> usize {
    let line =
        |fixed: usize, factor| fixed.saturating_add(code_section_bytes.saturating_mul(factor));
    if is_narrow { line(1 << 20, 64).min(line(32 << 20, 12)) } else { line(32 << 20, 8) }
}

/// The validator's limit.
pub const MAX_LOCALS_IN_FUNCTION: u64 = 50_000;

/// The most locals that a module's functions may declare together. Each costs time to compile, and
/// four bytes declare all that a function can have.
pub fn locals_limit(code_section_bytes: usize) -> u64 {
    (16 << 20) + code_section_bytes as u64
}

/// The address space for an eager module's code, of which it gives the rest back. Threads leave
/// holes, which must not decide whether the code is within its limit.
pub fn eager_capacity(code_section_bytes: usize, is_narrow: bool) -> usize {
    code_limit(code_section_bytes, is_narrow).saturating_mul(2)
}

/// The room that a function is first given. Too little costs a second attempt, and too much leaves
/// a hole at the end of a thread's chunk.
pub fn expected_code_bytes(body_bytes: usize) -> usize {
    4 * body_bytes + 2048
}

/// The least that a thread takes of the code memory at a time.
pub const MIN_CHUNK_BYTES: usize = 64 << 10;

/// A few chunks for each thread keep the unused ends small. Beyond a huge page there is no gain.
pub fn chunk_bytes(code_section_bytes: usize, threads: usize) -> usize {
    (code_section_bytes / threads / 4).next_power_of_two().clamp(MIN_CHUNK_BYTES, 2 << 20)
}

/// From this size of code section on, clearing a huge page costs less than faulting small ones in.
pub const HUGE_PAGES_FROM_BYTES: usize = 256 << 10;

/// Starting a thread takes about a tenth of the time that validating this much does.
pub const BODY_BYTES_PER_THREAD: usize = 64 << 10;

/// A thread takes about this much of the bodies at a time: enough to keep neighbours together,
/// and little enough that all threads finish together.
pub const BATCH_BYTES: u32 = 16 << 10;

/// Each mapping for stubs and adapters. One adapter that is in use keeps the whole of it, and it has
/// room for hundreds.
pub const ADAPTER_CHUNK_BYTES: usize = 32 << 10;

/// The most that is asked of a reader at once. It bounds how many threads a stream can use.
pub const READ_BYTES: usize = 4 << 20;

/// A stored module's code is compiled in parts with about this much of the bodies each. That fixes
/// its layout, whichever thread takes which.
#[cfg(feature = "serialize")]
pub const STORED_PART_BYTES: u32 = 512 << 10;

/// Code that can pause is up to so many times as long.
pub const GROWTH_TO_PAUSE: usize = 12;
