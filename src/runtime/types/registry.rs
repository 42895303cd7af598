//! An engine's canonical types.
//!
//! Types are registered a recursion group at a time. A group names its own members by position and
//! all other types by handle, so equal groups have equal definitions and one entry serves them all.
//! An entry lives while a handle or another group refers to it; then its numbers are used again.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};
use std::{io, ptr};

use foldhash::HashMap;
use memmap2::{MmapOptions, MmapRaw};

use super::{
    ArrayType, FieldType, FuncType, HeapType, Mutability, RefType, StorageType, StructType, ValType,
};
use crate::runtime::Adapter;
use crate::vm::{
    Signature, Storage, StructLayout, TypeCategory, TypeId, TypeInfo, TypeRow, TypeShape, ValueKind,
};

/// The most types that an engine holds at once, which sizes its table of rows.
const MAX_TYPES: usize = crate::runtime::host::by_address_space(1 << 22, 1 << 21);

/// Modules are refused beyond this many, so that they cannot take the room for the host's own.
pub const MAX_TYPES_FOR_MODULES: usize = MAX_TYPES - (1 << 20);

/// The type of the objects that hold the host's data.
pub const HOST_TYPE: TypeId = TypeId(0);
/// The type of exception objects.
pub const EXCEPTION_TYPE: TypeId = TypeId(1);

const NO_ANCESTORS: [TypeId; 64] = [TypeId(u32::MAX); 64];

/// The rows of [`HOST_TYPE`] and [`EXCEPTION_TYPE`], which have no [`TypeRecord`].
static BUILT_IN_ROWS: [TypeRow; 2] = [
    TypeRow { category: TypeCategory::Host, ancestors: NO_ANCESTORS },
    TypeRow { category: TypeCategory::Exception, ancestors: NO_ANCESTORS },
];

/// One type of a recursion group.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Definition {
    pub composite: Composite,
    pub is_final: bool,
    pub supertype: Option<Link>,
    /// The parameters and then the results, or the fields, or the element.
    pub members: Box<[Member]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Composite {
    Function { params: usize },
    Struct,
    Array,
}

/// How a definition names another type.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Link {
    /// By its position in the same group.
    Inner(u32),
    Outer(DefinedType),
}

#[derive(PartialEq, Eq, Hash)]
pub(super) enum Member {
    Closed(FieldType),
    /// A reference to the type at this position in the same group.
    Recursive {
        mutability: Mutability,
        is_nullable: bool,
        position: u32,
    },
}

/// What the runtime knows about a type. It starts with the row, so one table leads to both.
#[repr(C)]
pub struct TypeRecord {
    pub row: TypeRow,
    pub shape: TypeShape,
    /// The offsets of a struct's heap references.
    pub references: Box<[u32]>,
    /// A function type's adapters, by [`AdapterKind`](crate::runtime::AdapterKind).
    pub(in crate::runtime) adapters: [OnceLock<Adapter>; 2],
    id: TypeId,
    depth: u32,
    group: Weak<Group>,
    position: u32,
}

struct Group {
    registry: Arc<TypeRegistry>,
    definitions: Arc<[Definition]>,
    records: Box<[TypeRecord]>,
}

/// A handle that keeps a registered type alive.
#[derive(Clone)]
pub struct DefinedType {
    group: Arc<Group>,
    position: u32,
}

pub struct TypeRegistry {
    /// A pointer to a [`TypeRow`] for each live [`TypeId`]. It is written under the lock.
    rows: MmapRaw,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    groups: HashMap<Arc<[Definition]>, Weak<Group>>,
    /// Every number below this is either live or in `free_ids`.
    next_id: u32,
    free_ids: Vec<TypeId>,
    /// Definitions of dead groups, which may hold the last handles to other groups.
    dead: Vec<Arc<[Definition]>>,
    is_dropping_dead: bool,
}

impl TypeRegistry {
    pub fn new() -> io::Result<Arc<Self>> {
        let length = MAX_TYPES * size_of::<*const TypeRow>();
        let rows = MmapOptions::new().len(length).no_reserve_swap().map_anon()?.into();
        let state = State { next_id: BUILT_IN_ROWS.len() as u32, ..State::default() };
        let registry = Self { rows, state: Mutex::new(state) };
        for id in [HOST_TYPE, EXCEPTION_TYPE] {
            registry.set_row(&mut registry.lock(), id, &BUILT_IN_ROWS[id.0 as usize]);
        }
        Ok(Arc::new(registry))
    }

    /// The table that casts read. It never moves.
    pub fn rows(&self) -> *const *const TypeRow {
        self.rows.as_ptr().cast()
    }

    /// # Safety
    /// `id` must be the number of a function, struct or array type that stays alive meanwhile.
    #[inline]
    pub unsafe fn record(&self, id: TypeId) -> &TypeRecord {
        // SAFETY: a live type's entry points at the record in its group, and does not change.
        unsafe { &*self.rows().add(id.0 as usize).read().cast() }
    }

    /// # Safety
    /// As for [`record`](Self::record), for `sub`.
    pub unsafe fn is_subtype(&self, sub: TypeId, sup: TypeId) -> bool {
        // SAFETY: the caller's promise.
        let record = unsafe { self.record(sub) };
        record.row.ancestors[..=record.depth as usize].contains(&sup)
    }

    /// The concrete type with this number.
    ///
    /// # Safety
    /// As for [`record`](Self::record).
    pub unsafe fn get(&self, id: TypeId) -> HeapType {
        // SAFETY: the caller's promise.
        let record = unsafe { self.record(id) };
        let group = record.group.upgrade().expect("the type is alive");
        DefinedType { group, position: record.position }.into()
    }

    /// Whether `id`, which may be any number, is that of a live type that objects can have.
    pub fn describes_objects(&self, id: TypeId) -> bool {
        let state = self.lock();
        // SAFETY: the entry is in the table, and under the lock it is null or points at a live row.
        let row =
            (id.0 < state.next_id).then(|| unsafe { (*self.rows().add(id.0 as usize)).as_ref() });
        row.flatten().is_some_and(|row| row.category != TypeCategory::Function)
    }

    pub fn func_type(self: &Arc<Self>, params: Vec<ValType>, results: Vec<ValType>) -> FuncType {
        let composite = Composite::Function { params: params.len() };
        let values = params.into_iter().chain(results);
        let members = values.map(|ty| FieldType::new(Mutability::Const, ty.into()));
        FuncType(self.register_for_host(composite, members))
    }

    pub fn struct_type(self: &Arc<Self>, fields: Vec<FieldType>) -> StructType {
        StructType(self.register_for_host(Composite::Struct, fields))
    }

    pub fn array_type(self: &Arc<Self>, element: FieldType) -> ArrayType {
        ArrayType(self.register_for_host(Composite::Array, [element]))
    }

    /// Registers a final type, without a supertype, in a group of its own.
    fn register_for_host(
        self: &Arc<Self>,
        composite: Composite,
        members: impl IntoIterator<Item = FieldType>,
    ) -> DefinedType {
        let checked = |field: FieldType| {
            let ty = field.element_type().unpack();
            let is_ours = ty.defined().is_none_or(|defined| defined.belongs_to(self));
            assert!(is_ours, "the type {ty} belongs to another engine");
            Member::Closed(field)
        };
        let members = members.into_iter().map(checked).collect();
        let definition = Definition { composite, is_final: true, supertype: None, members };
        let types = self.register(vec![definition], MAX_TYPES);
        types.and_then(|mut types| types.next()).expect("the engine holds too many types")
    }

    /// Returns the types of a valid group, unless the engine would then hold more than `limit`.
    pub(super) fn register(
        self: &Arc<Self>,
        definitions: Vec<Definition>,
        limit: usize,
    ) -> Option<impl Iterator<Item = DefinedType> + use<>> {
        let count = definitions.len();
        let mut state = self.lock();
        let group = match state.groups.get(&definitions[..]).and_then(Weak::upgrade) {
            Some(group) => group,
            None if state.next_id as usize - state.free_ids.len() + count > limit => return None,
            None => self.insert(&mut state, definitions.into()),
        };
        Some((0..count as u32).map(move |position| DefinedType { group: group.clone(), position }))
    }

    fn insert(self: &Arc<Self>, state: &mut State, definitions: Arc<[Definition]>) -> Arc<Group> {
        let group = Arc::new_cyclic(|group| {
            let mut records = Vec::with_capacity(definitions.len());
            for _ in 0..definitions.len() {
                let id = state.free_ids.pop().unwrap_or_else(|| {
                    state.next_id += 1;
                    TypeId(state.next_id - 1)
                });
                records.push(TypeRecord::new(id, &definitions, &records, group.clone()));
            }
            let (registry, definitions) = (self.clone(), definitions.clone());
            Group { registry, definitions, records: records.into() }
        });
        for record in &group.records {
            self.set_row(state, record.id, ptr::from_ref(record).cast());
        }
        state.groups.insert(definitions, Arc::downgrade(&group));
        group
    }

    fn set_row(&self, _locked: &mut State, id: TypeId, row: *const TypeRow) {
        // SAFETY: numbers stay below `MAX_TYPES`, and nothing reads the entry of a number that is
        // not live.
        unsafe { self.rows().cast_mut().add(id.0 as usize).write(row) }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics while it holds the registry")
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let mut state = self.registry.lock();
        for record in self.records.iter().rev() {
            self.registry.set_row(&mut state, record.id, ptr::null());
            state.free_ids.push(record.id);
        }
        // Another thread may have registered the same group again since the last handle went.
        if state.groups.get(&self.definitions).is_some_and(|entry| entry.strong_count() == 0) {
            let key = state.groups.remove_entry(&self.definitions).map(|(key, _)| key);
            state.dead.extend(key);
        }
        // Groups can form a chain a million long, so only the outermost drop lets go of others.
        state.dead.push(std::mem::take(&mut self.definitions));
        if std::mem::replace(&mut state.is_dropping_dead, true) {
            return;
        }
        while let Some(definitions) = state.dead.pop() {
            drop(state);
            drop(definitions);
            state = self.registry.lock();
        }
        state.is_dropping_dead = false;
    }
}

impl TypeRecord {
    /// The record that follows `earlier` in its group.
    fn new(id: TypeId, definitions: &[Definition], earlier: &[Self], group: Weak<Group>) -> Self {
        let definition = &definitions[earlier.len()];
        let parent = definition.supertype.as_ref().map(|link| match link {
            Link::Inner(position) => &earlier[*position as usize],
            Link::Outer(ty) => ty.record(),
        });
        let depth = parent.map_or(0, |parent| parent.depth + 1);
        let mut ancestors = parent.map_or(NO_ANCESTORS, |parent| parent.row.ancestors);
        ancestors[depth as usize] = id;

        let storage = |member: &Member| match member {
            Member::Closed(field) => field.element_type().storage(),
            Member::Recursive { position, .. } => match definitions[*position as usize].composite {
                Composite::Function { .. } => Storage::Value(ValueKind::FuncRef),
                _ => Storage::Value(ValueKind::HeapRef),
            },
        };
        let kind = |member: &Member| storage(member).kind();
        let members = &definition.members;
        let mut references = Box::default();
        let (category, shape) = match definition.composite {
            Composite::Function { params } => {
                let results = members[params..].iter().map(kind).collect();
                let params = members[..params].iter().map(kind).collect();
                (TypeCategory::Function, TypeShape::Function(Signature { params, results }))
            }
            Composite::Struct => {
                let layout = StructLayout::new(members.iter().map(storage));
                let traced = Storage::Value(ValueKind::HeapRef);
                let fields = layout.fields.iter().filter(|field| field.storage == traced);
                references = fields.map(|field| field.offset).collect();
                (TypeCategory::Struct, TypeShape::Struct(layout))
            }
            Composite::Array => (TypeCategory::Array, TypeShape::Array(storage(&members[0]))),
        };
        let (row, position) = (TypeRow { category, ancestors }, earlier.len() as u32);
        Self { row, shape, references, adapters: Default::default(), id, depth, group, position }
    }
}

impl DefinedType {
    pub fn id(&self) -> TypeId {
        self.record().id
    }

    pub fn record(&self) -> &TypeRecord {
        &self.group.records[self.position as usize]
    }

    pub fn belongs_to(&self, registry: &Arc<TypeRegistry>) -> bool {
        Arc::ptr_eq(&self.group.registry, registry)
    }

    /// Whether this type is `other` or a declared subtype of it.
    pub fn matches(&self, other: &Self) -> bool {
        let expected = other.record();
        self.belongs_to(&other.group.registry)
            && self.record().row.ancestors[expected.depth as usize] == expected.id
    }

    /// What the compiler needs to know.
    pub fn info(&self) -> TypeInfo {
        let TypeRecord { id, depth, ref shape, .. } = *self.record();
        TypeInfo { id, depth, is_final: self.definition().is_final, shape: shape.clone() }
    }

    fn definition(&self) -> &Definition {
        &self.group.definitions[self.position as usize]
    }

    pub(super) fn member_count(&self) -> usize {
        self.definition().members.len()
    }

    pub(super) fn member(&self, index: usize) -> FieldType {
        match self.definition().members[index] {
            Member::Closed(ref field) => field.clone(),
            Member::Recursive { mutability, is_nullable, position } => {
                let target = Self { group: self.group.clone(), position };
                let reference = RefType::new(is_nullable, target.into());
                FieldType::new(mutability, StorageType::Val(reference.into()))
            }
        }
    }
}

impl From<DefinedType> for HeapType {
    fn from(ty: DefinedType) -> Self {
        match ty.definition().composite {
            Composite::Function { .. } => Self::ConcreteFunc(FuncType(ty)),
            Composite::Struct => Self::ConcreteStruct(StructType(ty)),
            Composite::Array => Self::ConcreteArray(ArrayType(ty)),
        }
    }
}

impl PartialEq for DefinedType {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.group, &other.group) && self.position == other.position
    }
}

impl Eq for DefinedType {}

impl Hash for DefinedType {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn array_of(registry: &Arc<TypeRegistry>, element: ValType) -> ArrayType {
        registry.array_type(FieldType::new(Mutability::Const, element.into()))
    }

    #[test]
    fn a_type_is_shared_while_it_lives_and_its_number_is_used_again() {
        let registry = TypeRegistry::new().unwrap();
        let first = array_of(&registry, ValType::I32);
        assert_eq!(first, array_of(&registry, ValType::I32));
        assert_ne!(first, array_of(&registry, ValType::I64));
        let id = first.0.id();
        drop(first);
        assert!(registry.lock().groups.is_empty());
        assert_eq!(array_of(&registry, ValType::F32).0.id(), id);
    }

    #[test]
    fn a_long_chain_of_types_is_freed_without_recursion() {
        let registry = TypeRegistry::new().unwrap();
        let mut ty = array_of(&registry, ValType::I32);
        for _ in 0..30_000 {
            ty = array_of(&registry, RefType::new(true, HeapType::ConcreteArray(ty)).into());
        }
        drop(ty);
        assert!(registry.lock().groups.is_empty());
        assert_eq!(Arc::strong_count(&registry), 1);
    }

    #[test]
    fn threads_that_register_and_drop_one_type_always_agree_on_it() {
        let registry = TypeRegistry::new().unwrap();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for _ in 0..2_000 {
                        let held = array_of(&registry, ValType::I32);
                        assert_eq!(held, array_of(&registry, ValType::I32));
                    }
                });
            }
        });
        assert!(registry.lock().groups.is_empty());
    }
}
