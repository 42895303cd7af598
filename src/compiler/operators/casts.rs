//! Tests of references: for null, and for a type. A cast takes constant time.

use std::mem::offset_of;

use wasmparser::{AbstractHeapType, HeapType};

use crate::compiler::function::FunctionCompiler;
use crate::compiler::simd::SimdAssembler;
use crate::compiler::*;
use crate::vm::{
    FuncRef, I31_TAG, ObjectHeader, StoreContext, TrapCode, TypeCategory, TypeId, TypeRow,
    TypeShape, ValueKind,
};

use Width::W32;

/// The type that a reference is tested for.
#[derive(Clone, Copy)]
pub struct Cast {
    pub heap_type: HeapType,
    pub is_nullable: bool,
}

/// The distance of the longest test.
const OVER_TEST: Distance = Distance(20);

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    #[inline(never)]
    pub fn ref_as_non_null(&mut self) {
        let reference = self.peek_gp();
        self.trap_if(Condition::is_zero(M::POINTER, reference), TrapCode::NullReference);
    }

    #[inline(never)]
    pub fn branch_on_null(&mut self) {
        let (block, kind) =
            (self.blocks.at_depth(self.reader.u32()), self.values.state.top().kind());
        let reference = self.pop_gp();
        self.emit_branch_if(Condition::is_zero(M::POINTER, reference), block);
        self.values.push(kind, reference);
        self.begin_run();
    }

    #[inline(never)]
    pub fn branch_on_non_null(&mut self) {
        let (block, reference) = (self.blocks.at_depth(self.reader.u32()), self.peek_gp());
        self.emit_branch_if(Condition::is_zero(M::POINTER, reference).negated(), block);
        self.values.state.pop();
        self.begin_run();
    }

    pub fn ref_test(&mut self, cast: Cast) {
        let (reference, dst) = (self.pop_gp(), self.temp_gp());
        let done = Destination { label: self.masm.new_label(), distance: OVER_TEST };
        self.masm.load_constant(dst.into(), 0, ValueKind::I32);
        self.check_cast(reference, cast, done);
        self.masm.load_constant(dst.into(), 1, ValueKind::I32);
        self.masm.bind(done.label);
        self.values.push(ValueKind::I32, dst);
    }

    pub fn ref_cast(&mut self, cast: Cast) {
        let reference = self.peek_gp();
        let failure = self.values.trap(self.masm, TrapCode::CastFailure);
        self.check_cast(reference, cast, failure);
    }

    /// Branches if the outcome of the cast is `on_success`.
    pub fn branch_on_cast(&mut self, depth: u32, cast: Cast, on_success: bool) {
        let (block, reference) = (self.blocks.at_depth(depth), self.peek_gp());
        let over = self.over_edge(block);
        if on_success {
            self.check_cast(reference, cast, over);
        } else {
            let failure = Destination { label: self.masm.new_label(), distance: OVER_TEST };
            self.check_cast(reference, cast, failure);
            self.masm.jump(over);
            self.masm.bind(failure.label);
        }
        self.jump_to_block(block);
        self.masm.bind(over.label);
        self.begin_run();
    }

    /// Falls through if the cast succeeds.
    fn check_cast(&mut self, reference: Gpr, cast: Cast, failure: Destination) {
        use AbstractHeapType::*;
        let (temp, scratch) = (self.temp_gp(), M::scratch());
        let success = Destination { label: self.masm.new_label(), distance: OVER_TEST };
        let rhs = Operand::Immediate(I31_TAG as i32);
        let is_i31 = Condition::Mask { is_zero: false, width: M::POINTER, lhs: reference, rhs };
        let header = Address::new(reference, offset_of!(ObjectHeader, type_id) as i32);
        self.masm.branch(
            Condition::is_zero(M::POINTER, reference),
            if cast.is_nullable { success } else { failure },
        );
        match cast.heap_type {
            HeapType::Abstract { ty: Any | Extern | Func | Exn | Cont, .. } => {}
            HeapType::Abstract { ty: None | NoExtern | NoFunc | NoExn | NoCont, .. } => {
                self.masm.jump(failure)
            }
            HeapType::Abstract { ty: I31, .. } => self.masm.branch(is_i31.negated(), failure),
            HeapType::Abstract { ty: ty @ (Eq | Struct | Array), .. } => {
                self.masm.branch(is_i31, if ty == Eq { success } else { failure });
                let (compare, category) = match ty {
                    Eq => (IntCompare::GtU, TypeCategory::Array),
                    Struct => (IntCompare::Ne, TypeCategory::Struct),
                    _ => (IntCompare::Ne, TypeCategory::Array),
                };
                let row = self.type_row(header, temp, &scratch);
                let lhs = Operand::Memory(row.plus(offset_of!(TypeRow, category) as i32));
                let rhs = Operand::Immediate(category as i32);
                self.masm.branch(Condition::Int { compare, width: W32, lhs, rhs }, failure);
            }
            HeapType::Concrete(index) | HeapType::Exact(index) => {
                let index = index.as_module_index().expect("a body names types by their index");
                let info = &self.module.types[index as usize];
                let mut type_id = Address::new(reference, offset_of!(FuncRef, type_id) as i32);
                if !matches!(info.shape, TypeShape::Function(_)) {
                    self.masm.branch(is_i31, failure);
                    type_id = header;
                }
                if !info.is_final {
                    let is_same = self.is_exactly(type_id, index, temp);
                    self.masm.branch(is_same, success);
                    let ancestor =
                        offset_of!(TypeRow, ancestors) + info.depth as usize * size_of::<TypeId>();
                    type_id = self.type_row(type_id, temp, &scratch).plus(ancestor as i32);
                }
                let is_same = self.is_exactly(type_id, index, temp);
                self.masm.branch(is_same.negated(), failure);
            }
        }
        self.masm.bind(success.label);
    }

    /// Loads the id of the module's type `index`.
    pub fn load_type_id(&mut self, dst: Gpr, index: u32) {
        let type_id = self.in_context(self.module.layout.type_id(index));
        self.masm.load(dst.into(), type_id, ValueKind::I32);
    }

    /// Whether the type id at an address is that of the module's type `index`.
    pub fn is_exactly(&mut self, type_id: Address, index: u32, temp: Gpr) -> Condition {
        self.load_type_id(temp, index);
        Condition::int(IntCompare::Eq, W32, temp, Operand::Memory(type_id))
    }

    /// The row of the type whose id is at an address.
    fn type_row(&mut self, type_id: Address, temp: Gpr, scratch: &Scratch) -> Address {
        self.masm.load(temp.into(), type_id, ValueKind::I32);
        let store = self.store_context(scratch);
        let rows =
            scratch.follow(self.masm, store.plus(offset_of!(StoreContext, type_rows) as i32));
        scratch.follow(self.masm, rows.indexed(temp, W32, M::POINTER.size()))
    }
}
