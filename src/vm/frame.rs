//! Frames, and what the runtime must know about a function to walk and unwind them.

/// What a frame pointer points at, on every target, in functions, adapters and stubs alike.
///
/// A walk starts at [`StoreContext::exit_frame`](super::StoreContext::exit_frame) and ends at the
/// entry frame. `return_address - 1` lies in the code that owns the frame `caller`.
#[repr(C)]
pub struct FrameLink {
    pub caller: *const FrameLink,
    pub return_address: usize,
}

/// The end of a list of [`StackMapNode`]s, or the absence of a handler.
pub const NONE: u32 = u32::MAX;

/// A call that has a handler or references live across it. Other calls are not recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSite {
    /// The return address, from the start of the function.
    pub return_offset: u32,
    /// Where to resume with an exception, from the start of the function, or [`NONE`]. The handler
    /// tests the tag itself, and calls [`Builtin::Rethrow`](super::Builtin::Rethrow) if it is not
    /// one that it catches.
    pub handler_offset: u32,
    /// The first node of the stack map, or [`NONE`].
    pub stack_map: u32,
}

/// One frame slot that holds a heap reference. A function's stack maps share their tails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackMapNode {
    /// From the frame pointer.
    pub frame_offset: i32,
    pub next: u32,
}

/// A function's call sites, by ascending return offset. Most functions have none.
#[derive(Clone, Debug, Default)]
pub struct FrameMetadata {
    pub call_sites: Vec<CallSite>,
    pub stack_map_nodes: Vec<StackMapNode>,
}

/// Where the values are before one operator of a function that can pause.
#[derive(Clone, Debug, Default)]
pub struct FrameLayout {
    pub locals: Vec<(super::ValueKind, ValuePlace)>,
    /// From the bottom of the stack.
    pub operands: Vec<(super::ValueKind, ValuePlace)>,
}

#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "debug"), expect(dead_code, reason = "only the debugger reads it"))]
pub enum ValuePlace {
    /// From the frame pointer.
    Slot(i32),
    /// A scalar whose bits are these, sign-extended.
    Constant(i32),
}
