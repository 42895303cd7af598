//! Moves a value from one guest to another, with nothing built in the host.

use super::*;
use crate::component::definition::Encoding;

/// More than a memory can hold, so the lists must have overlapped. It bounds how long one call takes.
const MAX_MOVED_BYTES: u64 = 1 << 32;

/// So many values are paid for at a time.
const BATCH: u64 = 4096;

/// A value's type, as its own guest has it, and its place.
type At<'a> = (&'a Type, Place);

/// Copies the value at `from` in `source` to `to` in the context's side.
pub fn transfer(cx: &mut Context<'_>, source: &mut Side, from: At<'_>, to: At<'_>) -> Result<()> {
    let ((ty, from), (to_ty, to)) = (from, to);
    let both_are_utf8 =
        [&*source, cx.side].iter().all(|side| side.options.encoding == Encoding::Utf8);
    if source.moved > MAX_MOVED_BYTES {
        return Err(trap(
            Trap::HostLimit,
            format_args!("a call moves more than {MAX_MOVED_BYTES} bytes"),
        ));
    }
    source.transferred += 1;
    if source.transferred.is_multiple_of(BATCH) {
        cx.store.pay_and_go_on(BATCH)?;
    }
    let mut read = Context { store: cx.store, side: source };
    match (ty, to_ty) {
        (Type::Bool, _) => bool::lift(&mut read, ty, from)?.lower(cx, ty, to),
        (Type::S8, _) => i8::lift(&mut read, ty, from)?.lower(cx, ty, to),
        (Type::U8, _) => u8::lift(&mut read, ty, from)?.lower(cx, ty, to),
        (Type::S16, _) => i16::lift(&mut read, ty, from)?.lower(cx, ty, to),
        (Type::U16, _) => u16::lift(&mut read, ty, from)?.lower(cx, ty, to),
        (Type::S32 | Type::U32 | Type::Float32, _) => {
            u32::lift(&mut read, ty, from)?.lower(cx, ty, to)
        }
        (Type::S64 | Type::U64 | Type::Float64, _) => {
            u64::lift(&mut read, ty, from)?.lower(cx, ty, to)
        }
        (Type::Char, _) => char::lift(&mut read, ty, from)?.lower(cx, ty, to),
        (Type::Flags(_), _) => {
            let bits = read.read_flags(ty, from)?;
            cx.write_flags(ty, to, bits)
        }
        (Type::Own(_) | Type::Borrow(_), _) => {
            let resource = read.lift_handle(ty, from)?;
            cx.lower_handle(to_ty, to, resource)
        }
        (Type::String, _) if both_are_utf8 => {
            let (start, length) = read.read_utf8(from).map(|(start, text)| (start, text.len()))?;
            let address = cx.allocate(length as u64, 1)?;
            copy(cx, source, start, address, length)?;
            cx.write_span(to, address, length as u32)
        }
        (Type::String, _) => {
            let text = read.lift_string(from)?;
            // The host holds one string at a time.
            source.allocated = 0;
            cx.lower_string(to, &text)
        }
        (Type::List(element), Type::List(to_element)) => {
            let elements = read.read_list(element, from)?;
            let room = cx.write_list(element, to, elements.indices.len())?;
            if is_number(element) {
                return copy(cx, source, elements.start, room.start, room.byte_length());
            }
            elements
                .zip(room)
                .try_for_each(|(from, to)| transfer(cx, source, (element, from), (to_element, to)))
        }
        (Type::Record(fields) | Type::Tuple(fields), _) => {
            (0..fields.all().len()).try_for_each(|index| {
                transfer(cx, source, field(ty, from, index), field(to_ty, to, index))
            })
        }
        _ => {
            let case = read.read_case(ty, from)?;
            cx.write_case(ty, to, case)?;
            transfer(cx, source, payload(ty, from, case), payload(to_ty, to, case))
        }
    }
}

fn is_number(ty: &Type) -> bool {
    use Type::*;
    matches!(ty, S8 | U8 | S16 | U16 | S32 | U32 | S64 | U64 | Float32 | Float64)
}

fn copy(cx: &mut Context<'_>, source: &mut Side, from: u32, to: u32, length: usize) -> Result<()> {
    let mut read = Context { store: cx.store, side: source };
    let from = read.bytes(from, length)?.as_ptr().expose_provenance();
    let to = cx.bytes(to, length)?.as_mut_ptr().expose_provenance();
    // SAFETY: both ranges lie in memories of the store, which is ours, and nothing has run since they
    // were found. They may be of one memory, so no reference to either is kept.
    unsafe { std::ptr::copy(from as *const u8, to as *mut u8, length) };
    Ok(())
}
