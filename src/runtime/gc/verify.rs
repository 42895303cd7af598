//! Checks that a heap is well formed. A failure is a fault in Updraft, so it panics.

use std::ops::Range;

use super::{Object, i31_bits};
use crate::runtime::TypeRegistry;
use crate::vm::I31_TAG;

/// Knows where the objects start.
pub struct Verifier {
    /// Ascending.
    starts: Vec<usize>,
}

impl Verifier {
    /// Checks every header in `spaces`, and every reference in their objects.
    ///
    /// # Safety
    /// The ranges must be the used parts of a heap's spaces.
    pub unsafe fn new(types: &TypeRegistry, spaces: [Range<usize>; 2]) -> Self {
        let mut starts = Vec::new();
        for Range { start: mut address, end } in spaces {
            while address < end {
                // SAFETY: the header is within the space, and is checked before it is trusted.
                let object = unsafe { Object::at(address) };
                let id = object.header().type_id;
                assert!(types.describes_objects(id), "the object at {address:#x} has {id:?}");
                starts.push(address);
                address += object.size(types);
            }
            assert_eq!(address, end, "the last object runs past the end of its space");
        }
        starts.sort();
        let verifier = Self { starts };
        for &address in &verifier.starts {
            // SAFETY: the walk above found it.
            let object = unsafe { Object::at(address) };
            object.visit_references(types, |&mut bits| verifier.check(bits, "an object"));
        }
        verifier
    }

    pub fn check(&self, bits: u64, holder: &str) {
        let is_valid = match bits & I31_TAG {
            0 => bits == 0 || self.starts.binary_search(&(bits as usize)).is_ok(),
            _ => bits == i31_bits(bits as u32 >> 1),
        };
        assert!(is_valid, "{holder} holds {bits:#x}, which is not a reference");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::{FieldType, Mutability, ValType};

    /// Verifies a heap of one struct, whose field holds what `field` makes of the struct's address.
    fn verify(type_offset: u64, field: impl Fn(u64) -> u64) {
        let types = TypeRegistry::new().unwrap();
        let ty = types.struct_type(vec![FieldType::new(Mutability::Var, ValType::ANYREF.into())]);
        let mut words = [u64::from(ty.0.id().0) + type_offset, 0];
        words[1] = field(words.as_ptr() as u64);
        let start = words.as_mut_ptr() as usize;
        // SAFETY: the range is `words`.
        unsafe { Verifier::new(&types, [start..start + 16, 0..0]) };
    }

    #[test]
    fn null_an_i31_and_an_object_pass() {
        verify(0, |_| 0);
        verify(0, |_| i31_bits(u32::MAX));
        verify(0, |address| address);
    }

    #[test]
    #[should_panic(expected = "not a reference")]
    fn a_reference_into_the_middle_of_an_object_fails() {
        verify(0, |address| address + 8);
    }

    #[test]
    #[should_panic(expected = "not a reference")]
    fn a_sign_extended_i31_fails() {
        verify(0, |_| u64::MAX);
    }

    #[test]
    #[should_panic(expected = "has TypeId")]
    fn an_unknown_type_fails() {
        verify(1, |_| 0);
    }
}
