//! The pool of float and vector constants that follows a function's code.

use super::Assembler;
use super::encoding::Rm;
use crate::compiler::Label;

/// A constant is shared with an equal one among this many before it. The bound keeps time linear.
const SEARCHED_ENTRIES: usize = 32;

const INT3: u64 = u64::from_le_bytes([0xcc; 8]);

pub struct PoolEntry {
    bits: u128,
    label: Label,
}

impl Assembler<'_> {
    /// Sixteen bytes, aligned as SSE needs them.
    pub(super) fn constant(&mut self, bits: u128) -> Rm {
        let mut recent = self.buffers.pool.iter().rev().take(SEARCHED_ENTRIES);
        if let Some(entry) = recent.find(|entry| entry.bits == bits) {
            return Rm::Label(entry.label);
        }
        let label = self.new_label();
        self.buffers.pool.push(PoolEntry { bits, label });
        Rm::Label(label)
    }

    pub(super) fn write_pool(&mut self) {
        if self.buffers.pool.is_empty() {
            return;
        }
        self.align_data(size_of::<u128>());
        let start = self.offset();
        for index in 0..self.buffers.pool.len() {
            let PoolEntry { bits, label } = self.buffers.pool[index];
            self.bind(label);
            self.code.emit(bits as u64, 8);
            self.code.emit((bits >> 64) as u64, 8);
        }
        self.buffers.data.push(start..self.offset());
    }

    pub(super) fn align_data(&mut self, alignment: usize) {
        let padding = self.code.offset().next_multiple_of(alignment) - self.code.offset();
        self.code.emit(INT3, padding.min(8));
        self.code.emit(INT3, padding.saturating_sub(8));
    }
}
