//! Fuel that several stores use up together, and a store's own.

use std::fmt;
use std::sync::Arc;

use super::{ErrorKind, Result};
use crate::runtime::{self, FuelPool};

/// One budget for several stores, such as the threads of one guest.
///
/// Each store draws small portions as it runs, and gives the rest back when it is dropped. One traps
/// when the pool is empty, though the others may each still hold up to 100,000 units.
///
/// ```
/// # use updraft::*;
/// let engine = Engine::new(Config::new().consume_fuel(true))?;
/// let module = Module::new(&engine, "(module (func $spin (loop (br 0))) (start $spin))")?;
/// let pool = SharedFuel::new(1_000_000);
/// let mut store = Store::new(&engine, ());
/// store.draw_fuel_from(&pool)?;
/// let error = Instance::new(&mut store, &module, &[]).unwrap_err();
/// assert_eq!((error.trap(), pool.remaining()), (Some(Trap::OutOfFuel), 0));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct SharedFuel(pub(super) Arc<FuelPool>);

impl SharedFuel {
    /// A pool of at most `i64::MAX` units.
    pub fn new(units: u64) -> Self {
        Self(FuelPool::new(units).into())
    }

    /// What no store has drawn yet.
    pub fn remaining(&self) -> u64 {
        self.0.remaining()
    }
}

impl fmt::Debug for SharedFuel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedFuel").field(&self.remaining()).finish()
    }
}

pub(super) fn get_fuel(store: &runtime::Store) -> Result<u64> {
    if !store.engine().settings.fuel {
        return Err(ErrorKind::Disabled("consume_fuel").into());
    }
    Ok(store.fuel())
}

pub(super) fn set_fuel(store: &mut runtime::Store, fuel: u64) -> Result<()> {
    get_fuel(store)?;
    store.set_fuel(fuel);
    Ok(())
}

pub(super) fn share_fuel(store: &mut runtime::Store) -> Option<SharedFuel> {
    store.engine().settings.fuel.then(|| SharedFuel(store.share_fuel()))
}
