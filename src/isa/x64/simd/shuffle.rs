//! `i8x16.shuffle` and `i8x16.swizzle`. Most shuffles that compilers emit are one instruction.

use std::array;

use super::*;
use Size::{B1, B2, B4, B8};

/// `pshufb` writes zero for an index that has this bit.
const CLEAR: u8 = 0x80;

/// The same shuffle on lanes of twice the size, if it keeps neighbours together.
fn widen<const N: usize, const HALF: usize>(lanes: [u8; N]) -> Option<[u8; HALF]> {
    let together = |pair: &[u8]| pair[0].is_multiple_of(2) && pair[1] == pair[0] + 1;
    lanes.chunks(2).all(together).then(|| array::from_fn(|i| lanes[2 * i] / 2))
}

/// The immediate that picks one of four lanes, four times.
fn selector(lanes: &[u8]) -> u8 {
    lanes.iter().rev().fold(0, |bits, lane| bits << 2 | lane & 3)
}

/// The shuffle that alternates between the lanes in one half of two vectors.
const fn interleaving(half: Half, size: Size) -> ([u8; 16], Opcode) {
    let (mut lanes, mut index, bytes) = ([0; 16], 0, size.bytes() as u8);
    while index < 16 {
        let lane = index / bytes;
        lanes[index as usize] = lane % 2 * 16 + half as u8 * 8 + lane / 2 * bytes + index % bytes;
        index += 1;
    }
    (lanes, punpck(half, size))
}

const INTERLEAVINGS: [([u8; 16], Opcode); 8] = [
    interleaving(Half::Low, B1),
    interleaving(Half::Low, B2),
    interleaving(Half::Low, B4),
    interleaving(Half::Low, B8),
    interleaving(Half::High, B1),
    interleaving(Half::High, B2),
    interleaving(Half::High, B4),
    interleaving(Half::High, B8),
];

/// Which lanes come from the second vector, if every lane stays in its place.
fn blend_mask(words: [u8; 8]) -> Option<u8> {
    let stays = words.iter().zip(0..).all(|(word, place)| word % 8 == place);
    stays.then(|| words.iter().rev().fold(0, |mask, word| mask << 1 | (word / 8)))
}

/// The immediate of `insertps`, if all lanes but one are the first vector's own.
fn insertion(dwords: [u8; 4]) -> Option<u8> {
    let mut changed = dwords.into_iter().zip(0..).filter(|&(lane, place)| lane != place);
    let (lane, place) = changed.next()?;
    changed.next().is_none().then_some((lane % 4) << 6 | place << 4)
}

impl Assembler<'_> {
    /// A shuffle of one vector.
    pub(super) fn permute(&mut self, lanes: [u8; 16], dst: Fpr, src: Fpr) {
        let words: Option<[u8; 8]> = widen(lanes);
        match (words, words.and_then(widen::<8, 4>)) {
            (_, Some([0, 1, 2, 3])) => self.move_float(dst, src),
            (_, Some(dwords)) => self.unary_with(PSHUFD, dst, src, selector(&dwords)),
            (Some([low @ .., 4, 5, 6, 7]), _) if low.iter().all(|&word| word < 4) => {
                self.unary_with(PSHUFLW, dst, src, selector(&low));
            }
            (Some([0, 1, 2, 3, high @ ..]), _) if high.iter().all(|&word| word >= 4) => {
                self.unary_with(PSHUFHW, dst, src, selector(&high));
            }
            _ => self.gather_bytes(lanes, dst, src),
        }
    }

    /// A shuffle of two vectors, whose lane 0 is from the first.
    pub(super) fn shuffle(&mut self, lanes: [u8; 16], dst: Fpr, [a, b]: [Fpr; 2]) {
        let words: Option<[u8; 8]> = widen(lanes);
        let dwords: Option<[u8; 4]> = words.and_then(widen);
        if let Some(&(_, unpack)) = INTERLEAVINGS.iter().find(|(pattern, _)| *pattern == lanes) {
            self.vector(unpack, dst, a, b);
        } else if let Some(mask) = words.and_then(blend_mask) {
            self.vector_with(PBLENDW, dst, a, b, mask);
        } else if lanes.windows(2).all(|pair| pair[1] == pair[0] + 1) {
            self.vector_with(PALIGNR, dst, b, a, lanes[0]);
        } else if let Some(dwords @ [_, 0..4, 4..8, 4..8]) = dwords {
            self.vector_with(SHUFPS, dst, a, b, selector(&dwords));
        } else if let Some(immediate) = dwords.and_then(insertion) {
            self.vector_with(INSERTPS, dst, a, b, immediate);
        } else if let Some(immediate) =
            dwords.and_then(|dwords| insertion(dwords.map(|lane| lane ^ 4)))
        {
            self.vector_with(INSERTPS, dst, b, a, immediate);
        } else {
            self.gather_bytes(lanes.map(|lane| lane ^ 16), T, b);
            self.gather_bytes(lanes, dst, a);
            self.vector(POR, dst, dst, T);
        }
    }

    /// A swizzle by constant indices.
    pub(super) fn gather_bytes(&mut self, lanes: [u8; 16], dst: Fpr, src: Fpr) {
        let indices = lanes.map(|lane| if lane < 16 { lane } else { CLEAR });
        let indices = self.constant(u128::from_le_bytes(indices));
        self.vector(PSHUFB, dst, src, indices);
    }

    /// A saturating addition gives the indices from 16 up their top bit, and keeps the others' low four.
    pub(super) fn swizzle(&mut self, dst: Fpr, [table, indices]: [Fpr; 2]) {
        self.with_lanes(PADDS.of(Sign::Unsigned, B1), T, indices, (B1, u64::from(CLEAR - 16)));
        self.vector(PSHUFB, dst, table, T);
    }
}
