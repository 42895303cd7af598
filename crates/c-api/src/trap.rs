//! Traps and their frames. Every failure of a call or of an instantiation is one.

use std::fmt;
use std::rc::Rc;

use updraft::wasi::I32Exit;
use updraft::{Backtrace, Error, Result};

use crate::boundary::{self, OfStore, Out, Returned, Shared};
use crate::object::{Handle, Item, Owned};
use crate::store::{Home, Store};
use crate::types::{of, parts};
use crate::vector::{Bytes, Pointers};

pub struct Trap {
    message: Vec<u8>,
    backtrace: Backtrace,
    guests_own: Option<updraft::Trap>,
    exit_status: Option<i32>,
}

/// A trap that a callback has returned, on its way through the guest.
struct Thrown(OfStore<Rc<Owned<Trap>>>);

impl fmt::Display for Thrown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from_utf8_lossy(&self.0.0.value.message).fmt(f)
    }
}

impl fmt::Debug for Thrown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Thrown {}

fn item_of(error: Error) -> Item {
    Item::Trap(error.downcast().map(|Thrown(trap)| trap.0).unwrap_or_else(|error| {
        Owned::new(Trap {
            message: error.to_string().into(),
            backtrace: error.backtrace().cloned().unwrap_or_default(),
            guests_own: error.trap(),
            exit_status: error.downcast_ref().map(|&I32Exit(status)| status),
        })
    }))
}

impl Handle<of::Trap> {
    fn trap(&self) -> Result<&Rc<Owned<Trap>>> {
        Ok(parts!(&self.item, Item::Trap(trap) => trap))
    }

    pub fn to_error(&self) -> Error {
        match self.trap() {
            // An interrupt lasts until it has ended the outermost call.
            Ok(trap) if trap.value.guests_own == Some(updraft::Trap::Interrupted) => {
                updraft::Trap::Interrupted.into()
            }
            Ok(trap) => Error::new(Thrown(OfStore(Rc::clone(trap)))),
            Err(error) => error,
        }
    }

    fn frames(&self) -> Result<impl ExactSizeIterator<Item = Frame>> {
        let frame = |frame: &updraft::Frame| Frame {
            instance: self
                .home
                .as_ref()
                .map(|home| Handle::new(home, Item::Instance(frame.instance()))),
            frame: frame.clone(),
        };
        Ok(self.trap()?.value.backtrace.frames().iter().map(frame))
    }
}

/// The result of a call: null, or a trap.
pub struct Ending(pub Option<Box<Handle<of::Trap>>>);

impl Ending {
    #[inline]
    pub fn of(home: &Rc<Home>, outcome: Result<()>) -> Self {
        Self(outcome.err().map(|error| {
            boundary::note(&error);
            Handle::new(home, item_of(error))
        }))
    }
}

impl Returned for Ending {
    type Raw = Option<Box<Handle<of::Trap>>>;

    #[inline]
    fn into_raw(self) -> Self::Raw {
        self.0
    }

    fn failed(error: Error) -> Self::Raw {
        Some(Handle::homeless(item_of(error)))
    }
}

#[derive(Clone)]
pub struct Frame {
    frame: updraft::Frame,
    instance: Option<Box<Handle<of::Instance>>>,
}

opaque! {
    Frame => [wasm_frame],
}

vectors! {
    frame: Option<Box<Frame>>,
}

exports! {
    fn [wasm_trap_new](store: Shared<'_, Store>, message: &Bytes) -> Box<Handle<of::Trap>> {
        let message = message.bytes().strip_suffix(b"\0").unwrap_or(message.bytes()).into();
        let trap = Trap { message, backtrace: Backtrace::capture(store.0.context()?), guests_own: None, exit_status: None };
        Ok(Handle::new(&store.0, Item::Trap(Owned::new(trap))))
    }

    fn [wasm_trap_message](trap: &Handle<of::Trap>, out: Out<'_, Bytes>) {
        out.set(Bytes::copied(&[&trap.trap()?.value.message, &b"\0"[..]].concat())?)
    }

    fn [wasm_trap_origin](trap: &Handle<of::Trap>) -> Option<Box<Frame>> {
        Ok(trap.frames()?.next().map(Box::new))
    }

    fn [wasm_trap_trace](trap: &Handle<of::Trap>, out: Out<'_, Pointers<Frame>>) {
        out.set(Pointers::boxing(trap.frames()?)?)
    }

    fn [wasm_frame_copy](frame: &Frame) -> Box<Frame> {
        Ok(Box::new(frame.clone()))
    }

    fn [wasm_frame_instance](frame: &Frame) -> *mut Handle<of::Instance> {
        Ok(frame.instance.as_deref().map_or(std::ptr::null(), std::ptr::from_ref).cast_mut())
    }

    fn [wasm_frame_func_index](frame: &Frame) -> u32 {
        Ok(frame.frame.func_index())
    }

    fn [wasm_frame_func_offset](frame: &Frame) -> usize {
        Ok(frame.frame.func_offset() as usize)
    }

    fn [wasm_frame_module_offset](frame: &Frame) -> usize {
        Ok(frame.frame.module_offset() as usize)
    }

    /// Gives the function's name in the name section, with a zero at its end, if it has one.
    fn [updraft_frame_func_name](frame: &Frame, out: Out<'_, Bytes>) -> bool {
        let Some(name) = frame.frame.func_name() else { return Ok(false) };
        out.set(Bytes::copied(format!("{name}\0").as_bytes())?).map(|()| true)
    }

    /// Whether the guest ended by calling proc_exit, and with which status.
    fn [updraft_trap_exit_status](trap: &Handle<of::Trap>, status: Out<'_, i32>) -> bool {
        trap.trap()?.value.exit_status.map_or(Ok(false), |code| status.set(code).map(|()| true))
    }

    /// Whether the guest ran out of fuel.
    fn [updraft_trap_is_out_of_fuel](trap: &Handle<of::Trap>) -> bool {
        Ok(trap.trap()?.value.guests_own == Some(updraft::Trap::OutOfFuel))
    }

    /// Whether an interrupter stopped the guest.
    fn [updraft_trap_is_interrupted](trap: &Handle<of::Trap>) -> bool {
        Ok(trap.trap()?.value.guests_own == Some(updraft::Trap::Interrupted))
    }
}
