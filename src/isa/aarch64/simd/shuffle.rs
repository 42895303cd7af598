//! `i8x16.shuffle`. Most shuffles that compilers emit are one instruction, and `tbl` does the rest.

use super::*;

/// An instruction, and the lane of its two sources that it puts at a place, given the lane count.
type Permutation = (Vvv, fn(u8, u8) -> u8);

const PERMUTATIONS: [Permutation; 6] = [
    (ZIP1, |place, count| place / 2 + place % 2 * count),
    (ZIP2, |place, count| place / 2 + place % 2 * count + count / 2),
    (UZP1, |place, _| 2 * place),
    (UZP2, |place, _| 2 * place + 1),
    (TRN1, |place, count| (place & !1) + place % 2 * count),
    (TRN2, |place, count| (place | 1) + place % 2 * count),
];

impl Assembler<'_> {
    pub(super) fn shuffle(&mut self, bytes: [u8; 16], dst: Fpr, a: Fpr, b: Fpr) {
        let (size, lanes) = widest_shuffle(bytes);
        let lanes = &lanes[..16 >> size as u32];
        if self.shuffle_by_pattern(size, lanes, dst, a, b) {
            return;
        }
        let indices = u128::from_le_bytes(bytes);
        if a == b || a.0 + 1 == b.0 {
            self.load_vector_constant(T, indices);
            return self.emit(if a == b { TBL } else { TBL_TWO }, (dst, a, T));
        }
        self.move_vector(T, a);
        self.move_vector(U, b);
        self.load_vector_constant(dst, indices);
        self.emit(TBL_TWO, (dst, T, dst));
    }

    /// Returns false, having emitted nothing, if the shuffle needs a table.
    fn shuffle_by_pattern(&mut self, size: Size, lanes: &[u8], dst: Fpr, a: Fpr, b: Fpr) -> bool {
        let count = lanes.len() as u8;
        // With one vector, a lane of the second is the same as that of the first.
        let all_lanes = if a == b { count - 1 } else { 2 * count - 1 };
        let differences = |pattern: &dyn Fn(u8) -> u8| {
            (0..count).filter(|&i| lanes[usize::from(i)] != pattern(i) & all_lanes).take(2).count()
        };
        let is = |pattern: &dyn Fn(u8) -> u8| differences(pattern) == 0;
        let first = lanes[0];
        if is(&|place| place) {
            self.move_vector(dst, a);
        } else if is(&|_| first) {
            self.emit(DUP_LANE, (size, dst, a, first));
        } else if is(&|place| first + place) {
            self.emit(EXT, (dst, a, b, first << size as u32));
        } else if let Some(reverse) = reversal(size, first).filter(|_| is(&|place| place ^ first)) {
            self.emit(reverse, (size, dst, a));
        } else if let Some((permute, _)) = PERMUTATIONS.iter().find(|p| is(&|i| p.1(i, count))) {
            self.emit(*permute, (size, dst, a, b));
        } else if let Some(kept) = [0, count].into_iter().find(|k| differences(&|i| k + i) == 1) {
            let changed = (0..).zip(lanes).find(|&(place, &lane)| lane != kept + place);
            let (place, &lane) = changed.expect("one lane differs");
            let vector_of = |lane| if lane < count { a } else { b };
            self.copy_lane(size, dst, (vector_of(kept), place), (vector_of(lane), lane % count));
        } else {
            return false;
        }
        true
    }
}

/// The instruction that reverses the lanes in each group that ends with this one.
fn reversal(size: Size, last: u8) -> Option<Vv> {
    match u32::from(last + 1) * size.bytes() {
        2 => Some(REV16),
        4 => Some(REV32),
        8 => Some(REV64),
        _ => None,
    }
}
