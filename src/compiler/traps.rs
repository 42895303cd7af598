//! The traps that a function's checks branch to. Each has a stub of its own after the body, so that
//! a backtrace can name the operator.

use super::{Destination, Distance, Label};
use crate::vm::TrapCode;

#[derive(Clone, Copy)]
pub struct TrapSite {
    pub label: Label,
    pub code: TrapCode,
    pub position: u32,
}

#[derive(Default)]
pub struct Traps {
    pub sites: Vec<TrapSite>,
    /// The position in the body of the operator being compiled, if there is a listing.
    pub position: u32,
    body_size: u32,
}

impl Traps {
    pub fn reset(&mut self, body_size: u32) {
        self.sites.clear();
        (self.position, self.body_size) = (0, body_size);
    }

    /// How far off the code after the body is. What is there already counts as long as the body so
    /// far, which it grows with.
    #[inline]
    pub fn distance(&self) -> Distance {
        Distance(self.body_size + 16)
    }

    #[inline]
    pub fn add(&mut self, label: Label, code: TrapCode) -> Destination {
        self.sites.push(TrapSite { label, code, position: self.position });
        Destination { label, distance: self.distance() }
    }
}
