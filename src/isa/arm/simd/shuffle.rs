//! `i8x16.shuffle` and `swizzle`. A few patterns have instructions, and `vtbl` does the rest by halves.

use super::lanes::locate;
use super::*;

impl Assembler<'_> {
    pub(super) fn swizzle(&mut self, dst: Fpr, table: Fpr, indices: Fpr) {
        self.apart_from(table, dst, |masm, result| masm.look_up(VTBL, result, table, indices));
    }

    fn look_up(&mut self, op: Op<LookUp>, dst: Fpr, table: Fpr, indices: Fpr) {
        halves(dst)
            .into_iter()
            .zip(halves(indices))
            .for_each(|(to, indices)| self.emit(op, (to, table, indices)));
    }

    pub(super) fn shuffle(&mut self, bytes: [u8; 16], dst: Fpr, a: Fpr, b: Fpr) {
        let (size, lanes) = widest_shuffle(bytes);
        let (count, first) = (16 >> size as u8, lanes[0]);
        // With one vector, a lane of the second is the same as that of the first.
        let all_lanes = if a == b { count - 1 } else { 2 * count - 1 };
        let is = |pattern: &dyn Fn(u8) -> u8| {
            (0..count).all(|i| lanes[usize::from(i)] == pattern(i) & all_lanes)
        };
        let is_interleaving =
            first % (count / 2) == 0 && is(&|place| first + place / 2 + place % 2 * count);
        if size == Size::B8 {
            let both = [halves(a), halves(b)];
            for (to, lane) in halves(T).into_iter().zip(lanes) {
                self.move_register(to.into(), both.as_flattened()[usize::from(lane)].into());
            }
            self.move_vector(dst, T);
        } else if is(&|_| first) {
            self.emit(VDUP_LANE, (dst, locate((size, first), a)));
        } else if is(&|place| first + place) {
            self.emit(VEXT, (dst, a, b, u32::from(first) << size as u32));
        } else if is_interleaving || first < 2 && is(&|place| first + 2 * place) {
            // Either instruction writes both of its registers.
            self.move_vector(T, a);
            self.move_vector(U, b);
            self.emit(if is_interleaving { VZIP } else { VUZP }, (size, T, U));
            self.move_vector(dst, if first == 0 { T } else { U });
        } else if a == b {
            self.load_vector_constant(U, u128::from_le_bytes(bytes));
            self.swizzle(dst, a, U);
        } else {
            // An index that is out of range gives zero in the first, and changes nothing in the second.
            for (op, table, flip) in [(VTBL, a, 0), (VTBX, b, 16)] {
                self.load_vector_constant(U, u128::from_le_bytes(bytes.map(|byte| byte ^ flip)));
                self.look_up(op, T, table, U);
            }
            self.move_vector(dst, T);
        }
    }
}
