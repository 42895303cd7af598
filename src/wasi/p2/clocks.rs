//! `wasi:clocks`.

use std::time::Duration;

use rustix::time::{ClockId, clock_getres, clock_gettime};

use super::bindings::wasi::clocks::wall_clock::Datetime;
use super::bindings::wasi::clocks::{monotonic_clock, wall_clock};
use super::events;
use super::poll::Pollable;
use crate::Result;
use crate::component::Resource as Handle;
use crate::wasi::WasiCtx;

impl monotonic_clock::Host for WasiCtx {
    fn now(&mut self) -> Result<u64> {
        Ok(self.p2.start.elapsed().as_nanos() as u64)
    }

    fn resolution(&mut self) -> Result<u64> {
        Ok(Duration::try_from(clock_getres(ClockId::Monotonic))?.as_nanos() as u64)
    }

    fn subscribe_duration(&mut self, nanoseconds: u64) -> Result<Handle<Pollable>> {
        Ok(self.p2.table.push(Pollable::Time(events::after(Duration::from_nanos(nanoseconds))))?)
    }

    fn subscribe_instant(&mut self, nanoseconds: u64) -> Result<Handle<Pollable>> {
        let deadline = self.p2.start.checked_add(Duration::from_nanos(nanoseconds));
        Ok(self.p2.table.push(Pollable::Time(deadline))?)
    }
}

/// A time before 1970 has no such form.
pub(super) fn datetime(seconds: i64, nanoseconds: u32) -> Option<Datetime> {
    Some(Datetime { seconds: seconds.try_into().ok()?, nanoseconds })
}

fn wall_time(time: rustix::time::Timespec) -> Result<Datetime> {
    Ok(datetime(time.tv_sec, time.tv_nsec as u32).ok_or("the clock is set to before 1970")?)
}

impl wall_clock::Host for WasiCtx {
    fn now(&mut self) -> Result<Datetime> {
        wall_time(clock_gettime(ClockId::Realtime))
    }

    fn resolution(&mut self) -> Result<Datetime> {
        wall_time(clock_getres(ClockId::Realtime))
    }
}
