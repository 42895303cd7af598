//! Strings in the three encodings. Each is measured first, so that `realloc` is called once.

use super::{Context, Place};
use crate::component::definition::Encoding;
use crate::component::error::trap;
use crate::{Result, Trap};

/// In the length of a `latin1+utf16` string, it says which.
const UTF16_TAG: u32 = 1 << 31;

impl Context<'_> {
    /// The address and the length of a UTF-8 string that is valid.
    pub(super) fn read_utf8(&mut self, at: Place) -> Result<(u32, &str)> {
        let (address, length) = self.read_span(at)?;
        self.check_range(address, length.into(), 1, "a string")?;
        self.side.moved += u64::from(length);
        let text = str::from_utf8(self.bytes(address, length as usize)?);
        Ok((address, text.map_err(|error| trap(Trap::InvalidValue, error))?))
    }

    pub(super) fn lift_string(&mut self, at: Place) -> Result<String> {
        let (address, length) = self.read_span(at)?;
        let (units, unit_bytes) = match self.side.options.encoding {
            Encoding::Utf8 => {
                self.check_range(address, length.into(), 1, "a string")?;
                self.reserve(length as usize)?;
                return Ok(self.read_utf8(at)?.1.to_owned());
            }
            Encoding::Utf16 => (length, 2),
            Encoding::Latin1OrUtf16 => {
                (length & !UTF16_TAG, 1 + u64::from(length & UTF16_TAG != 0))
            }
        };
        let length = u64::from(units) * unit_bytes;
        self.check_range(address, length, 2, "a string")?;
        self.side.moved += length;
        // In UTF-8, a unit has at most one more byte.
        let capacity = (length as usize).saturating_add(units as usize);
        self.reserve(capacity)?;
        let (bytes, mut text) =
            (self.bytes(address, length as usize)?, String::with_capacity(capacity));
        if unit_bytes == 1 {
            text.extend(bytes.iter().map(|&byte| char::from(byte)));
            return Ok(text);
        }
        for decoded in
            char::decode_utf16(bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes))
        {
            text.push(decoded.map_err(|error| {
                trap(Trap::InvalidValue, format_args!("invalid utf-16: {error}"))
            })?);
        }
        Ok(text)
    }

    pub(super) fn lower_string(&mut self, at: Place, text: &str) -> Result<()> {
        let (address, length) = match self.side.options.encoding {
            Encoding::Utf8 => {
                let address = self.allocate(text.len() as u64, 1)?;
                self.bytes(address, text.len())?.copy_from_slice(text.as_bytes());
                (address, text.len() as u32)
            }
            Encoding::Latin1OrUtf16 if text.chars().all(|c| c <= '\u{ff}') => {
                let length = text.chars().count();
                let address = self.allocate(length as u64, 2)?;
                self.bytes(address, length)?
                    .iter_mut()
                    .zip(text.chars())
                    .for_each(|(to, c)| *to = c as u8);
                (address, length as u32)
            }
            encoding => {
                let units = text.encode_utf16().count();
                let address = self.allocate(2 * units as u64, 2)?;
                let room = self.bytes(address, 2 * units)?.as_chunks_mut().0;
                room.iter_mut()
                    .zip(text.encode_utf16())
                    .for_each(|(to, unit)| *to = unit.to_le_bytes());
                (address, units as u32 | if encoding == Encoding::Utf16 { 0 } else { UTF16_TAG })
            }
        };
        self.write_span(at, address, length)
    }
}
