//! Evaluates constant expressions, which have been validated. An `i32` is extended with zeros.

use wasmparser::Operator;

use super::{Failure, Instance, Store, gc};
use crate::vm::{ConstExpr, RawValue, ValueKind};

/// A value on the stack of a constant expression.
#[derive(Clone, Copy)]
pub struct Operand {
    pub kind: ValueKind,
    pub value: RawValue,
}

/// The stack of the expression being evaluated. The store keeps it, for the collector to find.
#[derive(Default)]
pub struct Operands(Vec<Operand>);

impl Operands {
    pub fn pop(&mut self) -> Operand {
        self.0.pop().expect("validation found an operand here")
    }

    pub fn top(&self, count: usize) -> &[Operand] {
        &self.0[self.0.len() - count..]
    }

    pub fn visit_roots(&mut self, visit: &mut dyn FnMut(&mut u64)) {
        let references = self.0.iter_mut().filter(|operand| operand.kind == ValueKind::HeapRef);
        references.for_each(|operand| visit(&mut operand.value.low));
    }
}

impl Store {
    /// The value must be put where the collector finds it before anything else is allocated.
    ///
    /// # Safety
    /// The instance must be the store's, and the expression its module's.
    #[inline]
    pub(super) unsafe fn evaluate(
        &mut self,
        instance: &Instance,
        expression: ConstExpr,
    ) -> Result<RawValue, Failure> {
        match expression {
            ConstExpr::Bits(bits) => Ok(RawValue::from_bits(bits)),
            ConstExpr::RefFunc(function) => Ok(function_operand(instance, function).value),
            ConstExpr::GlobalGet(global) => Ok(global_operand(instance, global).value),
            ConstExpr::Sequence(span) => {
                let mut operators = instance.module.operators(span);
                // SAFETY: the operators are valid in this order.
                let outcome = operators.try_for_each(|next| unsafe { self.step(instance, &next) });
                let value = outcome.map(|()| self.operands.pop().value);
                self.operands.0.clear();
                value
            }
        }
    }

    unsafe fn step(&mut self, instance: &Instance, operator: &Operator<'_>) -> Result<(), Failure> {
        let operand = match *operator {
            Operator::I32Const { value } => Operand::new(ValueKind::I32, (value as u32).into()),
            Operator::I64Const { value } => Operand::new(ValueKind::I64, value as u64),
            Operator::F32Const { value } => Operand::new(ValueKind::F32, value.bits().into()),
            Operator::F64Const { value } => Operand::new(ValueKind::F64, value.bits()),
            Operator::V128Const { value } => {
                Operand { kind: ValueKind::V128, value: (value.i128() as u128).into() }
            }
            Operator::RefNull { hty } => Operand::new(instance.module.info.reference_kind(hty), 0),
            Operator::RefFunc { function_index } => function_operand(instance, function_index),
            Operator::GlobalGet { global_index } => global_operand(instance, global_index),
            Operator::I32Add | Operator::I64Add => self.arithmetic(u64::wrapping_add),
            Operator::I32Sub | Operator::I64Sub => self.arithmetic(u64::wrapping_sub),
            Operator::I32Mul | Operator::I64Mul => self.arithmetic(u64::wrapping_mul),
            // SAFETY: the caller's promise.
            _ => unsafe { gc::evaluate(self, instance, operator) }?,
        };
        self.operands.0.push(operand);
        Ok(())
    }

    fn arithmetic(&mut self, operation: fn(u64, u64) -> u64) -> Operand {
        let (right, left) = (self.operands.pop(), self.operands.pop());
        let mask = if left.kind == ValueKind::I32 { u32::MAX.into() } else { u64::MAX };
        Operand::new(left.kind, operation(left.value.low, right.value.low) & mask)
    }
}

impl Operand {
    pub fn new(kind: ValueKind, bits: u64) -> Self {
        Self { kind, value: RawValue::from_bits(bits) }
    }
}

impl From<u128> for RawValue {
    fn from(bits: u128) -> Self {
        Self { low: bits as u64, high: (bits >> 64) as u64 }
    }
}

impl From<RawValue> for u128 {
    fn from(value: RawValue) -> Self {
        Self::from(value.high) << 64 | Self::from(value.low)
    }
}

fn function_operand(instance: &Instance, function: u32) -> Operand {
    Operand::new(ValueKind::FuncRef, instance.func_ref(function).as_ptr() as u64)
}

fn global_operand(instance: &Instance, global: u32) -> Operand {
    let kind = instance.module.info.globals[global as usize].kind;
    // SAFETY: a global's slot holds a value of its kind.
    Operand { kind, value: unsafe { RawValue::read(kind, instance.global(global)) } }
}
