//! Checks the immediates against their definitions and, where `UPDRAFT_LLVM_MC` names LLVM's
//! `llvm-mc`, every instruction against that.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::compiler::simd::{Half, splat_bits};
use crate::compiler::{Index, Shift, Sign, Size, Width};
use crate::isa::llvm_mc;

use Size::{B1, B2, B4, B8};
use Width::{W32, W64};

const WIDTHS: [Width; 2] = [W32, W64];
const SIZES: [Size; 4] = [B1, B2, B4, B8];
const HALVES: [(Half, &str); 2] = [(Half::Low, ""), (Half::High, "2")];
/// Between them, they set each bit of each register field alone.
const REGISTERS: [[u8; 4]; 6] =
    [[1, 2, 4, 8], [2, 4, 8, 16], [4, 8, 16, 1], [8, 16, 1, 2], [16, 1, 2, 4], [30, 29, 28, 0]];
const CONDITIONS: [(Cond, &str); 12] = [
    (Cond::EQ, "eq"),
    (Cond::NE, "ne"),
    (Cond::HS, "hs"),
    (Cond::LO, "lo"),
    (Cond::MI, "mi"),
    (Cond::VS, "vs"),
    (Cond::HI, "hi"),
    (Cond::LS, "ls"),
    (Cond::GE, "ge"),
    (Cond::LT, "lt"),
    (Cond::GT, "gt"),
    (Cond::LE, "le"),
];

fn int(width: Width, Gpr(number): Gpr) -> String {
    format!("{}{number}", if width == W32 { 'w' } else { 'x' })
}

fn scalar(log2_bytes: u32, Fpr(number): Fpr) -> String {
    format!("{}{number}", ['b', 'h', 's', 'd', 'q'][log2_bytes as usize])
}

fn float(width: Width, register: Fpr) -> String {
    scalar(width.size() as u32, register)
}

fn vector(size: Size, Fpr(number): Fpr) -> String {
    format!("v{number}.{}", ["16b", "8h", "4s", "2d"][size as usize])
}

fn half_vector(half: Half, size: Size, register: Fpr) -> String {
    let low = format!("v{}.{}", register.0, ["8b", "4h", "2s", "1d"][size as usize]);
    if half == Half::Low { low } else { vector(size, register) }
}

fn element(size: Size, Fpr(number): Fpr, lane: u8) -> String {
    format!("v{number}.{}[{lane}]", ['b', 'h', 's', 'd'][size as usize])
}

fn holding(size: Size) -> Width {
    if size == B8 { W64 } else { W32 }
}

fn doubled(size: Size) -> Size {
    Size::from_log2((size as u32 + 1).min(3))
}

/// Each bit of a signed field alone, and both ends.
fn signed_samples(bits: u32, unit: i32) -> impl Iterator<Item = i32> {
    let limit = 1 << (bits - 1);
    (0..bits - 1).map(|bit| 1 << bit).chain([0, -1, -limit, limit - 1]).map(move |n| n * unit)
}

/// Every value that a logical immediate can have.
fn bit_masks(width: Width) -> BTreeSet<u64> {
    let mut all = BTreeSet::new();
    for element in (1..=width.bits().ilog2()).map(|log2| 1 << log2) {
        for (ones, rotation) in (1..element).flat_map(|ones| (0..element).map(move |r| (ones, r))) {
            let is_set = |bit: &u32| (bit + rotation) % element < ones;
            all.insert((0..width.bits()).filter(is_set).map(|bit| 1 << bit).sum());
        }
    }
    all
}

/// Every value that a float immediate can have.
fn small_floats() -> impl Iterator<Item = f64> {
    let magnitudes =
        (16..32).flat_map(|n| (-3..=4).map(move |e| f64::from(n) / 16.0 * 2f64.powi(e)));
    magnitudes.flat_map(|magnitude| [magnitude, -magnitude])
}

fn bits_of(value: f64, width: Width) -> u64 {
    if width == W32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

#[test]
fn a_logical_immediate_is_found_exactly_when_there_is_one() {
    for (width, count) in [(W32, 1302), (W64, 5334)] {
        let all = bit_masks(width);
        assert_eq!(all.len(), count);
        let near = all.iter().flat_map(|mask| (0..width.bits()).map(move |bit| mask ^ 1 << bit));
        for value in near.chain(all.iter().copied()) {
            assert_eq!(BitMask::new(value, width).is_some(), all.contains(&value), "{value:#x}");
        }
    }
}

#[test]
fn a_float_immediate_is_found_exactly_when_there_is_one() {
    for width in WIDTHS {
        let all: BTreeSet<_> = small_floats().map(|value| bits_of(value, width)).collect();
        let near = all.iter().flat_map(|bits| (0..width.bits()).map(move |bit| bits ^ 1 << bit));
        for bits in near.chain(all.iter().copied()) {
            assert_eq!(SmallFloat::new(bits, width).is_some(), all.contains(&bits), "{bits:#x}");
        }
    }
}

/// Lines of assembly language, each with the name of its instruction and our encoding.
#[derive(Default)]
struct Lines(Vec<(String, String, u32)>);

impl Lines {
    /// Adds each instruction of a format. `text` gets its name, and gives all after the mnemonic.
    fn each<I: Instruction<Operands: Copy>>(
        &mut self,
        all: &[(&str, I)],
        operands: I::Operands,
        text: impl Fn(&str) -> String,
    ) {
        for &(name, instruction) in all {
            let mnemonic = name.split('_').next().unwrap().to_lowercase();
            self.0.push((name.to_owned(), mnemonic + &text(name), instruction.encode(operands)));
        }
    }

    fn list<I: Instruction<Operands: Copy>>(
        &mut self,
        all: &[(&str, I)],
        operands: I::Operands,
        text: &[&str],
    ) {
        self.each(all, operands, |_| format!(" {}", text.join(", ")));
    }

    fn integers(&mut self, width: Width, registers: [u8; 4]) {
        let [d, n, m, a] = registers.map(Gpr);
        let [rd, rn, rm, ra] = &[d, n, m, a].map(|register| int(width, register));
        self.list(Rrr::ALL, (width, d, n, m), &[rd, rn, rm]);
        self.list(MultiplyHigh::ALL, (d, n, m), &[&int(W64, d), &int(W64, n), &int(W64, m)]);
        self.list(MultiplyAdd::ALL, (width, d, n, m, a), &[rd, rn, rm, ra]);
        self.list(Rr::ALL, (width, d, n), &[rd, rn]);
        for value in (0..24).map(|bit| 1 << bit).chain([0, 0xfff, 0xff_f000]) {
            self.list(
                AddImmediate::ALL,
                (width, d, n, Addend::of(value)),
                &[rd, rn, &format!("#{value}")],
            );
        }
        for (shift, bits) in (0..width.bits()).step_by(16).zip([1, 0x8000, 0x5a5a, 0xffff]) {
            self.list(
                MoveWide::ALL,
                (width, d, bits, shift),
                &[rd, &format!("#{bits}, lsl #{shift}")],
            );
        }
        for count in [0, 1, 2, 4, 8, 16, width.bits() - 1] {
            let (number, other) = (&format!("#{count}"), width.bits() - 1 - count);
            self.list(
                Bitfield::ALL,
                (width, d, n, count, other),
                &[rd, rn, number, &format!("#{other}")],
            );
            self.list(Extract::ALL, (width, d, n, m, count), &[rd, rn, rm, number]);
            let shifts =
                [Shift::Left, Shift::RightUnsigned, Shift::RightSigned, Shift::RotateRight];
            for (shift, name) in shifts.into_iter().zip(["lsl", "lsr", "asr", "ror"]) {
                let all = [("AND", AND), ("ORR", ORR), ("EOR", EOR), ("ADD", ADD), ("SUB", SUB)];
                let all = all.map(|(name, plain)| (name, plain.shifted(shift, count)));
                let able = if shift == Shift::RotateRight { &all[..3] } else { &all };
                self.list(able, (width, d, n, m), &[rd, rn, rm, &format!("{name} {number}")]);
            }
        }
        for (size, scale) in SIZES.into_iter().zip([B8, B4, B2, B1]) {
            for (sign, letter) in [(Sign::Signed, 's'), (Sign::Unsigned, 'u')] {
                let all = [("ADD", ADD), ("SUB", SUB), ("SUBS", SUBS)];
                let all = all.map(|(name, plain)| (name, plain.extended(size, sign, scale)));
                let source = int(if width == W64 { holding(size) } else { W32 }, m);
                let extension =
                    format!("{letter}xt{} #{}", ['b', 'h', 'w', 'x'][size as usize], scale as u32);
                self.list(&all, (width, d, n, m), &[rd, rn, &source, &extension]);
            }
        }
        for (cond, name) in CONDITIONS {
            self.list(Select::ALL, (width, d, n, m, cond), &[rd, rn, rm, name]);
            self.list(
                CompareIf::ALL,
                (width, n, m.0.into(), cond),
                &[rn, &format!("#{}, #0", m.0), name],
            );
        }
    }

    fn branches(&mut self, width: Width, t: Gpr) {
        let rt = &int(width, t);
        for distance in signed_samples(26, 4) {
            self.list(Jump::ALL, distance, &[&format!("#{distance}")]);
        }
        for (distance, (cond, name)) in signed_samples(19, 4).zip(CONDITIONS.into_iter().cycle()) {
            let number = &format!("#{distance}");
            self.each(JumpIf::ALL, (cond, distance), |_| format!(".{name} {number}"));
            self.list(ZeroTest::ALL, (width, t, distance), &[rt, number]);
            self.each(Literal::ALL, (Fpr(t.0), distance), |name| {
                format!(" {}{}, {number}", name[4..].to_lowercase(), t.0)
            });
        }
        for (distance, bit) in
            signed_samples(14, 4).zip([0, 1, 2, 4, 8, 16, 32, 63].into_iter().cycle())
        {
            self.list(
                BitTest::ALL,
                (t, bit, distance),
                &[&int(W64, t), &format!("#{bit}, #{distance}")],
            );
        }
        for distance in signed_samples(21, 1) {
            self.each(Relative::ALL, (t, distance), |name| {
                format!(
                    " x{}, #{}",
                    t.0,
                    i64::from(distance) << if name == "ADRP" { 12 } else { 0 }
                )
            });
        }
        self.list(JumpThrough::ALL, t, &[&int(W64, t)]);
        self.each(Plain::ALL, (), |name| if name == "NOP" { "" } else { " ish" }.to_owned());
        self.each(Link::ALL, (), |name| {
            format!(" x29, x30, {}", if name == "STP_LINK" { "[sp, #-16]!" } else { "[sp], #16" })
        });
    }

    fn floats(&mut self, width: Width, registers: [u8; 4]) {
        let [d, n, m, _] = registers.map(Fpr);
        let [fd, fn_, fm] = &[d, n, m].map(|register| float(width, register));
        self.list(Fff::ALL, (width, d, n, m), &[fd, fn_, fm]);
        self.list(Ff::ALL, (width, d, n), &[fd, fn_]);
        self.list(FloatToFloat::ALL, (width, d, n), &[fd, &float(WIDTHS[1 - width as usize], n)]);
        self.list(FloatComparison::ALL, (width, n, m), &[fn_, fm]);
        for (cond, name) in CONDITIONS {
            self.list(FloatSelect::ALL, (width, d, n, m, cond), &[fd, fn_, fm, name]);
        }
        for other in WIDTHS {
            // The last of each moves bits, between equal widths.
            let count = if other == width { 3 } else { 2 };
            let (rd, rn) = (Gpr(d.0), Gpr(n.0));
            self.list(&FromFloat::ALL[..count], (other, rd, width, n), &[&int(other, rd), fn_]);
            self.list(&FromInt::ALL[..count], (width, d, other, rn), &[fd, &int(other, rn)]);
        }
        let [vd, vn, vm] = &[d, n, m].map(|register| vector(width.size(), register));
        self.list(FloatVvv::ALL, (width, d, n, m), &[vd, vn, vm]);
        self.list(FloatVv::ALL, (width, d, n), &[vd, vn]);
        self.each(FloatResize::ALL, (d, n), |name| {
            let (to, from) = if name == "FCVTL" { ("2d", "2s") } else { ("2s", "2d") };
            format!(" v{}.{to}, v{}.{from}", d.0, n.0)
        });
    }

    /// `suffix` follows `ldr` or `str`, and `name` writes a register.
    fn access(
        &mut self,
        access: Access,
        suffix: &str,
        name: impl Fn(u8) -> String,
        registers: [u8; 4],
    ) {
        let [t, base, index, second] = registers.map(Gpr);
        let (rt, log2) = (name(t.0), access.log2_bytes());
        let direction = if access.is_load() { "LD" } else { "ST" };
        let mut add = |form: &str, offset, text: String| {
            let mnemonic = format!("{direction}{form}{suffix}");
            self.list(
                &[(&mnemonic, access)],
                (t.into(), base, offset),
                &[&rt, &format!("[x{}, {text}]", base.0)],
            );
        };
        for bytes in signed_samples(9, 1).chain(signed_samples(13, 1 << log2)) {
            match access.offset(bytes) {
                Some(offset @ Offset::Scaled(_)) => add("R", offset, format!("#{bytes}")),
                Some(offset) => add("UR", offset, format!("#{bytes}")),
                None => assert!(bytes < -256),
            }
        }
        for (width, extension) in [(W32, "uxtw"), (W64, "lsl")] {
            let offset = |scale| Offset::Index(Index { register: index, width, scale });
            let plain = if width == W32 { format!("w{}, uxtw", index.0) } else { int(W64, index) };
            add("R", offset(B1), plain);
            if (1..4).contains(&log2) {
                add(
                    "R",
                    offset(Size::from_log2(log2)),
                    format!("{}, {extension} #{log2}", int(width, index)),
                );
            }
        }
        for bytes in signed_samples(7, 1 << log2).filter(|_| log2 >= 2 && suffix.is_empty()) {
            let pair = [(&format!("{direction}P")[..], access.pair(bytes).unwrap())];
            let address = format!("[x{}, #{bytes}]", base.0);
            self.list(&pair, (t.into(), second.into(), base), &[&rt, &name(second.0), &address]);
        }
    }

    fn memory(&mut self, size: Size, registers: [u8; 4]) {
        let (suffix, gp) = (["B", "H", "", ""][size as usize], |width| move |n| int(width, Gpr(n)));
        for access in [Access::load(size), Access::store(size)] {
            self.access(access, suffix, gp(holding(size)), registers);
            self.access(access.float(), "", |n| scalar(size as u32, Fpr(n)), registers);
        }
        for width in WIDTHS.into_iter().filter(|width| size < width.size()) {
            let load = Access::load_extended(size, Sign::Signed, width);
            self.access(load, ["SB", "SH", "SW"][size as usize], gp(width), registers);
        }
        for access in [Access::LOAD_VECTOR, Access::STORE_VECTOR] {
            self.access(access, "", |n| scalar(4, Fpr(n)), registers);
        }
        let ([s, t, base, _], suffix) = (registers.map(Gpr), suffix.to_lowercase());
        let rest = format!("{}, [x{}]", int(holding(size), t), base.0);
        self.each(Ordered::ALL, (size, t, base), |_| format!("{suffix} {rest}"));
        self.each(Atomic::ALL, (size, s, t, base), |name| {
            format!(
                "{suffix} {}, {rest}",
                int(if name == "STLXR" { W32 } else { holding(size) }, s)
            )
        });
    }

    fn lanes(&mut self, size: Size, registers: [u8; 4]) {
        let [d, n, m, _] = registers.map(Fpr);
        let [vd, vn, vm] = &[d, n, m].map(|register| vector(size, register));
        let lacking: &[&str] = match size {
            B1 => &["SQRDMULH"],
            B2 => &["CNT", "NOT", "REV16"],
            B4 => &["CNT", "NOT", "REV16", "REV32"],
            B8 => &[
                "MUL_V", "URHADD", "SMIN", "UMIN", "SMAX", "UMAX", "SQRDMULH", "UMAXP", "CNT",
                "NOT", "REV16", "REV32", "REV64", "SADDLP", "UADDLP", "SADALP", "ADDV", "UMINV",
            ],
        };
        let first = self.0.len();
        self.list(Vvv::ALL, (size, d, n, m), &[vd, vn, vm]);
        self.each(Vv::ALL, (size, d, n), |name| match name {
            "CMEQ_ZERO" | "CMLT_ZERO" => format!(" {vd}, {vn}, #0"),
            "SADDLP" | "UADDLP" | "SADALP" => format!(" {}, {vn}", vector(doubled(size), d)),
            "ADDV" | "UMINV" => format!(" {}, {vn}", scalar(size as u32, d)),
            _ => format!(" {vd}, {vn}"),
        });
        self.0.extract_if(first.., |(name, ..)| lacking.contains(&name.as_str())).for_each(drop);
        for (half, two) in HALVES.into_iter().filter(|_| size < B8) {
            let (narrow, wide) = (|r| half_vector(half, size, r), |r| vector(doubled(size), r));
            self.each(Long::ALL, (half, size, d, n, m), |_| {
                format!("{two} {}, {}, {}", wide(d), narrow(n), narrow(m))
            });
            self.each(Narrowing::ALL, (half, size, d, n), |_| {
                format!("{two} {}, {}", narrow(d), wide(n))
            });
            self.each(Widening::ALL, (half, size, d, n), |_| {
                format!("{two} {}, {}", wide(d), narrow(n))
            });
        }
        for count in 1..8 << size as u32 {
            self.list(ShiftLeft::ALL, (size, d, n, count), &[vd, vn, &format!("#{count}")]);
            self.list(ShiftRight::ALL, (size, d, n, count), &[vd, vn, &format!("#{count}")]);
        }
        let (rd, rn, last) = (Gpr(d.0), Gpr(n.0), 15 >> size as u32);
        self.list(SplatInt::ALL, (size, d, rn), &[vd, &int(holding(size), rn)]);
        for lane in 0..=last {
            let (to, from) = (&element(size, d, last - lane), &element(size, n, lane));
            self.list(&FromLane::ALL[..1], (size, d, n, lane), &[vd, from]);
            self.list(&FromLane::ALL[1..], (size, d, n, lane), &[&scalar(size as u32, d), from]);
            self.list(InsertInt::ALL, (size, d, last - lane, rn), &[to, &int(holding(size), rn)]);
            self.list(InsertLane::ALL, (size, d, last - lane, n, lane), &[to, from]);
            let able = &LaneToInt::ALL[..if size < B4 { 2 } else { 1 }];
            self.list(able, (size, rd, n, lane), &[&int(holding(size), rd), from]);
        }
    }

    fn bytes(&mut self, registers: [u8; 4]) {
        let [d, n, m, _] = registers.map(Fpr);
        let [vd, vn, vm] = &[d, n, m].map(|register| vector(B1, register));
        self.each(Bytes::ALL, (d, n, m), |name| match name {
            "TBL" => format!(" {vd}, {{{vn}}}, {vm}"),
            "TBL_TWO" => format!(" {vd}, {{{vn}, {}}}, {vm}", vector(B1, Fpr(n.0 + 1))),
            "SDOT" => format!(" {}, {vn}, {vm}", vector(B4, d)),
            _ => format!(" {vd}, {vn}, {vm}"),
        });
        for first in 0..16 {
            self.list(ExtractBytes::ALL, (d, n, m, first), &[vd, vn, vm, &format!("#{first}")]);
        }
    }

    fn immediates(&mut self) {
        let (d, n) = (Gpr(1), Gpr(2));
        for width in WIDTHS {
            for value in bit_masks(width) {
                let operands = (width, d, n, BitMask::new(value, width).unwrap());
                self.list(
                    LogicalImmediate::ALL,
                    operands,
                    &[&int(width, d), &int(width, n), &format!("#{value:#x}")],
                );
            }
            for value in small_floats() {
                let operands =
                    (width, Fpr(1), SmallFloat::new(bits_of(value, width), width).unwrap());
                self.list(
                    FloatImmediate::ALL,
                    operands,
                    &[&float(width, Fpr(1)), &format!("#{value:?}")],
                );
            }
        }
        let mut pattern = |name, size, lane: u64, text: String| {
            let pattern = VectorPattern::new(splat_bits(size, lane)).unwrap();
            self.list(
                &[(name, MoveImmediate::ALL[0].1)],
                (Fpr(1), pattern),
                &[&vector(size, Fpr(1)), &text],
            );
        };
        for byte in 1..0xffu64 {
            let mask = (0..8).map(|bit| ((byte >> bit & 1) * 0xff) << (8 * bit)).sum();
            pattern("MOVI", B8, mask, format!("#{mask:#x}"));
            pattern("MOVI", B1, byte, format!("#{byte}"));
            for (size, shift) in [(B2, 0), (B2, 8), (B4, 0), (B4, 8), (B4, 16), (B4, 24)] {
                pattern("MOVI", size, byte << shift, format!("#{byte}, lsl #{shift}"));
                pattern("MVNI", size, !(byte << shift), format!("#{byte}, lsl #{shift}"));
            }
        }
    }
}

#[test]
#[ignore = "needs llvm-mc 19; scripts/test-foreign runs it"]
fn llvm_agrees_with_every_encoding() {
    let mut lines = Lines::default();
    for registers in REGISTERS {
        for width in WIDTHS {
            lines.integers(width, registers);
            lines.branches(width, Gpr(registers[0]));
            lines.floats(width, registers);
        }
        for size in SIZES {
            lines.memory(size, registers);
            lines.lanes(size, registers);
        }
        lines.bytes(registers);
    }
    lines.immediates();

    let texts: Vec<_> = lines.0.iter().map(|(_, text, _)| text.clone()).collect();
    let theirs =
        llvm_mc::run(&["-triple=aarch64", "-mattr=+lse,+dotprod", "--show-encoding"], &texts);
    let mut differences = BTreeMap::new();
    for ((name, text, word), theirs) in lines.0.iter().zip(theirs) {
        let (ours, theirs) = (llvm_mc::byte_list(&word.to_le_bytes()), llvm_mc::encoding(&theirs));
        if ours != theirs {
            differences.insert(name, format!("`{text}` is {ours}, for LLVM {theirs}"));
        }
        #[cfg(feature = "shell")]
        if super::super::disassembler::disassemble(&word.to_le_bytes(), 0).text.starts_with('.') {
            differences.insert(name, format!("`{text}` cannot be listed"));
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
}
