//! What a heap holds beside its objects: the host's handles, its data and its types.

use std::any::Any;
use std::mem;

use foldhash::{HashMap, HashSet};

use super::collect::Spaces;
use super::copy::forwarded;
use super::root::RootSet;
use super::{Object, Root, i31_value};
use crate::runtime::{DefinedType, HOST_TYPE, HeapType, Store, StoreId};
use crate::vm::TypeCategory;

pub type HostData = Box<dyn Any + Send + Sync>;

pub struct Heap {
    /// A store that never allocates has none.
    pub(super) spaces: Option<Box<Spaces>>,
    pub(in crate::runtime) roots: RootSet,
    /// Each host object's reference and data, at the index that its header holds.
    pub(super) host_data: Vec<(u64, HostData)>,
    /// The types of objects that the host made, or that may outlive their instance.
    pub(in crate::runtime) kept_types: HashSet<DefinedType>,
    /// The numbers of the objects that have been asked for one, by their references.
    identities: HashMap<u64, u64>,
    last_identity: u64,
}

impl Store {
    /// A handle that keeps a reference current.
    ///
    /// # Safety
    /// `bits` must be a current reference of this store, other than null.
    pub unsafe fn root(&mut self, bits: u64) -> Root {
        self.heap.roots.add(bits)
    }

    /// The object that a handle holds, with its contents in place, unless it is another store's.
    ///
    /// # Safety
    /// As for [`Object::at`]: the handle must not hold an `i31`.
    pub unsafe fn object(&mut self, root: &Root) -> Option<Object> {
        self.settle_heap();
        // SAFETY: a root is always current.
        self.heap.bits(root).map(|bits| unsafe { Object::at(bits as usize) })
    }

    pub fn host_data_mut(&mut self, root: &Root) -> Option<&mut HostData> {
        let index = self.heap.host_index(root)?;
        Some(&mut self.heap.host_data[index].1)
    }

    /// Keeps a type of the store's engine alive, so that the host can make objects of it.
    pub fn keep_type(&mut self, ty: &DefinedType) {
        self.heap.kept_types.insert(ty.clone());
    }

    /// A number that stays with an object when it moves, unless the handle is another store's. An
    /// `i31` has its own bits, which are odd.
    pub fn identity(&mut self, root: &Root) -> Option<u64> {
        self.settle_heap();
        let Heap { roots, identities, last_identity, .. } = &mut self.heap;
        let bits = roots.bits(root)?;
        let next = || {
            *last_identity += 2;
            *last_identity
        };
        Some(i31_value(bits).map_or_else(|| *identities.entry(bits).or_insert_with(next), |_| bits))
    }
}

impl Heap {
    pub fn new(store: StoreId) -> Self {
        Self {
            spaces: None,
            roots: RootSet::new(store),
            host_data: Vec::new(),
            kept_types: HashSet::default(),
            identities: HashMap::default(),
            last_identity: 0,
        }
    }

    /// The reference that a handle holds now, unless it is another store's.
    pub fn bits(&self, root: &Root) -> Option<u64> {
        self.roots.bits(root)
    }

    /// Whether a reference other than null has this type, given that it is of the type's hierarchy.
    ///
    /// # Safety
    /// `bits` must be a current reference of this heap.
    pub unsafe fn matches(&self, bits: u64, expected: &HeapType) -> bool {
        // SAFETY: the caller's promise.
        let actual = unsafe { self.type_of(bits) };
        actual.matches(expected) || *expected == HeapType::Extern && actual.top() == HeapType::Any
    }

    /// The most exact type of a reference other than null. Host data counts as `any`.
    ///
    /// # Safety
    /// `bits` must be a current reference of this heap.
    pub unsafe fn type_of(&self, bits: u64) -> HeapType {
        let (None, Some(Spaces { types, .. })) = (i31_value(bits), self.spaces.as_deref()) else {
            return HeapType::I31;
        };
        // SAFETY: it is an object, and the store keeps its type alive.
        unsafe {
            let id = Object::at(bits as usize).header().type_id;
            match (**types.rows().add(id.0 as usize)).category {
                TypeCategory::Host => HeapType::Any,
                TypeCategory::Exception => HeapType::Exn,
                _ => types.get(id),
            }
        }
    }

    /// The data of the host object that a handle of this store holds, if it holds one.
    pub fn host_data(&self, root: &Root) -> Option<&HostData> {
        Some(self.data_at(self.host_index(root)? as u32))
    }

    pub fn data_at(&self, index: u32) -> &HostData {
        &self.host_data[index as usize].1
    }

    fn host_index(&self, root: &Root) -> Option<usize> {
        // SAFETY: a root is always current.
        let header = unsafe { Object::from_bits(self.bits(root)?) }?.header();
        (header.type_id == HOST_TYPE).then_some(header.length as usize)
    }

    /// Follows the numbered objects that a collection has copied, and forgets the others.
    pub(super) fn sweep_identities(&mut self) {
        // SAFETY: the originals are still there.
        let follow = |(bits, id)| Some((forwarded(unsafe { Object::at(bits as usize) })?, id));
        self.identities = mem::take(&mut self.identities).into_iter().filter_map(follow).collect();
    }

    /// Follows the host objects that a collection has copied, and returns the data of the others.
    pub(super) fn sweep_host_data(&mut self) -> Vec<(u64, HostData)> {
        let mut survivors = 0;
        let is_dead = |(bits, _): &mut (u64, HostData)| {
            // SAFETY: the originals are still there, and the copy of a host object is one too.
            unsafe {
                let Some(copy) = forwarded(Object::at(*bits as usize)) else { return true };
                Object::at(copy as usize).set_header(HOST_TYPE, survivors);
                *bits = copy;
            }
            survivors += 1;
            false
        };
        self.host_data.extract_if(.., is_dead).collect()
    }
}
