//! Evaluates constant expressions, which have been validated. An `i32` is extended with zeros.

use wasmparser::Operator;

use super::{Failure, Instance, Operand, Store, gc};
use crate::vm::{ConstExpr, RawValue, ValueKind};

impl Store {
    /// The value must be put where the collector finds it before anything else is allocated.
    #[inline]
    pub(super) fn evaluate(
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
                let outcome = operators.try_for_each(|operator| self.step(instance, &operator));
                let value = outcome.map(|()| self.pop_operand().value);
                self.operands.clear();
                value
            }
        }
    }

    fn step(&mut self, instance: &Instance, operator: &Operator<'_>) -> Result<(), Failure> {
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
            _ => gc::evaluate(self, instance, operator)?,
        };
        self.operands.push(operand);
        Ok(())
    }

    fn arithmetic(&mut self, operation: fn(u64, u64) -> u64) -> Operand {
        let (right, left) = (self.pop_operand(), self.pop_operand());
        let mask = if left.kind == ValueKind::I32 { u32::MAX.into() } else { u64::MAX };
        Operand::new(left.kind, operation(left.value.low, right.value.low) & mask)
    }

    pub fn pop_operand(&mut self) -> Operand {
        self.operands.pop().expect("validation found an operand here")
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
