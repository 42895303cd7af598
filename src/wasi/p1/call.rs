//! What a WASI function works on, and what it pays.

use super::memory::GuestMemory;
use crate::wasi::context::WasiCtx;
use crate::wasi::failure::{Failure, Outcome};
use crate::wasi::wait::Waiter;

/// As for the bulk operators.
const BYTES_PER_FUEL_UNIT: u64 = 1024;

/// One call from a guest. Each WASI function is a method of it, under the same name.
pub(super) struct Call<'a> {
    pub ctx: &'a mut WasiCtx,
    pub memory: GuestMemory<'a>,
    pub waiter: Waiter,
    /// The units of fuel that the store has been charged for this call.
    pub paid: u64,
}

impl Call<'_> {
    /// Pays for work on `bytes` bytes. A call borrows the store, so it cannot take the fuel
    /// itself: it fails, and is made again once that is done. So this comes before any effect.
    #[inline]
    pub fn pay_for(&self, bytes: u64) -> Outcome {
        let units = bytes / BYTES_PER_FUEL_UNIT;
        if units <= self.paid { Ok(()) } else { Err(Failure::Unpaid(units - self.paid)) }
    }
}
