//! Code that rarely runs, and so goes after the body.

use std::mem::offset_of;
use std::ops::Range;

use super::function::FunctionCompiler;
use super::operators::DeadEnds;
use super::parallel_move::Move;
use super::simd::SimdAssembler;
use super::*;
use crate::vm::{Builtin, Context};

/// What a path does between its label and the jump back.
pub enum Detour {
    /// The moves of a branch out of a loop.
    Moves(Range<usize>),
    /// The checks of a `call_indirect` whose quick ones failed.
    ResolveIndirect {
        table: u32,
        type_index: u32,
    },
    Refuel,
    /// Comes back if the guest was only asked to yield.
    CheckStack,
    /// Collects garbage, and puts the address of `bytes` free ones in `object`. `saves` store every
    /// register in use, and are undone afterwards.
    Allocate {
        bytes: u32,
        object: Gpr,
        saves: Range<usize>,
        stack_map: u32,
    },
}

struct Path {
    label: Label,
    detour: Detour,
    back: Label,
    position: u32,
}

#[derive(Default)]
pub struct Detours {
    paths: Vec<Path>,
    /// What the detours' ranges refer to.
    pub moves: Vec<Move>,
    pub dead_ends: DeadEnds,
}

impl Detours {
    pub fn reset(&mut self) {
        self.paths.clear();
        self.moves.clear();
        self.dead_ends.reset();
    }
}

impl<M: SimdAssembler> FunctionCompiler<'_, M> {
    /// Where to branch in order to take a detour that ends at `back`.
    pub fn detour(&mut self, detour: Detour, back: Label) -> Destination {
        let (label, position) = (self.masm.new_label(), self.values.traps.position);
        self.detours.paths.push(Path { label, detour, back, position });
        Destination { label, distance: self.values.traps.distance() }
    }

    pub fn emit_detours(&mut self) {
        for index in 0..self.values.traps.sites.len() {
            let site = self.values.traps.sites[index];
            self.list(CodeRole::OutOfLine, site.position);
            self.masm.bind(site.label);
            self.masm.trap(site.code);
        }
        let mut paths = std::mem::take(&mut self.detours.paths);
        for Path { label, detour, back, position } in paths.drain(..) {
            self.list(CodeRole::OutOfLine, position);
            self.masm.bind(label);
            self.emit_detour(detour);
            self.masm.jump(back.near());
        }
        self.detours.paths = paths;
    }

    fn emit_detour(&mut self, detour: Detour) {
        match detour {
            Detour::Moves(moves) => {
                self.detours.moves[moves].iter().for_each(|m| m.emit(self.masm))
            }
            Detour::ResolveIndirect { table, type_index } => {
                self.masm.resolve_indirect(table, type_index);
            }
            Detour::Refuel => self.emit_refuel(),
            Detour::CheckStack => {
                self.masm.call_stub(self.in_context(offset_of!(Context, stubs.check_stack)));
            }
            Detour::Allocate { bytes, object, saves, stack_map } => {
                let model = self.masm.registers();
                self.detours.moves[saves.clone()].iter().for_each(|save| save.emit(self.masm));
                self.masm.load_constant(model.params.gp[0].into(), bytes.into(), M::POINTER.int());
                self.masm.call_builtin(Builtin::Allocate);
                self.record_call_site(None, stack_map);
                self.masm.move_register(object.into(), model.results.gp[0].into());
                for &Move { to, from, kind } in &self.detours.moves[saves] {
                    Move { to: from, from: to, kind }.emit(self.masm);
                }
            }
        }
    }
}
