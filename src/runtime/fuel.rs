//! A store's fuel, and the pool from which several stores can draw theirs.
//!
//! Generated code counts down the fuel in the store's context, and comes here once that is negative.
//! The rest is in the store's tank, from which only a check that can yield takes any.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::{Store, Trap};
use crate::vm::BYTES_PER_FUEL;

/// The most that a store draws ahead. It makes visits to the pool a thousandth of the work.
const LARGEST_PORTION: u64 = 100_000;

/// A store draws ahead at most one part in this many, so that the last fuel is not stranded in
/// stores that are waiting.
const PORTIONS_IN_POOL: u64 = 256;

pub struct FuelPool(AtomicU64);

impl FuelPool {
    pub fn new(units: u64) -> Self {
        Self(units.min(i64::MAX as u64).into())
    }

    pub fn remaining(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// Takes `debt` and a portion more, or all that there is.
    fn draw(&self, debt: u64) -> u64 {
        let taken = |left: u64| left.min(debt + LARGEST_PORTION.min(left / PORTIONS_IN_POOL));
        taken(self.0.update(Relaxed, Relaxed, |left| left - taken(left)))
    }
}

/// The fuel of a store that is not in its context.
#[derive(Default)]
pub struct Tank {
    reserve: i64,
    pool: Option<Arc<FuelPool>>,
    /// The most that the context gets at a time, if the guest is to yield in between.
    yield_interval: Option<i64>,
}

impl Store {
    /// The store's own fuel, and what its pool has.
    pub fn fuel(&self) -> u64 {
        let pooled = self.tank.pool.as_ref().map_or(0, |pool| pool.remaining());
        pooled.saturating_add_signed(self.own_fuel())
    }

    fn own_fuel(&self) -> i64 {
        self.context.fuel + self.tank.reserve
    }

    /// Gives the store this much fuel of its own, and no pool.
    pub fn set_fuel(&mut self, units: u64) {
        self.leave_fuel_pool();
        self.divide_fuel(units.try_into().unwrap_or(i64::MAX));
    }

    fn divide_fuel(&mut self, own: i64) {
        self.context.fuel = own.min(self.tank.yield_interval.unwrap_or(own));
        self.tank.reserve = own - self.context.fuel;
    }

    #[cfg(feature = "async")]
    pub fn set_yield_interval(&mut self, units: Option<u64>) {
        self.tank.yield_interval = units.map(|units| units.try_into().unwrap_or(i64::MAX));
        self.refill();
    }

    /// Moves fuel from the tank to the context, and tells whether the guest is due to yield.
    pub(super) fn refill(&mut self) -> bool {
        self.divide_fuel(self.own_fuel());
        self.tank.yield_interval.is_some()
    }

    pub fn join_fuel_pool(&mut self, pool: Arc<FuelPool>) {
        self.set_fuel(0);
        self.tank.pool = Some(pool);
    }

    /// The store's pool. If it has none, its own fuel becomes one.
    pub fn share_fuel(&mut self) -> Arc<FuelPool> {
        if let Some(pool) = &self.tank.pool {
            return pool.clone();
        }
        let own = self.own_fuel();
        self.divide_fuel(own.min(0));
        self.tank.pool.insert(Arc::new(FuelPool::new(own.max(0) as u64))).clone()
    }

    /// Gives back what the store has drawn and not used.
    pub(super) fn leave_fuel_pool(&mut self) {
        if let Some(pool) = self.tank.pool.take() {
            pool.0.fetch_add(self.own_fuel().max(0) as u64, Relaxed);
        }
    }

    /// Does nothing unless fuel is on.
    pub fn consume_fuel(&mut self, units: u64) -> Result<(), Trap> {
        if self.engine.settings.fuel {
            self.context.fuel = self.context.fuel.saturating_sub_unsigned(units);
        }
        self.check_fuel()
    }

    /// Takes the fuel for writing `bytes`, so that a unit of fuel bounds the work done.
    #[inline]
    pub(super) fn charge_for_bytes(&mut self, bytes: u64) -> Result<(), Trap> {
        if bytes < BYTES_PER_FUEL { Ok(()) } else { self.consume_fuel(bytes / BYTES_PER_FUEL) }
    }

    #[inline]
    pub(super) fn check_fuel(&mut self) -> Result<(), Trap> {
        if self.context.fuel < 0 { self.cover_debt() } else { Ok(()) }
    }

    #[cold]
    fn cover_debt(&mut self) -> Result<(), Trap> {
        if let (debt @ ..0, Some(pool)) = (self.own_fuel(), &self.tank.pool) {
            self.tank.reserve += pool.draw(debt.unsigned_abs()) as i64;
        }
        if self.own_fuel() < 0 { Err(Trap::OutOfFuel) } else { Ok(()) }
    }
}
