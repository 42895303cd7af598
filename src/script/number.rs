//! Floats and vectors as bits and as text. The text reads back as the same bits.

use std::fmt::{Display, LowerExp};

#[derive(Clone, Copy)]
pub enum Float {
    F32,
    F64,
}

impl Float {
    /// The highest bit of the significand.
    pub fn quiet_bit(self) -> u64 {
        match self {
            Self::F32 => 1 << 22,
            Self::F64 => 1 << 51,
        }
    }

    pub fn nan_payload(self, bits: u64) -> Option<u64> {
        let is_nan = match self {
            Self::F32 => f32::from_bits(bits as u32).is_nan(),
            Self::F64 => f64::from_bits(bits).is_nan(),
        };
        is_nan.then_some(bits & (2 * self.quiet_bit() - 1))
    }

    pub fn format(self, bits: u64) -> String {
        let (is_negative, number) = match self {
            Self::F32 => (bits >> 31 != 0, decimal(f32::from_bits(bits as u32))),
            Self::F64 => (bits >> 63 != 0, decimal(f64::from_bits(bits))),
        };
        let sign = if is_negative { "-" } else { "" };
        match self.nan_payload(bits) {
            None => number,
            Some(payload) if payload == self.quiet_bit() => format!("{sign}nan"),
            Some(payload) => format!("{sign}nan:{payload:#x}"),
        }
    }
}

/// Switches to an exponent where JavaScript does.
fn decimal(number: impl Copy + Display + LowerExp + Into<f64>) -> String {
    let magnitude = number.into().abs();
    if magnitude == 0.0 || (1e-6..1e21).contains(&magnitude) {
        format!("{number}")
    } else {
        format!("{number:e}")
    }
}

/// A way to divide a vector into lanes.
#[derive(Clone, Copy)]
pub enum Shape {
    I8x16,
    I16x8,
    I32x4,
    I64x2,
    F32x4,
    F64x2,
}

impl Shape {
    pub fn name(self) -> &'static str {
        match self {
            Self::I8x16 => "i8x16",
            Self::I16x8 => "i16x8",
            Self::I32x4 => "i32x4",
            Self::I64x2 => "i64x2",
            Self::F32x4 => "f32x4",
            Self::F64x2 => "f64x2",
        }
    }

    fn lane_bits(self) -> usize {
        match self {
            Self::I8x16 => 8,
            Self::I16x8 => 16,
            Self::I32x4 | Self::F32x4 => 32,
            Self::I64x2 | Self::F64x2 => 64,
        }
    }

    pub fn lane_mask(self) -> u64 {
        u64::MAX >> (64 - self.lane_bits())
    }

    /// The bits of each lane, from lane 0.
    pub fn split(self, vector: u128) -> impl Iterator<Item = u64> {
        (0..128).step_by(self.lane_bits()).map(move |at| (vector >> at) as u64 & self.lane_mask())
    }

    pub fn format_lane(self, bits: u64) -> String {
        match self {
            Self::F32x4 => Float::F32.format(bits),
            Self::F64x2 => Float::F64.format(bits),
            _ => format!("0x{bits:0digits$x}", digits = self.lane_bits() / 4),
        }
    }

    pub fn format(self, vector: u128) -> String {
        let lanes: Vec<_> = self.split(vector).map(|bits| self.format_lane(bits)).collect();
        format!("{} {}", self.name(), lanes.join(" "))
    }
}
