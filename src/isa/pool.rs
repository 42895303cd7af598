//! The constants that follow a function's code.

use std::ops::Range;

use crate::compiler::{CodeBuffer, Label};

/// A constant is shared with an equal one among this many before it. The bound keeps time linear.
const SEARCHED_ENTRIES: usize = 32;

#[derive(Clone, Copy)]
struct Constant {
    bits: u128,
    /// 8 or 16.
    bytes: usize,
    label: Label,
}

#[derive(Default)]
pub struct Pool(Vec<Constant>);

impl Pool {
    /// The label of an equal constant, or else `new_label`'s for this one.
    pub fn label(&mut self, bits: u128, bytes: usize, new_label: impl FnOnce() -> Label) -> Label {
        let mut latest = self.0.iter().rev().take(SEARCHED_ENTRIES);
        if let Some(equal) = latest.find(|entry| (entry.bits, entry.bytes) == (bits, bytes)) {
            return equal.label;
        }
        self.0.push_mut(Constant { bits, bytes, label: new_label() }).label
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Emits the constants, after zeros up to a multiple of `alignment`, and tells `bind` where each
    /// starts. Returns what it has written, if anything.
    pub fn write(
        &self,
        code: &mut CodeBuffer<'_>,
        alignment: usize,
        mut bind: impl FnMut(Label, u32),
    ) -> Option<Range<u32>> {
        let start = (!self.is_empty()).then(|| code.offset())?;
        code.emit(0, start.next_multiple_of(alignment) - start);
        for &Constant { bits, bytes, label } in &self.0 {
            bind(label, code.offset() as u32);
            code.emit(bits as u64, 8);
            code.emit((bits >> 64) as u64, bytes - 8);
        }
        Some(start as u32..code.offset() as u32)
    }
}
