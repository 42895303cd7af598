//! The host's functions and destructors, as a linker keeps them.

use std::sync::Arc;

use foldhash::HashMap;

use super::call::CallOut;
use super::types::{FuncType, ResourceType};
use crate::{Result, StoreContextMut};

pub(super) type SyncBody<T> =
    dyn Fn(&mut StoreContextMut<'_, T>, &mut CallOut<'_>) -> Result<()> + Send + Sync;

/// Makes the core function. An async one needs a `T` that is `Send`, which only its definer knows.
#[cfg(feature = "async")]
pub(super) type Lowering<T> =
    dyn Fn(&mut StoreContextMut<'_, T>, super::call::Lowered) -> crate::Func + Send + Sync;

pub(super) enum Body<T: 'static> {
    Sync(Arc<SyncBody<T>>),
    #[cfg(feature = "async")]
    Async(Arc<Lowering<T>>),
}

pub(super) struct HostFunc<T: 'static> {
    pub matches: fn(&FuncType) -> bool,
    pub body: Body<T>,
}

pub(super) type Destructor<T> =
    Arc<dyn Fn(StoreContextMut<'_, T>, u32) -> Result<()> + Send + Sync>;
pub(super) type Destructors<T> = HashMap<ResourceType, Destructor<T>>;
