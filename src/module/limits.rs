//! The bounds that a host sets on loading.

use std::sync::Arc;

use super::MAX_MODULE_BYTES;
use crate::runtime::{Interrupt, ModuleError, ModuleErrorKind};

#[derive(Clone, Copy, Debug)]
pub struct LoadLimits {
    pub module_bytes: usize,
    pub code_bytes: usize,
}

impl Default for LoadLimits {
    fn default() -> Self {
        Self { module_bytes: MAX_MODULE_BYTES, code_bytes: usize::MAX }
    }
}

impl LoadLimits {
    pub fn check_module(self, bytes: usize) -> Result<(), ModuleError> {
        let limit = self.module_bytes;
        let message = format_args!("the module is over the limit of {limit} bytes");
        if bytes > limit { Err(ModuleError::new(ModuleErrorKind::Limit, message)) } else { Ok(()) }
    }
}

/// What can end a load before its time. By default nothing can.
#[derive(Clone, Default)]
pub struct Stop(Option<Arc<Interrupt>>);

impl Stop {
    pub fn at(interrupt: Arc<Interrupt>) -> Self {
        Self(Some(interrupt))
    }

    pub(super) fn check(&self) -> Result<(), ModuleError> {
        match &self.0 {
            Some(interrupt) if interrupt.is_pending() => {
                Err(ModuleError::new(ModuleErrorKind::Interrupted, "interrupted"))
            }
            _ => Ok(()),
        }
    }
}
