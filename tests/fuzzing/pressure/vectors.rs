//! The parts of vector code that the grammar cannot write.

use super::{Generator, Type};

const SHAPES: [(&str, usize); 4] = [("i8x16", 8), ("i16x8", 16), ("i32x4", 32), ("i64x2", 64)];

impl Generator<'_, '_> {
    /// The lanes of an `i8x16.shuffle`, often in a pattern that one or two instructions can do.
    pub fn shuffle(&mut self) {
        let width = self.choices.pick(&[4, 8, 2, 1]);
        let (lanes, pattern) = (16 / width, self.choices.below(13));
        let (start, side) = (self.choices.below(2 * lanes), self.choices.below(2) * lanes);
        let few: Vec<_> = (0..4).map(|_| self.choices.below(8)).collect();
        for lane in 0..lanes {
            let random = self.choices.below(lanes);
            let source = match pattern {
                0 => start % 2 * start,
                1 => start + lane,
                2 => (start + lane) % lanes,
                3 => start % 2 * lanes / 2 + lane / 2 + lane % 2 * lanes,
                4 => start % 2 + 2 * lane,
                5 => lane + random % 2 * lanes,
                6 => random,
                7 => start % 2 * lanes / 2 + lane / 2,
                8 => start + random,
                9 => few[random % 4] * lanes / 4 + self.choices.below(lanes.div_ceil(4)),
                10 if lane == start % lanes => lanes + random,
                10 => lane,
                _ => self.choices.below(2 * lanes),
            };
            for byte in 0..width {
                emit!(self, " {}", ((source + side) * width + byte) % 32);
            }
        }
    }

    /// Two shifts that make a rotation, or that just fail to.
    pub fn rotation(&mut self) {
        let (shape, bits) = self.choices.pick(&SHAPES);
        let count = self.choices.below(bits) & self.choices.pick(&[!0, !7]);
        let (mut shifts, mut rest) = (["shl", "shr_u"], bits - count);
        let (mut other_shape, mut other) = (shape, "(local.get $held)".to_owned());
        match self.choices.below(12) {
            0 => shifts[1] = self.choices.pick(&["shl", "shr_s"]),
            1 => rest += self.choices.pick(&[1, bits]),
            2 => other_shape = self.choices.pick(&SHAPES).0,
            3 if let Some(local) = self.local_of(Type::V128) => {
                other = format!("(local.get {local})");
            }
            _ => {}
        }
        shifts.rotate_left(self.choices.below(2));
        let join = self.choices.pick(&["v128.or", "v128.xor", "i32x4.add", "i8x16.sub"]);
        self.expand("BYTES");
        emit!(self, "(local.tee $held) ({shape}.{} (i32.const {count}))", shifts[0]);
        emit!(self, "({other_shape}.{} {other} (i32.const {rest})) ({join})", shifts[1]);
    }
}
