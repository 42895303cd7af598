//! The operators of constant expressions that make heap references.

use wasmparser::Operator;

use super::{Object, Requester, array_type, i31_bits};
use crate::runtime::const_expr::Operand;
use crate::runtime::interrupt::Pace;
use crate::runtime::{Failure, Instance, Store, Trap};
use crate::vm::{RawValue, TypeShape, ValueKind};

/// Where a new object's contents come from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    Zeros,
    OneOperand,
    AnOperandEach,
}

impl Contents {
    /// How many operands make up an object of this many values.
    fn operands(self, values: usize) -> usize {
        match self {
            Self::Zeros => 0,
            Self::OneOperand => 1,
            Self::AnOperandEach => values,
        }
    }
}

/// Takes a valid operator's operands and returns its result. They stay on the store's stack while
/// the object is allocated, so that a collection finds them.
///
/// # Safety
/// The operator must be valid in the instance's module, on the store's operands.
pub unsafe fn evaluate(
    store: &mut Store,
    instance: &Instance,
    operator: &Operator<'_>,
) -> Result<Operand, Failure> {
    use Contents::*;
    let bits = match *operator {
        Operator::RefI31 => i31_bits(store.operands.pop().value.low as u32),
        Operator::AnyConvertExtern | Operator::ExternConvertAny => store.operands.pop().value.low,
        Operator::StructNew { struct_type_index } => {
            new_struct(store, instance, struct_type_index, AnOperandEach)?.bits()
        }
        Operator::StructNewDefault { struct_type_index } => {
            new_struct(store, instance, struct_type_index, Zeros)?.bits()
        }
        Operator::ArrayNew { array_type_index } => {
            let length = store.operands.pop().value.low as u32;
            new_array(store, instance, array_type_index, length, OneOperand)?.bits()
        }
        Operator::ArrayNewDefault { array_type_index } => {
            let length = store.operands.pop().value.low as u32;
            new_array(store, instance, array_type_index, length, Zeros)?.bits()
        }
        Operator::ArrayNewFixed { array_type_index, array_size } => {
            new_array(store, instance, array_type_index, array_size, AnOperandEach)?.bits()
        }
        _ => unreachable!("validation admits no other constant operator"),
    };
    Ok(Operand::new(ValueKind::HeapRef, bits))
}

fn new_struct(
    store: &mut Store,
    instance: &Instance,
    type_index: u32,
    contents: Contents,
) -> Result<Object, Trap> {
    let ty = &instance.module.info.types[type_index as usize];
    let TypeShape::Struct(layout) = &ty.shape else {
        unreachable!("validation admits only struct types here")
    };
    // SAFETY: the instance keeps the type alive, and every field gets a value of its type.
    unsafe {
        let object = store.new_object((ty.id, 0), layout.size as usize, Requester::Guest(&[]))?;
        for &field in layout.fields.iter().rev() {
            object.field(field).fill(next_value(store, contents));
        }
        Ok(object)
    }
}

fn new_array(
    store: &mut Store,
    instance: &Instance,
    type_index: u32,
    length: u32,
    contents: Contents,
) -> Result<Object, Trap> {
    let (ty, count) = (array_type(instance, type_index), contents.operands(length as usize));
    // SAFETY: the instance keeps the type alive, and every element gets a value of its type.
    let array = unsafe {
        store.new_array(ty, length, Requester::Guest(&[]), |store, elements| {
            let operands = store.operands.top(count);
            if contents == Contents::AnOperandEach {
                elements.each().zip(operands).for_each(|(element, from)| element.fill(from.value));
                return Ok(());
            }
            let value = operands.first().map(|only| only.value).unwrap_or_default();
            elements.fill_at(Pace::guest(&store.interrupt), value)
        })
    };
    (0..count).for_each(|_| _ = store.operands.pop());
    array
}

fn next_value(store: &mut Store, contents: Contents) -> RawValue {
    if contents == Contents::Zeros { RawValue::default() } else { store.operands.pop().value }
}
