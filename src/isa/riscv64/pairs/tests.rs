//! Runs every operator with its destination on every choice of its sources' registers.

use memmap2::MmapMut;

use crate::compiler::simd::*;
use crate::compiler::*;
use crate::isa::riscv64::encoding::*;
use crate::isa::riscv64::registers::*;
use crate::isa::riscv64::{Assembler, Buffers, Extensions};
use crate::vm::{CodeSettings, TrapCode, ValueKind};

/// The integer and the float registers, by unit.
type Registers = [u64; 64];

/// These are the helpers' own registers in another order, so that calling one makes cycles.
const GP_SOURCES: [[u8; 2]; 3] = [[21, 20], [18, 19], [23, 16]];
const FP_SOURCES: [u8; 3] = [10, 12, 14];
/// An address, a shift count, or a lane.
const INTEGER: Gpr = Gpr(22);
const FLOAT: Fpr = Fpr(17);
const ROOM: usize = 1024;

/// Notes what a lowering says that it overwrites.
struct Clobbers(RegList);

impl<M> Allocator<M> for Clobbers {
    fn temp_among(&mut self, _: &mut M, _: RegClass, _: RegList) -> LiftoffRegister {
        unreachable!("pairs need no temporaries")
    }

    fn vacate(&mut self, _: &mut M, units: RegList) {
        self.0 = self.0 | units;
    }

    fn trap(&mut self, _: &mut M, _: TrapCode) -> Destination {
        unreachable!("SIMD operators raise no traps themselves")
    }
}

/// Every operator with a vector result, and more choices of immediates for some.
fn operators() -> Vec<SimdOp> {
    let mut all: Vec<_> = SimdOp::all().filter(|op| op.vector_arity().1).collect();
    for size in [Size::B1, Size::B2, Size::B4, Size::B8] {
        all.push(SimdOp::ReplaceLane(Shape::Int(size), (15 >> size as u8) as u8));
    }
    for (first, step) in [(8, 1), (5, 1), (3, 7), (15, 31)] {
        all.push(SimdOp::Shuffle(std::array::from_fn(|i| ((first + i * step) % 32) as u8)));
    }
    all.push(SimdOp::Shuffle(std::array::from_fn(|i| (i as u8 + 8) % 16)));
    all
}

fn lower(
    asm: &mut Assembler<'_>,
    op: SimdOp,
    dst: LiftoffRegister,
    [a, b, c]: [LiftoffRegister; 3],
) -> RegList {
    let clobbers = &mut Clobbers(dst.into());
    let from = Address::new(MEMORY_BASE, 0).indexed(INTEGER, Width::W32, Size::B1);
    let scalar = |shape| if matches!(shape, Shape::Int(_)) { INTEGER.into() } else { FLOAT.into() };
    match op {
        SimdOp::Constant(bits) => asm.simd_constant(dst, bits),
        SimdOp::Load(op, _) => asm.simd_load(op, dst, from, clobbers),
        SimdOp::LoadLane(size, lane, _) => asm.simd_load_lane((size, lane), dst, a, from, clobbers),
        SimdOp::Splat(shape) => asm.simd_splat(shape, dst, scalar(shape)),
        SimdOp::ReplaceLane(shape, lane) => {
            asm.simd_replace_lane((shape, lane), dst, a, scalar(shape), clobbers)
        }
        SimdOp::Shuffle(lanes) => {
            asm.simd_shuffle(lanes, dst, (a, VectorOperand::Register(b)), clobbers)
        }
        SimdOp::Unary(op) => asm.simd_unary(op, dst, a, clobbers),
        SimdOp::Binary(op) => asm.simd_binary(op, dst, a, VectorOperand::Register(b), clobbers),
        SimdOp::Ternary(op) => asm.simd_ternary(op, dst, [a, b, c], clobbers),
        SimdOp::Shift(op, size) => {
            asm.simd_shift((op, size), dst, a, Operand::Register(INTEGER), clobbers)
        }
        _ => unreachable!("{op:?} has no vector result"),
    }
    clobbers.0
}

fn assemble<T>(bytes: &mut [u8], body: impl FnOnce(&mut Assembler<'_>) -> T) -> T {
    let address = bytes.as_ptr() as usize;
    let code = CodeBuffer::new(CodeSpace { bytes, address });
    let mut asm =
        Assembler::new(code, Extensions::NONE, CodeSettings::default(), Buffers::default());
    asm.enter_frame(false, Distance::NEAR);
    let result = body(&mut asm);
    asm.return_to_caller();
    assert!(asm.finish(256) && asm.code.size().is_ok());
    result
}

/// A C function of `(registers, memory, code)` that calls `code` with the allocatable registers
/// loaded from `registers`, and stores them back.
fn write_harness(asm: &mut Assembler<'_>) {
    let saved = CALLEE_SAVED - FP.into();
    let slots = || saved.iter().zip((0..).map(|slot| Address::new(SP, slot * 8)));
    let units = asm.registers.allocatable;
    let cells = || units.iter().map(|unit| (unit, Address::new(CONTEXT, unit.unit() as i32 * 8)));
    slots().for_each(|(unit, slot)| asm.store(slot, unit, ValueKind::I64));
    for (&argument, register) in ARGUMENTS.gp.iter().zip([CONTEXT, MEMORY_BASE, CALLEE]) {
        asm.mv(register, argument);
    }
    asm.load_immediate(LOW_WORD, u32::MAX.into());
    cells().for_each(|(unit, cell)| asm.load(unit, cell, ValueKind::I64));
    asm.emit(JALR, (RA, 0, CALLEE));
    cells().for_each(|(unit, cell)| asm.store(cell, unit, ValueKind::I64));
    slots().for_each(|(unit, slot)| asm.load(unit, slot, ValueKind::I64));
}

/// Every pair of a class among the sources' registers and two others. The first overlaps nothing.
fn destinations(class: RegClass, sources: usize) -> Vec<LiftoffRegister> {
    if class == RegClass::FpPair {
        return [2, 10, 12, 14, 16].map(|low| LiftoffRegister::from_fp_pair(Fpr(low))).to_vec();
    }
    let units = [&[28, 29, INTEGER.0], GP_SOURCES[..sources].as_flattened()].concat();
    let pairs = units.iter().flat_map(|&low| units.iter().map(move |&high| (low, high)));
    let pairs = pairs.filter(|(low, high)| low != high);
    pairs.map(|(low, high)| LiftoffRegister::from_gp_pair(Gpr(low), Gpr(high))).collect()
}

fn check(op: SimdOp, sources: [LiftoffRegister; 3], destinations: &[LiftoffRegister]) {
    let mut code = MmapMut::map_anon((destinations.len() + 1) * ROOM).unwrap();
    let (harness, cases) = code.split_at_mut(ROOM);
    assemble(harness, write_harness);
    let cases = cases.chunks_mut(ROOM).zip(destinations);
    let clobbers: Vec<_> =
        cases.map(|(room, &dst)| assemble(room, |asm| lower(asm, op, dst, sources))).collect();
    let code = code.make_exec().unwrap();

    let memory: [u8; 32] = std::array::from_fn(|i| (i * 37) as u8);
    // Every lane differs, and the floats are of a size at which arithmetic keeps them apart.
    let mut before: Registers = std::array::from_fn(|unit| {
        0x4100_0000_4100_0000
            | (unit as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) & 0x81ff_0fff_81ff_0f0f
    });
    before[usize::from(INTEGER.0)] = 5;
    before[LiftoffRegister::from(FLOAT).unit()] |= !0 << 32;

    let mut expected = None;
    for (index, (&dst, &clobbers)) in destinations.iter().zip(&clobbers).enumerate() {
        let mut after = before;
        // SAFETY: the harness follows the C convention, and it and the case touch nothing but their
        // frames, `after`, and 16 bytes of `memory` from offset 5.
        unsafe {
            let harness: extern "C" fn(*mut Registers, *const u8, *const u8) =
                std::mem::transmute(code.as_ptr());
            harness(&raw mut after, memory.as_ptr(), code[(index + 1) * ROOM..].as_ptr());
        }
        let result = [after[dst.low().unit()], after[dst.high().unit()]];
        assert_eq!(result, *expected.get_or_insert(result), "{op:?}: {dst:?} from {sources:?}");
        for unit in (RegList::from_masks(!0, !0, 0) - clobbers).iter() {
            assert_eq!(after[unit.unit()], before[unit.unit()], "{op:?} overwrites {unit:?}");
        }
    }
}

#[test]
fn a_destination_may_overlap_its_sources_in_every_way() {
    let gp = GP_SOURCES.map(|[low, high]| LiftoffRegister::from_gp_pair(Gpr(low), Gpr(high)));
    let fp = FP_SOURCES.map(|low| LiftoffRegister::from_fp_pair(Fpr(low)));
    for op in operators() {
        let (count, _) = op.vector_arity();
        for (class, sources) in [(RegClass::GpPair, gp), (RegClass::FpPair, fp)] {
            if super::source_class(&op).is_none_or(|wanted| wanted == class) {
                let result = super::result_class(&op).unwrap_or(class);
                check(op, sources, &destinations(result, count));
                if count > 1 {
                    check(op, [sources[0]; 3], &destinations(result, 1));
                }
            }
        }
    }
}
