//! Stands in for `js` in a build without it, where no such value can exist.

use std::path::Path;

use updraft::{InterruptHandle, Store};

use crate::compiler::Compiler;
use crate::flags::Flags;
use crate::stop::Stop;

#[derive(Clone)]
pub enum JavaScript {}

impl JavaScript {
    pub fn new(_: &Flags, _: &Compiler, _: Store<()>) -> Result<Self, Stop> {
        Err(Stop::Usage("this build runs no JavaScript; build it with the `js` feature".into()))
    }

    pub fn prepare(&self, _: Option<u64>) -> Result<InterruptHandle, Stop> {
        match *self {}
    }

    pub fn run_script(&self, _: &str, _: &str, _: bool) -> Result<(), Stop> {
        match *self {}
    }

    pub fn run_module(&self, _: &Path, _: &str) -> Result<(), Stop> {
        match *self {}
    }

    pub fn finish(&self) -> Result<(), Stop> {
        match *self {}
    }

    pub fn is_unfinished(&self, _: &str) -> bool {
        match *self {}
    }

    pub fn global_names(&self) -> Vec<String> {
        match *self {}
    }
}
