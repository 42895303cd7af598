//! An instance: its context, and what the runtime keeps beside it.
//!
//! Builtins hold an instance together with its store, so whatever changes in it is in a cell.

use std::cell::{Cell, OnceCell, RefCell};
use std::iter;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use smallvec::SmallVec;

use super::mirror::ContextBytes;
use super::{CompiledModule, Failure, GlobalId, Item, MemoryFault, Trap, range_within};
use crate::vm::{
    Context, ContextLayout, DataSegment, ElementItems, Entity, Extent, FuncRef, NONE, RawValue,
    SegmentMode, ValueKind, Word,
};

/// Function references are made this many at a time, when one of them is first needed.
const FUNC_REF_GROUP: usize = 16;

/// And the places for them this many groups at a time, so that a large module's cost nothing.
const GROUPS_IN_PAGE: usize = 64;

type FuncRefPage = [OnceCell<Box<[FuncRef]>>];

pub struct Instance {
    pub module: Arc<CompiledModule>,
    /// Its place among the store's instances.
    pub index: u32,
    /// Its start function is running, which may be one that does not lead back to it.
    pub is_starting: Cell<bool>,
    /// The places in the store of what the module's indices name.
    pub(super) memories: SmallVec<[u32; 4]>,
    pub(super) tables: SmallVec<[u32; 4]>,
    pub(super) tags: Vec<u32>,
    pub(super) imported_globals: Vec<GlobalId>,
    /// The values of each element segment that is made of expressions.
    pub(super) element_values: RefCell<Vec<Vec<u64>>>,
    dropped_elements: Box<[Cell<bool>]>,
    /// The active data segments before this one have been applied, and so dropped.
    pub(super) applied_data: Cell<u32>,
    dropped_data: OnceCell<Box<[Cell<bool>]>>,
    func_refs: Box<[OnceCell<Box<FuncRefPage>>]>,
    exported_memory: OnceCell<Option<u32>>,
    pub(super) context: ContextBytes,
}

fn defaults<T: Default>(count: usize) -> Box<[T]> {
    iter::repeat_with(T::default).take(count).collect()
}

impl Instance {
    /// An instance with a context of zeros, which is linked to nothing yet.
    pub(super) fn new(module: &Arc<CompiledModule>, index: u32) -> Self {
        let info = &module.info;
        let defined_functions = info.functions.len() - info.imported_functions as usize;
        Self {
            module: module.clone(),
            index,
            is_starting: Cell::new(false),
            memories: SmallVec::new(),
            tables: SmallVec::new(),
            tags: Vec::new(),
            imported_globals: Vec::new(),
            element_values: RefCell::new(vec![Vec::new(); module.elements().len()]),
            dropped_elements: defaults(module.elements().len()),
            applied_data: Cell::new(0),
            dropped_data: OnceCell::new(),
            func_refs: defaults(defined_functions.div_ceil(FUNC_REF_GROUP * GROUPS_IN_PAGE)),
            exported_memory: OnceCell::new(),
            context: ContextBytes::new(info.layout.size()),
        }
    }

    /// # Safety
    /// `context` must belong to an instance that lives for `'a`.
    #[inline]
    pub unsafe fn of_context<'a>(context: *const Context) -> &'a Self {
        // SAFETY: instantiation points every context at its instance.
        unsafe { &*(*context).instance.cast() }
    }

    #[inline]
    pub fn context(&self) -> *mut Context {
        self.context.at(0)
    }

    /// The place in the context at an offset that the module's layout gave.
    #[inline]
    pub(super) fn slot<T>(&self, offset: u32) -> *mut T {
        self.context.at(offset)
    }

    #[inline]
    fn memory_extent(&self, memory: u32) -> &Extent {
        // `memory.copy` is hot, and would otherwise wait for the module's layout to load.
        let offset = if memory == 0 {
            ContextLayout::FIRST_MEMORY
        } else {
            assert!((memory as usize) < self.memories.len());
            self.module.info.layout.memory(memory)
        };
        // SAFETY: the layout has an extent for each memory, and any bits are a valid one.
        unsafe { &*self.slot(offset) }
    }

    /// The address of `length` bytes at `start` of a memory, if they are all within it.
    #[inline]
    pub(super) fn bytes(&self, memory: u32, start: u64, length: u64) -> Result<*mut u8, Failure> {
        let extent = self.memory_extent(memory);
        extent
            .bytes(start, length)
            .ok_or_else(|| MemoryFault::failure(start, extent.length.load(SeqCst)))
    }

    /// Where a global's value is, aligned to 8 bytes.
    pub fn global(&self, global: u32) -> *mut u8 {
        let slot = self.slot::<*mut u8>(self.module.info.layout.global(global));
        let is_imported = global < self.module.declarations.imported_globals;
        // SAFETY: instantiation stores the address of each imported global in its slot.
        if is_imported { unsafe { *slot } } else { slot.cast() }
    }

    /// A function's reference. It lives as long as the store.
    #[inline]
    pub fn func_ref(&self, function: u32) -> NonNull<FuncRef> {
        let info = &self.module.info;
        let Some(defined) = function.checked_sub(info.imported_functions) else {
            // SAFETY: instantiation stores the reference of each imported function in its slot.
            return unsafe { *self.slot(info.layout.imported_function(function)) };
        };
        let (group, place) = (defined as usize / FUNC_REF_GROUP, defined as usize % FUNC_REF_GROUP);
        let groups = info.functions.len().div_ceil(FUNC_REF_GROUP).min(GROUPS_IN_PAGE);
        let page = self.func_refs[group / GROUPS_IN_PAGE].get_or_init(|| defaults(groups));
        let group = page[group % GROUPS_IN_PAGE].get_or_init(|| {
            let functions = function - place as u32..info.functions.len() as u32;
            let new = |index: u32| FuncRef {
                code: Word(self.module.code(index).into()),
                context: Word(self.context()),
                type_id: info.types[info.functions[index as usize] as usize].id,
                index,
            };
            functions.take(FUNC_REF_GROUP).map(new).collect()
        });
        NonNull::from(&group[place])
    }

    /// What one of the module's indices names in the store.
    pub fn item(&self, entity: Entity) -> Item {
        match entity {
            Entity::Function(index) => Item::Function(self.func_ref(index)),
            Entity::Table(index) => Item::Table(self.tables[index as usize]),
            Entity::Memory(index) => Item::Memory(self.memories[index as usize]),
            Entity::Tag(index) => Item::Tag(self.tags[index as usize]),
            Entity::Global(index) => {
                let defined = GlobalId::Defined { instance: self.index, index };
                Item::Global(self.imported_globals.get(index as usize).copied().unwrap_or(defined))
            }
        }
    }

    /// The place in the store of the memory that is exported as `memory`.
    #[inline]
    pub fn exported_memory(&self) -> Option<u32> {
        *self.exported_memory.get_or_init(|| match self.module.export("memory")? {
            Entity::Memory(index) => Some(self.memories[index as usize]),
            _ => None,
        })
    }

    /// A data segment's bytes: none once it has been dropped.
    pub fn data(&self, segment: u32) -> &[u8] {
        let DataSegment { mode, bytes } = self.module.data()[segment as usize];
        let is_dropped = matches!(mode, SegmentMode::Active { .. })
            && segment < self.applied_data.get()
            || self.dropped_data.get().is_some_and(|dropped| dropped[segment as usize].get());
        if is_dropped { &[] } else { self.module.bytes(bytes) }
    }

    /// The `length` bytes from `start`, if a data segment has them.
    pub(super) fn data_range(&self, segment: u32, start: u64, length: u64) -> Result<&[u8], Trap> {
        let data = self.data(segment);
        Ok(&data[range_within(start, length, data.len()).ok_or(Trap::MemoryOutOfBounds)?])
    }

    pub(super) fn drop_data(&self, segment: u32) {
        let dropped = self.dropped_data.get_or_init(|| defaults(self.module.data().len()));
        dropped[segment as usize].set(true);
    }

    /// An element segment's length: zero once it has been dropped.
    pub fn element_count(&self, segment: u32) -> usize {
        if self.dropped_elements[segment as usize].get() {
            return 0;
        }
        self.module.elements()[segment as usize].items.len()
    }

    /// The `length` indices from `start`, if an element segment has them.
    pub(super) fn element_range(
        &self,
        segment: u32,
        start: u64,
        length: u64,
    ) -> Result<Range<usize>, Trap> {
        range_within(start, length, self.element_count(segment)).ok_or(Trap::TableOutOfBounds)
    }

    pub(super) fn is_segment_of_functions(&self, segment: u32) -> bool {
        matches!(self.module.elements()[segment as usize].items, ElementItems::Functions(_))
    }

    /// A reference in an element segment. A segment of functions answers even after it is dropped.
    pub fn element(&self, segment: u32, index: usize) -> u64 {
        match &self.module.elements()[segment as usize].items {
            ElementItems::Functions(functions) if functions[index] == NONE => 0,
            ElementItems::Functions(functions) => self.func_ref(functions[index]).as_ptr() as u64,
            ElementItems::Expressions(_) => self.element_values.borrow()[segment as usize][index],
        }
    }

    pub(super) fn drop_elements(&self, segment: u32) {
        self.dropped_elements[segment as usize].set(true);
        self.element_values.borrow_mut()[segment as usize] = Vec::new();
    }

    /// The addresses by which a guest's frame can refer to the instance.
    pub(super) fn addresses(&self) -> impl Iterator<Item = Range<usize>> {
        let pages = self.func_refs.iter().filter_map(OnceCell::get).flatten();
        let groups = pages.filter_map(OnceCell::get).map(|group| group.as_ptr_range());
        let context = self.context().addr();
        groups
            .map(|group| group.start.addr()..group.end.addr())
            .chain(iter::once(context..context + 1))
    }

    /// Visits the references of one kind in the instance's own globals and element segments.
    pub(super) fn visit_references(&self, kind: ValueKind, visit: &mut dyn FnMut(&mut u64)) {
        for (index, global) in (0..).zip(&self.module.info.globals) {
            if !global.imported && global.kind == kind {
                // SAFETY: the slot is an aligned word, and nothing else refers to it now.
                visit(unsafe { &mut *self.global(index).cast() });
            }
        }
        let mut values = self.element_values.borrow_mut();
        for (segment, values) in self.module.elements().iter().zip(values.iter_mut()) {
            if segment.kind == kind {
                values.iter_mut().for_each(&mut *visit);
            }
        }
    }
}

impl RawValue {
    pub const fn from_bits(low: u64) -> Self {
        Self { low, high: 0 }
    }

    /// Reads a value of `kind`, and extends it with zeros.
    ///
    /// # Safety
    /// `place` must be readable for the size of `kind`.
    #[inline]
    pub unsafe fn read(kind: ValueKind, place: *const u8) -> Self {
        // SAFETY: each arm reads the size of its kind.
        unsafe {
            match kind.size() {
                4 => Self::from_bits(ptr::read_unaligned::<u32>(place.cast()).into()),
                8 => Self::from_bits(ptr::read_unaligned(place.cast())),
                _ => ptr::read_unaligned(place.cast()),
            }
        }
    }

    /// # Safety
    /// `place` must be writable for the size of `kind`.
    #[inline]
    pub unsafe fn write(self, kind: ValueKind, place: *mut u8) {
        // SAFETY: each arm writes the size of its kind.
        unsafe {
            match kind.size() {
                4 => ptr::write_unaligned(place.cast(), self.low as u32),
                8 => ptr::write_unaligned(place.cast(), self.low),
                _ => ptr::write_unaligned(place.cast(), self),
            }
        }
    }
}
