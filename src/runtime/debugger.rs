//! Hands a guest that has paused, or trapped, to a debugger. That can read its frames and its instance,
//! and runs no code in the store, so nothing is collected meanwhile.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use std::ptr::NonNull;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex};

use super::backtrace::MachineFrame;
use super::call::as_host;
use super::{CompiledModule, Failure, Frame, Instance, Store, Trap, lock};
use crate::vm::{
    FrameLayout, GlobalInfo, I31_TAG, Location, STOP_ENTRIES, StopTable, ValueKind, ValuePlace,
};

/// A module by its address, and an offset in it. Each map with these keys also keeps the module.
type Key = (usize, u64);

fn key(module: &Arc<CompiledModule>, offset: u64) -> Key {
    (Arc::as_ptr(module).addr(), offset)
}

/// Where guests are to pause. Any thread may change it, for any number of stores.
pub struct Breakpoints {
    table: StopTable,
    places: Mutex<HashMap<Key, Arc<CompiledModule>>>,
    is_stepping: AtomicBool,
}

impl Default for Breakpoints {
    fn default() -> Self {
        Self {
            table: [const { AtomicU32::new(0) }; _],
            places: Mutex::default(),
            is_stepping: false.into(),
        }
    }
}

impl Breakpoints {
    pub(crate) fn change(&self, module: &Arc<CompiledModule>, offset: u64, is_set: bool) {
        let mut places = lock(&self.places);
        if is_set {
            places.insert(key(module, offset), Arc::clone(module))
        } else {
            places.remove(&key(module, offset))
        };
        self.fill_table(&places);
    }

    /// Removes all, and stops stepping.
    pub fn clear(&self) {
        let mut places = lock(&self.places);
        places.clear();
        self.is_stepping.store(false, Relaxed);
        self.fill_table(&places);
    }

    /// Makes guests pause before every operator.
    pub fn set_stepping(&self, is_on: bool) {
        let places = lock(&self.places);
        if self.is_stepping.swap(is_on, Relaxed) != is_on {
            self.fill_table(&places);
        }
    }

    fn fill_table(&self, places: &HashMap<Key, Arc<CompiledModule>>) {
        let mut entries = [self.is_stepping.load(Relaxed); STOP_ENTRIES];
        places.keys().for_each(|&(_, offset)| entries[offset as usize % STOP_ENTRIES] = true);
        self.table
            .iter()
            .zip(entries)
            .for_each(|(entry, is_set)| entry.store(is_set.into(), Relaxed));
    }
}

/// Why a guest has paused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The next operator has a breakpoint.
    Breakpoint,
    /// It has none, but guests are stepping.
    Step,
    /// The call will fail with this, whatever the debugger does.
    Trap(Trap),
}

pub type Handler = dyn FnMut(&Pause<'_>) -> Result<(), Failure> + Send;

type Known<K, V> = RefCell<HashMap<K, (Arc<CompiledModule>, V)>>;

pub struct Debugger {
    breakpoints: Arc<Breakpoints>,
    handler: RefCell<Box<Handler>>,
    /// What compiling again has told: the offset in the module for one in a function's code, and the
    /// layout there.
    offsets: Known<(Key, u32), u64>,
    layouts: Known<Key, Option<FrameLayout>>,
}

impl Store {
    pub fn set_debugger(&mut self, breakpoints: Arc<Breakpoints>, handler: Box<Handler>) {
        self.context.stops.0 = &breakpoints.table;
        let (handler, offsets, layouts) =
            (RefCell::new(handler), RefCell::default(), RefCell::default());
        self.debugger = Some(Box::new(Debugger { breakpoints, handler, offsets, layouts }));
    }
}

/// # Safety
/// A builtin of `store` must be running, and hold no reference to it.
pub unsafe fn at_operator(
    store: NonNull<Store>,
    instance: &Instance,
    at: Location,
) -> Result<(), Failure> {
    // SAFETY: the caller's promise.
    let Some(Debugger { breakpoints, .. }) = unsafe { store.as_ref() }.debugger.as_deref() else {
        return Ok(());
    };
    let reason = match lock(&breakpoints.places).contains_key(&key(&instance.module, at.offset)) {
        true => Reason::Breakpoint,
        false if breakpoints.is_stepping.load(Relaxed) => Reason::Step,
        false => return Ok(()),
    };
    // SAFETY: as above.
    unsafe { pause(store, reason, Some(at)) }
}

/// # Safety
/// As for [`at_operator`].
#[cold]
pub unsafe fn at_failure(store: NonNull<Store>, failure: Failure) -> Failure {
    let trap = match failure {
        Failure::Trap(trap) | Failure::IndirectCall(trap, _) => trap,
        Failure::MemoryFault(_) => Trap::MemoryOutOfBounds,
        _ => return failure,
    };
    // SAFETY: the caller's promise.
    unsafe { pause(store, Reason::Trap(trap), None) }.err().unwrap_or(failure)
}

unsafe fn pause(
    pointer: NonNull<Store>,
    reason: Reason,
    at: Option<Location>,
) -> Result<(), Failure> {
    let run = || {
        // SAFETY: the caller's promise, and the handler gets nothing that changes the store.
        let store = unsafe { pointer.as_ref() };
        let Some(debugger) = store.debugger.as_deref() else { return Ok(()) };
        debugger.handler.borrow_mut()(&Pause { store, debugger, reason, at })
    };
    // SAFETY: the caller's promise.
    unsafe { as_host(pointer, run) }
}

/// A guest that waits for its debugger. Frames are numbered from the innermost.
pub struct Pause<'a> {
    store: &'a Store,
    debugger: &'a Debugger,
    reason: Reason,
    at: Option<Location>,
}

impl Pause<'_> {
    /// Why it has paused.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// A number that is the same throughout a frame's call, and larger in its callees.
    pub fn height(&self, index: usize) -> usize {
        self.store.machine_frames().nth(index).map_or(0, |(_, frame_pointer)| !frame_pointer)
    }

    /// How many frames there are.
    pub fn depth(&self) -> usize {
        self.store.machine_frames().count()
    }

    /// Each frame. The innermost is before its operator, unless that has trapped. The others are in calls.
    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        self.store.machine_frames().enumerate().map(|(index, (frame, _))| self.locate(index, frame))
    }

    fn locate(&self, index: usize, frame: MachineFrame) -> Frame {
        let MachineFrame { ref module, function, code_offset, .. } = frame;
        let at = self.at.filter(|_| index == 0).unwrap_or_else(|| {
            let mut known = self.debugger.offsets.borrow_mut();
            let find = || (Arc::clone(module), module.locate(function, code_offset)[0].offset);
            Location {
                function,
                offset: known
                    .entry((key(module, function.into()), code_offset))
                    .or_insert_with(find)
                    .1,
            }
        });
        frame.at(at)
    }

    /// A frame's parameters and locals, unless it has stopped before its first operator.
    pub fn locals(&self, index: usize) -> Option<Vec<Value>> {
        self.values(index, |layout| &layout.locals)
    }

    /// Its operands from the bottom of the stack, as they were before its operator.
    pub fn operands(&self, index: usize) -> Option<Vec<Value>> {
        // These are found after the operator has moved values, as at the head of a loop.
        let is_late = matches!(self.reason, Reason::Trap(Trap::OutOfFuel | Trap::Interrupted));
        self.values(index, |layout| &layout.operands).filter(|_| index > 0 || !is_late)
    }

    fn values(
        &self,
        index: usize,
        part: fn(&FrameLayout) -> &[(ValueKind, ValuePlace)],
    ) -> Option<Vec<Value>> {
        let (frame, frame_pointer) = self.store.machine_frames().nth(index)?;
        let module = Arc::clone(&frame.module);
        let frame = self.locate(index, frame);
        let at = Location { function: frame.func_index(), offset: frame.module_offset() };
        let find = || (Arc::clone(&module), module.engine.generator.frame_layout(&module, at));
        let mut layouts = self.debugger.layouts.borrow_mut();
        let layout = layouts.entry(key(&module, at.offset)).or_insert_with(find).1.as_ref()?;
        let read = |&(kind, place): &(ValueKind, ValuePlace)| match place {
            ValuePlace::Constant(bits) => Value { kind, bytes: i128::from(bits).to_le_bytes() },
            // SAFETY: the frame is on the stack, and has that slot.
            ValuePlace::Slot(offset) => unsafe {
                Value::read(kind, frame_pointer.wrapping_add_signed(offset as isize) as _)
            },
        };
        Some(part(layout).iter().map(read).collect())
    }

    fn instance(&self, index: usize) -> Option<&Instance> {
        Some(self.store.items.instance(self.store.machine_frames().nth(index)?.0.instance.1))
    }

    /// The globals of a frame's instance.
    pub fn globals(&self, index: usize) -> Option<Vec<Value>> {
        let instance = self.instance(index)?;
        // SAFETY: each global holds a value of its kind.
        let read = |(global, index): (&GlobalInfo, u32)| unsafe {
            Value::read(global.kind, instance.global(index))
        };
        Some(instance.module.info.globals.iter().zip(0..).map(read).collect())
    }

    /// Up to `length` bytes of the first memory of a frame's instance, as far as it reaches.
    pub fn read_memory(&self, index: usize, address: u64, length: usize) -> Vec<u8> {
        // SAFETY: the byte is in the memory.
        self.memory_bytes(index, address)
            .take(length)
            .map(|byte| unsafe { byte.read_volatile() })
            .collect()
    }

    /// Writes that memory. Fails, having written nothing, unless all fits.
    pub fn write_memory(&self, index: usize, address: u64, bytes: &[u8]) -> bool {
        let places: Vec<_> = self.memory_bytes(index, address).take(bytes.len()).collect();
        let fits = places.len() == bytes.len();
        // SAFETY: the byte is in the memory, which nothing has borrowed while its guest runs.
        places
            .into_iter()
            .zip(bytes)
            .filter(|_| fits)
            .for_each(|(place, &byte)| unsafe { place.write_volatile(byte) });
        fits
    }

    fn memory_bytes(&self, index: usize, start: u64) -> impl Iterator<Item = *mut u8> {
        let instance = self.instance(index).filter(|instance| !instance.memories.is_empty());
        (start..u64::MAX).map_while(move |address| instance?.bytes(0, address, 1).ok())
    }
}

/// A value in a frame or a global. A reference is only its bits.
#[derive(Clone, Copy)]
pub struct Value {
    kind: ValueKind,
    bytes: [u8; 16],
}

impl Value {
    unsafe fn read(kind: ValueKind, from: *const u8) -> Self {
        let mut bytes = [0; 16];
        // SAFETY: the caller passes the place of such a value.
        unsafe { from.copy_to_nonoverlapping(bytes.as_mut_ptr(), kind.size() as usize) };
        Self { kind, bytes }
    }

    /// Its bytes, the lowest first.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.kind.size() as usize]
    }

    /// Its bits, with zeros above them.
    pub fn bits(&self) -> u128 {
        self.bytes().iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte))
    }
}

/// The alternate form has the type first.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = self.bits();
        let nan = |sign: u32, fraction: u32| {
            format!("{}nan:{:#x}", if bits >> sign == 1 { "-" } else { "" }, bits % (1 << fraction))
        };
        let (ty, text) = match self.kind {
            ValueKind::I32 => ("i32", (bits as i32).to_string()),
            ValueKind::I64 => ("i64", (bits as i64).to_string()),
            ValueKind::F32 if f32::from_bits(bits as u32).is_nan() => ("f32", nan(31, 23)),
            ValueKind::F64 if f64::from_bits(bits as u64).is_nan() => ("f64", nan(63, 52)),
            ValueKind::F32 => ("f32", format!("{:?}", f32::from_bits(bits as u32))),
            ValueKind::F64 => ("f64", format!("{:?}", f64::from_bits(bits as u64))),
            ValueKind::V128 => ("v128", format!("{bits:#034x}")),
            ValueKind::FuncRef | ValueKind::HeapRef if bits == 0 => ("ref", "null".into()),
            ValueKind::HeapRef if bits as u64 & I31_TAG != 0 => {
                ("ref", format!("i31 {}", bits as i32 >> 1))
            }
            ValueKind::FuncRef | ValueKind::HeapRef => ("ref", format!("@{bits:x}")),
        };
        if f.alternate() { write!(f, "{ty} {text}") } else { f.write_str(&text) }
    }
}
