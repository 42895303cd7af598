//! `i8x16.shuffle` and `i8x16.swizzle`. Most shuffles that compilers emit are one instruction.
//!
//! Any shuffle of one vector is. So a shuffle of two takes two if one instruction can bring together
//! all the bytes that it reads, and three otherwise.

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
    (lane >= 4 && changed.next().is_none()).then_some((lane % 4) << 6 | place << 4)
}

/// An instruction that shuffles two vectors.
#[derive(Clone, Copy)]
enum Merge {
    Interleave(Opcode),
    /// The words that come from the second vector.
    Blend(u8),
    /// Sixteen bytes from this one on, where the *second* vector is the lower.
    Align(u8),
    Select(u8),
    Insert(u8),
}

fn swapped(lanes: [u8; 16]) -> [u8; 16] {
    lanes.map(|lane| lane ^ 16)
}

/// The instruction that does the whole shuffle, with the vectors in this order.
fn single_merge(lanes: [u8; 16]) -> Option<Merge> {
    if let Some(&(_, unpack)) = INTERLEAVINGS.iter().find(|(pattern, _)| *pattern == lanes) {
        return Some(Merge::Interleave(unpack));
    }
    let words: Option<[u8; 8]> = widen(lanes);
    if let Some(mask) = words.and_then(blend_mask) {
        return Some(Merge::Blend(mask));
    }
    if lanes[0] > 16 && lanes == array::from_fn(|i| (lanes[0] + i as u8) % 32) {
        return Some(Merge::Align(lanes[0] - 16));
    }
    match widen(words?)? {
        dwords @ [0..4, 0..4, 4..8, 4..8] => Some(Merge::Select(selector(&dwords))),
        dwords => insertion(dwords).map(Merge::Insert),
    }
}

pub fn takes_memory(lanes: [u8; 16]) -> bool {
    // From memory, `insertps` reads one lane.
    single_merge(lanes).is_some_and(|merge| !matches!(merge, Merge::Insert(_)))
}

/// An instruction that brings together all the bytes that are read, with the vectors in this order,
/// and the shuffle of its result that is left to do.
fn gathering_merge(lanes: [u8; 16]) -> Option<(Merge, [u8; 16])> {
    // For each vector, a bit for each of its lanes of this many bytes that is read.
    let read = |bytes: u8| {
        let all = lanes.iter().fold(0u32, |all, lane| all | 1 << (lane / bytes));
        [all & ((1 << (16 / bytes)) - 1), all >> (16 / bytes)]
    };
    let (lowest, highest) = (|set: u32| set.trailing_zeros() as u8, |set: u32| set.ilog2() as u8);
    let ([bytes_a, bytes_b], [words_a, words_b], [a, b]) = (read(1), read(2), read(4));
    if words_a & words_b == 0 {
        Some((Merge::Blend(words_b as u8), lanes.map(|lane| lane % 16)))
    } else if a.count_ones() <= 2 && b.count_ones() <= 2 {
        let dwords = [lowest(a), highest(a), 4 + lowest(b), 4 + highest(b)];
        let place =
            |lane: u8| lane / 16 * 2 + u8::from(lane / 4 != dwords[usize::from(lane / 16 * 2)]);
        Some((Merge::Select(selector(&dwords)), lanes.map(|lane| 4 * place(lane) + lane % 4)))
    } else if a != 0b1111 && b.count_ones() == 1 {
        let place = lowest(!a);
        let moved = lanes.map(|lane| if lane < 16 { lane } else { 4 * place + lane % 4 });
        Some((Merge::Insert(lowest(b) << 6 | place << 4), moved))
    } else if highest(bytes_a) < lowest(bytes_b) {
        let first = lowest(bytes_b);
        Some((Merge::Align(first), lanes.map(|lane| (lane ^ 16) - first)))
    } else {
        None
    }
}

impl Assembler<'_> {
    fn merge(&mut self, merge: Merge, dst: Fpr, a: Fpr, b: impl Into<Rm>) {
        match merge {
            Merge::Interleave(unpack) => self.vector(unpack, dst, a, b),
            // More ports can blend whole dwords.
            Merge::Blend(words) if self.is_v3() && words & 0x55 == words >> 1 & 0x55 => {
                let dwords = (0..4).map(|dword| (words >> (2 * dword) & 1) << dword).sum();
                self.vector_with(VPBLENDD, dst, a, b, dwords);
            }
            Merge::Blend(words) => self.vector_with(PBLENDW, dst, a, b, words),
            Merge::Align(first) => self.vector_with(PALIGNR, dst, a, b, first),
            Merge::Select(selector) => self.vector_with(SHUFPS, dst, a, b, selector),
            Merge::Insert(immediate) => self.vector_with(INSERTPS, dst, a, b, immediate),
        }
    }

    /// A shuffle of one vector. `pshufb` can do any, but has to load its indices.
    pub(super) fn permute(&mut self, lanes: [u8; 16], dst: Fpr, src: Fpr) {
        let words: Option<[u8; 8]> = widen(lanes);
        let doubles = |(pattern, _): &&([u8; 16], _)| pattern.map(|lane| lane % 16) == lanes;
        match (words, words.and_then(widen::<8, 4>)) {
            (_, Some([0, 1, 2, 3])) => self.move_float(dst, src),
            (_, Some(dwords)) => self.unary_with(PSHUFD, dst, src, selector(&dwords)),
            (Some([low @ .., 4, 5, 6, 7]), _) if low.iter().all(|&word| word < 4) => {
                self.unary_with(PSHUFLW, dst, src, selector(&low));
            }
            (Some([0, 1, 2, 3, high @ ..]), _) if high.iter().all(|&word| word >= 4) => {
                self.unary_with(PSHUFHW, dst, src, selector(&high));
            }
            (Some([0, 0, 0, 0, 0, 0, 0, 0]), _) => self.splat_first_lane(B2, dst, src),
            _ if lanes == [0; 16] => self.splat_first_lane(B1, dst, src),
            _ if lanes == array::from_fn(|i| (lanes[0] + i as u8) % 16) => {
                self.merge(Merge::Align(lanes[0]), dst, src, src);
            }
            _ if let Some(&(_, unpack)) = INTERLEAVINGS.iter().find(doubles) => {
                self.vector(unpack, dst, src, src);
            }
            _ => self.gather_bytes(lanes, dst, src),
        }
    }

    /// A shuffle that reads two vectors.
    pub(super) fn shuffle(&mut self, lanes: [u8; 16], dst: Fpr, [a, b]: [Fpr; 2]) {
        let orders = [(lanes, a, b), (swapped(lanes), b, a)];
        for (lanes, a, b) in orders {
            if let Some(merge) = single_merge(lanes) {
                return self.merge(merge, dst, a, b);
            }
        }
        for (lanes, a, b) in orders {
            if let Some((merge, rest)) = gathering_merge(lanes) {
                self.merge(merge, dst, a, b);
                return self.permute(rest, dst, dst);
            }
        }
        self.gather_bytes(swapped(lanes), T, b);
        self.gather_bytes(lanes, dst, a);
        self.vector(POR, dst, dst, T);
    }

    pub(super) fn shuffle_with_memory(&mut self, lanes: [u8; 16], dst: Fpr, a: Fpr, b: Address) {
        self.merge(single_merge(lanes).expect("the operand was taken"), dst, a, b);
    }

    /// With zeros, which are the usual constant, it is always one instruction.
    pub(super) fn shuffle_with_constant(&mut self, lanes: [u8; 16], dst: Fpr, a: Fpr, b: u128) {
        if let Some(merge) = single_merge(lanes).filter(|merge| !matches!(merge, Merge::Insert(_)))
        {
            let b = self.constant(b);
            return self.merge(merge, dst, a, b);
        }
        self.gather_bytes(lanes, dst, a);
        let bytes = lanes.map(|lane| if lane < 16 { 0 } else { (b >> (8 * (lane - 16))) as u8 });
        if bytes != [0; 16] {
            let bytes = self.constant(u128::from_le_bytes(bytes));
            self.vector(POR, dst, dst, bytes);
        }
    }

    /// A swizzle by constant indices is a shuffle with zeros.
    pub(super) fn swizzle_by_constant(&mut self, lanes: [u8; 16], dst: Fpr, src: Fpr) {
        if lanes.iter().all(|&lane| lane < 16) {
            self.permute(lanes, dst, src);
        } else {
            self.gather_bytes(lanes, dst, src);
        }
    }

    /// An index from 16 up gives zero.
    fn gather_bytes(&mut self, lanes: [u8; 16], dst: Fpr, src: Fpr) {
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
