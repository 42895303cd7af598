//! Reads a SIMD operator that has been validated: one look-up, and then its family's immediates.

use std::sync::LazyLock;

use wasmparser::{BinaryReader, OperatorsReader};

use super::SimdOp;
use crate::compiler::opcode::SIMD_PREFIX;
use crate::compiler::reader::Reader;

/// One past the last relaxed operator.
const OPCODES: usize = 0x114;

/// Each opcode's operator, with zeros for immediates. `wasmparser` knows the numbering.
static BY_OPCODE: LazyLock<[Option<SimdOp>; OPCODES]> = LazyLock::new(|| {
    std::array::from_fn(|opcode| {
        let mut bytes = [0; 3 + size_of::<u128>()];
        bytes[..3].copy_from_slice(&[SIMD_PREFIX, opcode as u8 | 0x80, (opcode >> 7) as u8]);
        SimdOp::of(&OperatorsReader::new(BinaryReader::new(&bytes, 0)).read().ok()?)
    })
});

impl SimdOp {
    /// Every operator, with zeros for immediates.
    #[cfg(test)]
    pub fn all() -> impl Iterator<Item = Self> {
        BY_OPCODE.iter().flatten().copied()
    }

    /// Reads the operator that follows the prefix.
    #[inline]
    pub(super) fn read(reader: &mut Reader<'_>) -> Self {
        let mut op = BY_OPCODE[reader.u32() as usize].expect("validation admits no other opcode");
        match &mut op {
            Self::Constant(bits) => *bits = u128::from_le_bytes(reader.bytes()),
            Self::Shuffle(lanes) => *lanes = reader.bytes(),
            Self::Load(_, operand) | Self::Store(operand) => *operand = reader.memory_operand(),
            Self::LoadLane(_, lane, operand) | Self::StoreLane(_, lane, operand) => {
                *operand = reader.memory_operand();
                *lane = reader.byte();
            }
            Self::ExtractLane(_, lane, _) | Self::ReplaceLane(_, lane) => *lane = reader.byte(),
            _ => {}
        }
        op
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operator_that_wasmparser_knows_has_a_family_of_its_own() {
        macro_rules! count {
            ($(@$proposal:ident $op:ident $({ $($field:tt)* })? => $visit:ident ($($arity:tt)*))*) => {
                [$(stringify!($op)),*].len()
            };
        }
        let distinct: std::collections::HashSet<_> =
            SimdOp::all().map(|op| format!("{op:?}")).collect();
        assert_eq!(distinct.len(), wasmparser::for_each_visit_simd_operator!(count));
    }
}
