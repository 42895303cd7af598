//! The native functions behind `TextDecoder` and `TextEncoder`.

use std::cell::RefCell;

use encoding_rs::{DecoderResult, Encoding};
use rquickjs::{Ctx, Exception, Function, Object, Result, TypedArray};

use super::native::{self, Text, with_bytes};

pub fn define<'js>(host: &Object<'js>) -> Result<()> {
    native::define(host, "encodingOf", |Text(label)| {
        encoding(&label).map(|found| found.name().to_lowercase())
    })?;
    native::define(host, "newDecoder", new_decoder)?;
    native::define(host, "encode", |ctx: Ctx<'js>, Text(text)| {
        TypedArray::<u8>::new_copy(ctx, text)
    })?;
    native::define(host, "encodeInto", |Text(text), array: TypedArray<'js, u8>| {
        with_bytes(&array, |bytes| {
            let fitting = &text[..text.floor_char_boundary(bytes.len())];
            bytes[..fitting.len()].copy_from_slice(fitting.as_bytes());
            vec![fitting.encode_utf16().count(), fitting.len()]
        })
    })
}

fn encoding(label: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes())
}

/// A function from bytes, and whether they are the last of their stream, to text.
fn new_decoder<'js>(
    ctx: Ctx<'js>,
    Text(name): Text,
    is_fatal: bool,
    keeps_bom: bool,
) -> Result<Option<Function<'js>>> {
    let Some(encoding) = encoding(&name) else { return Ok(None) };
    let new = move || {
        if keeps_bom {
            encoding.new_decoder_without_bom_handling()
        } else {
            encoding.new_decoder_with_bom_removal()
        }
    };
    let decoder = RefCell::new(new());
    let decode = move |ctx: Ctx<'js>, array: TypedArray<'js, u8>, is_last: bool| {
        let (mut text, room) =
            (String::new(), decoder.borrow().max_utf8_buffer_length(array.len()));
        if text.try_reserve_exact(room.unwrap_or(usize::MAX)).is_err() {
            return Err(Exception::throw_range(&ctx, "there is no memory for so long a text"));
        }
        let text = with_bytes(&array, |bytes| {
            let mut decoder = decoder.borrow_mut();
            if is_fatal {
                let (outcome, _) =
                    decoder.decode_to_string_without_replacement(bytes, &mut text, is_last);
                return (outcome == DecoderResult::InputEmpty).then_some(text);
            }
            _ = decoder.decode_to_string(bytes, &mut text, is_last);
            Some(text)
        });
        if is_last || text.is_none() {
            decoder.replace(new());
        }
        text.ok_or_else(|| Exception::throw_type(&ctx, &format!("the bytes are not valid {name}")))
    };
    Function::new(ctx, decode).map(Some)
}
