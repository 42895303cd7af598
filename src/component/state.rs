//! What the component model keeps in a store: its instances, their handles, and the calls in progress.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;

use super::definition::Encoding;
use super::error::trap;
use super::handles::{Handle, HandleTable};
use super::names::Named;
use super::types::{FuncType, Origin, ResourceType};
use crate::{
    AsContextMut, ErrorKind, Func, Memory, Module, RawFunc, Result, Store, StoreContextMut, Trap,
    ValRaw,
};

pub(super) struct State {
    /// Different for every store.
    pub id: u64,
    pub instances: Vec<InstanceState>,
    pub functions: Vec<Arc<Lifted>>,
    pub resources: Vec<GuestResource>,
    /// The exports of the instances that the host has made.
    pub roots: Vec<Arc<Named<Item>>>,
    /// For each of those, the destructors of the host's resources. Their type depends on the store's.
    pub host_destructors: Vec<Arc<dyn Any + Send + Sync>>,
    /// The handles that the host holds, by numbers that are never used again.
    pub host_handles: HashMap<u64, Handle>,
    /// The calls in progress, outermost first.
    pub calls: Vec<CallScope>,
    /// How many handles all instances have.
    pub handle_count: usize,
    pub max_handles: usize,
    pub hostcall_fuel: usize,
}

pub(super) fn unique_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Default for State {
    fn default() -> Self {
        Self {
            id: unique_number(),
            instances: Vec::new(),
            functions: Vec::new(),
            resources: Vec::new(),
            roots: Vec::new(),
            host_destructors: Vec::new(),
            host_handles: HashMap::default(),
            calls: Vec::new(),
            handle_count: 0,
            max_handles: 1_000_000,
            hostcall_fuel: 128 << 20,
        }
    }
}

impl<T> Store<T> {
    /// Sets the most bytes that the host allocates for the values that a component gives it in one
    /// call. More is [`Trap::HostLimit`]. The default is 128 MiB.
    pub fn set_hostcall_fuel(&mut self, bytes: usize) {
        self.as_context_mut().state().hostcall_fuel = bytes;
    }

    /// Sets the most handles that the store's components have together. More is [`Trap::HostLimit`].
    /// The default is a million.
    pub fn set_max_component_handles(&mut self, count: usize) {
        self.as_context_mut().state().max_handles = count;
    }
}

pub(super) struct InstanceState {
    pub parent: Option<u32>,
    /// It stays false after a call has failed, since the instance may be in any state.
    pub may_enter: bool,
    pub may_leave: bool,
    pub handles: HandleTable,
    /// The resource type that each slot of its definition stands for.
    pub slots: Vec<Option<ResourceType>>,
}

impl InstanceState {
    pub fn new(parent: Option<u32>, slots: usize) -> Self {
        let (handles, slots) = (HandleTable::default(), vec![None; slots]);
        Self { parent, may_enter: true, may_leave: true, handles, slots }
    }
}

#[derive(Clone, Copy)]
pub(super) struct GuestResource {
    pub instance: u32,
    pub destructor: Option<CoreFunction>,
}

/// What a call has borrowed.
#[derive(Default)]
pub(super) struct CallScope {
    /// The borrowed handles that the callee has yet to drop.
    pub borrows: u32,
    pub loans: Vec<Loan>,
}

pub(super) enum Loan {
    FromGuest { instance: u32, index: u32 },
    FromHost(u64),
    ToHost(u64),
}

/// What an index space of an instance holds.
#[derive(Clone)]
pub(super) enum Item {
    Module(Module),
    /// A definition, and the instance that it was defined in.
    Component {
        definition: usize,
        outer: usize,
    },
    Instance(Arc<Named<Item>>),
    /// An index of [`State::functions`].
    GuestFunc(usize),
    /// An index of the host's functions that the instance was linked with.
    HostFunc(usize),
    Resource(ResourceType),
    Type,
}

/// The canonical options of a lifted or lowered function.
#[derive(Clone, Copy)]
pub(super) struct Options {
    pub instance: u32,
    pub encoding: Encoding,
    pub memory: Option<Memory>,
    pub realloc: Option<CoreFunction>,
}

pub(super) struct Lifted {
    pub function: CoreFunction,
    pub ty: FuncType,
    pub options: Options,
    pub post_return: Option<CoreFunction>,
}

/// The bits of each core value of a call, with room for sixteen and an address for the results.
pub(super) type Flat = [u64; 17];

/// A core function whose parameters and results are numbers, and fit in a [`Flat`].
#[derive(Clone, Copy)]
pub(super) struct CoreFunction {
    pub func: Func,
    raw: RawFunc,
}

impl CoreFunction {
    pub fn new(store: impl AsContextMut, func: Func) -> Result<Self> {
        use crate::ValType::{F32, F64, I32, I64};
        let ty = func.ty(&store);
        let fits = ty.params().len().max(ty.results().len()) <= Flat::default().len();
        if !fits || !ty.params().chain(ty.results()).all(|ty| matches!(ty, I32 | I64 | F32 | F64)) {
            return Err(super::error::mismatch(format_args!(
                "{ty} has no place in the canonical ABI"
            )));
        }
        Ok(Self { func, raw: func.raw(&store)? })
    }

    /// The result replaces the first parameter. Of a narrow one, only the low 32 bits count.
    #[inline]
    pub fn call(&self, store: impl AsContextMut, flat: &mut Flat) -> Result<()> {
        let mut values = flat.map(|bits| ValRaw::i64(bits as i64));
        // SAFETY: `new` has checked the type, and any bits are a number.
        unsafe { self.raw.call(store, values.as_mut_ptr()) }
            .map_err(super::error::without_exception)?;
        flat[0] = values[0].get_i64() as u64;
        Ok(())
    }

    #[cfg(feature = "async")]
    pub async fn call_async(&self, mut store: impl AsContextMut, flat: &mut Flat) -> Result<()> {
        let (params, mut results): (Vec<_>, Vec<_>) = {
            let ty = self.func.ty(&store);
            let value = |(ty, bits): (crate::ValType, u64)| super::bits::to_val(&ty, bits);
            (
                ty.params().zip(*flat).map(value).collect(),
                ty.results().zip(*flat).map(value).collect(),
            )
        };
        let call = self.func.call_async(&mut store, &params, &mut results);
        call.await.map_err(super::error::without_exception)?;
        flat[0] = results.first().map_or(0, super::bits::of_val);
        Ok(())
    }
}

/// A store, whatever its data is.
pub(super) trait AnyStore {
    fn state(&mut self) -> &mut State;
    fn memory(&mut self, memory: Memory) -> Result<&mut [u8]>;
    fn call(&mut self, function: &CoreFunction, flat: &mut Flat) -> Result<()>;
    /// Fails if the fuel runs out or an interrupt is pending.
    fn pay_and_go_on(&mut self, fuel: u64) -> Result<()>;
}

impl<T> AnyStore for StoreContextMut<'_, T> {
    #[inline]
    fn state(&mut self) -> &mut State {
        self.extension_mut()
    }

    fn memory(&mut self, memory: Memory) -> Result<&mut [u8]> {
        memory.try_data_mut(self)
    }

    fn call(&mut self, function: &CoreFunction, flat: &mut Flat) -> Result<()> {
        function.call(self, flat)
    }

    fn pay_and_go_on(&mut self, fuel: u64) -> Result<()> {
        if self.interrupt_handle().is_pending() {
            Err(crate::Trap::Interrupted.into())
        } else {
            self.consume_fuel(fuel)
        }
    }
}

impl State {
    pub fn check_id(&self, id: u64) -> Result<()> {
        if id == self.id { Ok(()) } else { Err(ErrorKind::WrongStore.into()) }
    }

    #[inline]
    pub fn instance(&mut self, index: u32) -> &mut InstanceState {
        &mut self.instances[index as usize]
    }

    pub fn guest_resource(&self, ty: ResourceType) -> Option<GuestResource> {
        match ty.0 {
            Origin::Guest { store, index } if store == self.id => {
                Some(self.resources[index as usize])
            }
            _ => None,
        }
    }

    /// Visits the callee and the instances around it, up to the first that is also around the caller.
    /// An instance is made after those around it, so it has the higher index.
    fn each_entered(
        &mut self,
        callee: u32,
        caller: Option<u32>,
        mut visit: impl FnMut(&mut InstanceState),
    ) {
        let (mut callee, mut caller) = (Some(callee), caller);
        while callee != caller {
            if let Some(index) = callee.filter(|_| callee > caller) {
                visit(self.instance(index));
                callee = self.instance(index).parent;
            } else {
                caller = caller.and_then(|index| self.instance(index).parent);
            }
        }
    }

    /// The host is no caller.
    pub fn enter(&mut self, callee: u32, caller: Option<u32>) -> Result<()> {
        let mut may_enter = true;
        self.each_entered(callee, caller, |instance| may_enter &= instance.may_enter);
        if !may_enter {
            return Err(trap(
                Trap::CannotEnterComponent,
                "it is in a call, or an earlier one failed",
            ));
        }
        self.each_entered(callee, caller, |instance| instance.may_enter = false);
        Ok(())
    }

    pub fn leave(&mut self, callee: u32, caller: Option<u32>) {
        self.each_entered(callee, caller, |instance| instance.may_enter = true);
    }

    #[inline]
    pub fn check_may_leave(&mut self, instance: u32) -> Result<()> {
        if self.instance(instance).may_leave {
            Ok(())
        } else {
            Err(Trap::CannotLeaveComponent.into())
        }
    }
}

/// Calls a `realloc` or a `post-return`, which may call nothing outside its instance, and so never waits.
pub(super) fn call_within(
    store: &mut dyn AnyStore,
    instance: u32,
    function: &CoreFunction,
    flat: &mut Flat,
) -> Result<()> {
    store.state().instance(instance).may_leave = false;
    store.call(function, flat)?;
    store.state().instance(instance).may_leave = true;
    Ok(())
}
