//! The canonical ABI: how values lie in a guest's memory and core values, and every check on them.
//!
//! A [`Place`] is in either, so each type is lifted and lowered by one piece of code. Core values are
//! kept as bits, which is all that joining the types of a variant's cases asks for.

// What is public here is so only for the code that `bindgen!` writes.
#![allow(missing_docs)]

mod dynamic;
mod strings;
mod transfer;
mod typed;

use std::ops::Range;

pub use dynamic::{check_values, lift_values, lower_values};
pub use transfer::transfer;
pub use typed::{ComponentNamedList, ComponentType, Lift, Lower, matches_cases, matches_fields};

use super::error::{mismatch, trap};
use super::state::{AnyStore, Flat, Options, State, call_within};
use super::types::{Layout, ResourceType, Type, tag_bytes};
use crate::{Result, Trap};

/// The specification's bound on a list or a string.
const MAX_BYTES: u64 = (1 << 28) - 1;

/// Where a value starts. One in memory has been checked to lie within it.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    Flat(u32),
    Memory(u32),
}

impl Place {
    #[inline]
    fn plus(self, values: u32, bytes: u32) -> Self {
        match self {
            Self::Flat(index) => Self::Flat(index + values),
            Self::Memory(address) => Self::Memory(address + bytes),
        }
    }
}

/// A guest's end of one call.
pub struct Side {
    pub(super) options: Options,
    pub(super) flat: Flat,
    /// The bytes of lists and strings that have crossed.
    pub(super) moved: u64,
    /// The bytes that the host has allocated for what it lifted.
    allocated: usize,
    /// How many values have gone from here to another guest.
    transferred: u64,
}

impl Side {
    #[inline]
    pub(super) fn new(options: Options, flat: Flat) -> Self {
        Self { options, flat, moved: 0, allocated: 0, transferred: 0 }
    }
}

/// What lifting and lowering work with.
pub struct Context<'a> {
    pub(super) store: &'a mut dyn AnyStore,
    pub(super) side: &'a mut Side,
}

impl Context<'_> {
    #[inline]
    fn memory(&mut self) -> Result<&mut [u8]> {
        let memory =
            self.side.options.memory.ok_or_else(|| mismatch("the function has no memory"))?;
        self.store.memory(memory)
    }

    /// The bytes of a value or a list that has been checked.
    #[inline]
    fn bytes(&mut self, address: u32, length: usize) -> Result<&mut [u8]> {
        Ok(&mut self.memory()?[address as usize..][..length])
    }

    fn check_range(&mut self, address: u32, bytes: u64, align: u32, what: &str) -> Result<()> {
        if !address.is_multiple_of(align) {
            return Err(trap(Trap::UnalignedPointer, format_args!("{what} is at {address:#x}")));
        }
        if bytes > MAX_BYTES || u64::from(address) + bytes > self.memory()?.len() as u64 {
            let detail = format_args!("{what} has {bytes} bytes at {address:#x}");
            return Err(trap(Trap::ValueOutOfBounds, detail));
        }
        Ok(())
    }

    /// A core value of 32 bits, or so many bytes of memory, or either of 64 bits.
    #[inline]
    fn read(&mut self, at: Place, bytes: u32) -> Result<u64> {
        Ok(match at {
            Place::Flat(index) if bytes == 8 => self.side.flat[index as usize],
            Place::Flat(index) => (self.side.flat[index as usize] as u32).into(),
            Place::Memory(address) => self
                .bytes(address, bytes as usize)?
                .iter()
                .rfold(0, |bits, &b| bits << 8 | u64::from(b)),
        })
    }

    #[inline]
    fn write(&mut self, at: Place, bytes: u32, bits: u64) -> Result<()> {
        match at {
            Place::Flat(index) if bytes == 8 => self.side.flat[index as usize] = bits,
            Place::Flat(index) => self.side.flat[index as usize] = (bits as u32).into(),
            Place::Memory(address) => {
                let bytes = bytes as usize;
                self.bytes(address, bytes)?.copy_from_slice(&bits.to_le_bytes()[..bytes]);
            }
        }
        Ok(())
    }

    /// Counts memory that the host is about to allocate.
    #[inline]
    fn reserve(&mut self, bytes: usize) -> Result<()> {
        self.side.allocated = self.side.allocated.saturating_add(bytes);
        match self.store.state().hostcall_fuel {
            limit if self.side.allocated <= limit => Ok(()),
            limit => Err(trap(
                Trap::HostLimit,
                format_args!("a call's values take more than {limit} bytes"),
            )),
        }
    }

    /// Has the guest allocate.
    fn allocate(&mut self, bytes: u64, align: u32) -> Result<u32> {
        let Options { instance, realloc, .. } = self.side.options;
        let realloc = realloc.ok_or_else(|| mismatch("the function has no realloc"))?;
        if bytes > MAX_BYTES {
            return Err(trap(
                Trap::ValueOutOfBounds,
                format_args!("{bytes} bytes are too many for one value"),
            ));
        }
        let mut flat = Flat::default();
        (flat[2], flat[3]) = (align.into(), bytes);
        call_within(self.store, instance, &realloc, &mut flat)?;
        self.check_range(flat[0] as u32, bytes, align, "what realloc gave")?;
        self.side.moved += bytes;
        Ok(flat[0] as u32)
    }

    /// The address and the length of a list or a string, unchecked.
    #[inline]
    fn read_span(&mut self, at: Place) -> Result<(u32, u32)> {
        Ok((self.read(at, 4)? as u32, self.read(at.plus(1, 4), 4)? as u32))
    }

    #[inline]
    fn write_span(&mut self, at: Place, address: u32, length: u32) -> Result<()> {
        self.write(at, 4, address.into())?;
        self.write(at.plus(1, 4), 4, length.into())
    }

    fn read_list(&mut self, element: &Type, at: Place) -> Result<Elements> {
        let ((start, count), Layout { size, align, .. }) = (self.read_span(at)?, element.layout());
        let bytes = u64::from(count) * u64::from(size);
        self.check_range(start, bytes, align, "a list")?;
        self.side.moved += bytes;
        Ok(Elements { start, size, indices: 0..count })
    }

    /// Writes a list whose elements are still to be written.
    fn write_list(&mut self, element: &Type, at: Place, count: usize) -> Result<Elements> {
        let Layout { size, align, .. } = element.layout();
        let start = self.allocate((count as u64).saturating_mul(size.into()), align)?;
        self.write_span(at, start, count as u32)?;
        Ok(Elements { start, size, indices: 0..count as u32 })
    }

    /// Where the guest has put a tuple, or wants one put. `pointer` is the core value with its address.
    pub(super) fn find_tuple(&mut self, ty: &Type, max_flat: u32, pointer: usize) -> Result<Place> {
        let (Layout { size, align, flat }, address) = (ty.layout(), self.side.flat[pointer] as u32);
        if flat <= max_flat {
            return Ok(Place::Flat(0));
        }
        self.check_range(address, size.into(), align, "a tuple of parameters or results")?;
        Ok(Place::Memory(address))
    }

    /// Where the guest is to find a tuple.
    pub(super) fn place_tuple(&mut self, ty: &Type, max_flat: u32) -> Result<Place> {
        let Layout { size, align, flat } = ty.layout();
        if flat <= max_flat {
            return Ok(Place::Flat(0));
        }
        let address = self.allocate(size.into(), align)?;
        self.side.flat[0] = address.into();
        Ok(Place::Memory(address))
    }

    /// The store's state, the instance, and the type of a handle as that has it.
    #[inline]
    pub(super) fn resource(&mut self, ty: ResourceType) -> (&mut State, u32, ResourceType) {
        let (state, instance) = (self.store.state(), self.side.options.instance);
        let ty = ty.resolved(&state.instance(instance).slots);
        (state, instance, ty)
    }

    /// The type and the representation of the resource that a handle passes.
    #[inline]
    pub(super) fn lift_handle(&mut self, ty: &Type, at: Place) -> Result<(ResourceType, u32)> {
        let index = self.read(at, 4)? as u32;
        let (&(Type::Own(slot) | Type::Borrow(slot)), is_owned) = (ty, matches!(ty, Type::Own(_)))
        else {
            return Err(mismatch(format_args!("{ty} is no handle")));
        };
        let (state, instance, resource) = self.resource(slot);
        let lift = if is_owned { State::lift_own } else { State::lift_borrow };
        Ok((resource, lift(state, instance, resource, index)?))
    }

    #[inline]
    pub(super) fn lower_handle(
        &mut self,
        ty: &Type,
        at: Place,
        (given, rep): (ResourceType, u32),
    ) -> Result<()> {
        let (&(Type::Own(slot) | Type::Borrow(slot)), is_owned) = (ty, matches!(ty, Type::Own(_)))
        else {
            return Err(mismatch(format_args!("{ty} is no handle")));
        };
        let (state, instance, resource) = self.resource(slot);
        if given != resource {
            return Err(mismatch("the resource is of another type"));
        }
        let lower = if is_owned { State::lower_own } else { State::lower_borrow };
        let index = lower(state, instance, resource, rep)?;
        self.write(at, 4, index.into())
    }

    /// The number of a variant's case.
    #[inline]
    pub fn read_case(&mut self, ty: &Type, at: Place) -> Result<usize> {
        let count = ty.cases().map_or(0, |cases| cases.all().len());
        match self.read(at, tag_bytes(count))? as usize {
            case if case < count => Ok(case),
            case => {
                Err(trap(Trap::InvalidValue, format_args!("invalid variant discriminant {case}")))
            }
        }
    }

    #[inline]
    pub fn write_case(&mut self, ty: &Type, at: Place, case: usize) -> Result<()> {
        self.write(at, tag_bytes(ty.cases().map_or(0, |cases| cases.all().len())), case as u64)
    }

    /// A bit for each flag. Those that the type has no name for are dropped.
    pub fn read_flags(&mut self, ty: &Type, at: Place) -> Result<u32> {
        let count = if let Type::Flags(names) = ty { names.len() } else { 0 };
        Ok((self.read(at, ty.layout().size)? & ((1 << count) - 1)) as u32)
    }

    pub fn write_flags(&mut self, ty: &Type, at: Place, bits: u32) -> Result<()> {
        self.write(at, ty.layout().size, bits.into())
    }

    #[inline]
    pub fn lift_field<V: Lift>(&mut self, ty: &Type, at: Place, index: usize) -> Result<V> {
        let (ty, at) = field(ty, at, index);
        V::lift(self, ty, at)
    }

    #[inline]
    pub fn lower_field(
        &mut self,
        ty: &Type,
        at: Place,
        index: usize,
        value: &impl Lower,
    ) -> Result<()> {
        let (ty, at) = field(ty, at, index);
        value.lower(self, ty, at)
    }

    #[inline]
    pub fn lift_payload<V: Lift>(&mut self, ty: &Type, at: Place, case: usize) -> Result<V> {
        let (ty, at) = payload(ty, at, case);
        V::lift(self, ty, at)
    }

    /// Writes the case's number, and its payload.
    #[inline]
    pub fn lower_case(
        &mut self,
        ty: &Type,
        at: Place,
        case: usize,
        value: &impl Lower,
    ) -> Result<()> {
        self.write_case(ty, at, case)?;
        let (ty, at) = payload(ty, at, case);
        value.lower(self, ty, at)
    }
}

#[inline]
fn field(ty: &Type, at: Place, index: usize) -> (&Type, Place) {
    let field = &ty.fields()[index];
    (&field.ty, at.plus(field.flat_offset, field.offset))
}

#[inline]
fn payload(ty: &Type, at: Place, case: usize) -> (&Type, Place) {
    let cases = ty.cases().expect("the type was checked");
    // A case without a payload may start at the very end of a memory.
    let offset = if cases.all()[case].1.is_some() { ty.layout().align } else { 0 };
    (cases.payload(case), at.plus(1, offset))
}

/// The places of a list's elements.
#[derive(Clone)]
pub struct Elements {
    start: u32,
    size: u32,
    indices: Range<u32>,
}

impl Elements {
    fn byte_length(&self) -> usize {
        self.indices.len() * self.size as usize
    }
}

impl Iterator for Elements {
    type Item = Place;

    #[inline]
    fn next(&mut self) -> Option<Place> {
        Some(Place::Memory(self.start + self.indices.next()? * self.size))
    }
}
