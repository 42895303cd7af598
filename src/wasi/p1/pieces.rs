//! Cuts a long transfer into pieces, so that the guest cannot choose how long an interrupt waits.

use super::memory::Buffers;
use crate::wasi::failure::{Failure, Outcome};
use crate::wasi::wait::Waiter;

/// The most bytes moved between two checks for an interrupt.
pub(super) const PIECE_BYTES: usize = 1 << 20;

/// When a transfer ends, if not for an error or the end of its buffers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Until {
    /// After one piece, as for a datagram.
    First,
    /// A piece was not moved whole.
    Short,
    /// Nothing was moved.
    Empty,
}

/// Calls `transfer` with each piece and the bytes moved before it, and returns the total.
#[inline]
pub(super) fn in_pieces(
    waiter: &Waiter,
    buffers: &Buffers,
    until: Until,
    mut transfer: impl FnMut(&Buffers, usize) -> Outcome<usize>,
) -> Outcome<usize> {
    if buffers.bytes() <= PIECE_BYTES && until != Until::Empty {
        return transfer(buffers, 0);
    }
    let mut total = 0;
    loop {
        let moved = match transfer(&buffers.part(total, PIECE_BYTES), total) {
            // The next call meets the error; this one must say what it has moved.
            Err(Failure::Errno(_)) if total != 0 => return Ok(total),
            outcome => outcome?,
        };
        total += moved;
        let has_ended = match until {
            Until::First => true,
            Until::Short => moved < PIECE_BYTES,
            Until::Empty => moved == 0,
        };
        if has_ended || total == buffers.bytes() {
            return Ok(total);
        }
        waiter.check()?;
    }
}
