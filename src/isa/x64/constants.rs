//! The pool of float and vector constants that follows a function's code.

use super::encoding::Rm;
use super::{Assembler, Buffers};

const INT3: u64 = u64::from_le_bytes([0xcc; 8]);

impl Assembler<'_> {
    /// Sixteen bytes, aligned as SSE needs them.
    pub(super) fn constant(&mut self, bits: u128) -> Rm {
        let Buffers { pool, labels, .. } = &mut self.buffers;
        Rm::Label(pool.label(bits, size_of::<u128>(), || labels.add()))
    }

    pub(super) fn write_pool(&mut self) {
        if self.buffers.pool.is_empty() {
            return;
        }
        self.align_data(size_of::<u128>());
        let Buffers { pool, labels, data, .. } = &mut self.buffers;
        data.extend(pool.write(&mut self.code, 1, |label, offset| labels.place(label, offset)));
    }

    pub(super) fn align_data(&mut self, alignment: usize) {
        let padding = self.code.offset().next_multiple_of(alignment) - self.code.offset();
        self.code.emit(INT3, padding.min(8));
        self.code.emit(INT3, padding.saturating_sub(8));
    }
}
