//! Walks over a store's guest frames, and the record of one that an error keeps.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use super::{CompiledModule, Instance, Store, StoreId};
use crate::vm::{Context, FrameLink, Location, Printable, StoreContext};

/// A backtrace keeps this many frames, so that a stack overflow makes a short one.
const MAX_FRAMES: usize = 100;

/// The stretch of stack between a call from the host and the builtin that is running above it.
#[derive(Clone, Copy, Default)]
pub struct Activation {
    pub entry_frame: usize,
    pub exit_frame: usize,
    exit_context: usize,
}

/// The frame of a function, an adapter or a stub, stopped at a call.
#[derive(Clone, Copy)]
pub struct StackFrame {
    pub frame_pointer: usize,
    pub return_address: usize,
}

impl Activation {
    /// The frames, innermost first. They must still be on the stack while this is iterated.
    unsafe fn frames(self) -> impl Iterator<Item = StackFrame> {
        let mut callee = if self.entry_frame == 0 { 0 } else { self.exit_frame };
        std::iter::from_fn(move || {
            if callee == self.entry_frame {
                return None;
            }
            // SAFETY: every frame from the exit frame up to the entry frame starts with a link.
            let link = unsafe { &*(callee as *const FrameLink) };
            callee = link.caller as usize;
            Some(StackFrame { frame_pointer: callee, return_address: link.return_address })
        })
    }
}

impl Store {
    /// The frames since the latest call from the host, innermost first.
    pub(super) fn frames(&self) -> impl Iterator<Item = StackFrame> {
        // SAFETY: Rust code that has the store runs in a builtin, which stopped these frames, or
        // outside any call, where there are none. Neither ends while the store is borrowed.
        unsafe { self.activation().frames() }
    }

    /// The calls that have led to the code that runs now, innermost first.
    fn chain(&self) -> impl Iterator<Item = Activation> {
        let calls = [self.activation()].into_iter().chain(self.calls.outer.iter().rev().copied());
        calls.filter(|call| call.entry_frame != 0)
    }

    /// Those, and the suspended ones.
    pub(super) fn all_calls(&self) -> impl Iterator<Item = Activation> {
        self.chain().chain(self.calls.suspended.iter().copied())
    }

    pub(super) fn all_frames(&self) -> impl Iterator<Item = StackFrame> {
        // SAFETY: each is stopped in a builtin, on a stack that stays until it has gone on.
        self.all_calls().flat_map(|call| unsafe { call.frames() })
    }

    pub(super) fn activation(&self) -> Activation {
        let StoreContext { entry_frame, exit_frame, exit_context, .. } = self.context;
        Activation { entry_frame, exit_frame, exit_context }
    }

    #[inline]
    pub(super) fn set_activation(&mut self, activation: Activation) {
        self.context.entry_frame = activation.entry_frame;
        self.context.exit_frame = activation.exit_frame;
        self.context.exit_context = activation.exit_context;
    }

    pub fn backtrace(&self) -> Backtrace {
        let frames = self.chain().zip(0..).flat_map(|(call, depth)| {
            let mut context = call.exit_context as *const Context;
            // SAFETY: as above.
            unsafe { call.frames() }.filter_map(move |frame| {
                if frame.return_address == self.engine.stubs.switch_back {
                    // SAFETY: that stub has saved it there.
                    context = unsafe { *((frame.frame_pointer - 8) as *const _) };
                }
                let (module, function, code_offset) =
                    self.code.function_at(frame.return_address - 1)?;
                // SAFETY: an instance lives while its code is on the stack.
                let instance =
                    (self.id(), unsafe { &*(*context).instance.cast::<Instance>() }.index);
                Some(MachineFrame {
                    module: module.clone(),
                    instance,
                    function,
                    code_offset,
                    depth,
                })
            })
        });
        Backtrace { machine_frames: frames.take(MAX_FRAMES + 1).collect(), frames: OnceLock::new() }
    }
}

/// The guest functions that were running when a call failed.
///
/// It prints a line for each, with control characters in names escaped.
///
/// ```
/// # use updraft::*;
/// # let engine = Engine::default();
/// # let mut store = Store::new(&engine, ());
/// let module = Module::new(&engine, "(module (func $fail unreachable) (start $fail))")?;
/// let error = Instance::new(&mut store, &module, &[]).unwrap_err();
/// let frames = error.backtrace().unwrap().frames();
/// assert_eq!(frames[0].func_name(), Some("fail"));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Backtrace {
    /// Both have one more than is shown, if there are more.
    machine_frames: Vec<MachineFrame>,
    frames: OnceLock<Vec<Frame>>,
}

/// A frame on the stack. It stands for a function and for the callees inlined at this point of it.
#[derive(Clone)]
struct MachineFrame {
    module: Arc<CompiledModule>,
    instance: (StoreId, u32),
    function: u32,
    code_offset: u32,
    depth: u32,
}

impl Backtrace {
    /// The innermost frames, up to 100 of them, innermost first. No table of offsets is kept, so the
    /// first call compiles their functions again.
    pub fn frames(&self) -> &[Frame] {
        let frames = self.located();
        &frames[..frames.len().min(MAX_FRAMES)]
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.machine_frames.is_empty()
    }

    fn is_truncated(&self) -> bool {
        self.located().len() > MAX_FRAMES
    }

    fn located(&self) -> &[Frame] {
        self.frames.get_or_init(|| {
            let mut known = HashMap::new();
            let frames = self.machine_frames.iter().flat_map(|frame| {
                let &MachineFrame { ref module, instance, function, code_offset, depth } = frame;
                let locations = known
                    .entry((Arc::as_ptr(module), function, code_offset))
                    .or_insert_with(|| module.locate(function, code_offset));
                let frame = move |Location { function, offset }| Frame {
                    module: module.clone(),
                    instance,
                    function,
                    offset,
                    depth,
                };
                locations.clone().into_iter().map(frame)
            });
            frames.take(MAX_FRAMES + 1).collect()
        })
    }
}

impl fmt::Debug for Backtrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Backtrace")
            .field("frames", &self.frames())
            .field("is_truncated", &self.is_truncated())
            .finish()
    }
}

impl fmt::Display for Backtrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A recursion is printed once.
        let same_call = |a: &Frame, b: &Frame| {
            Arc::ptr_eq(&a.module, &b.module) && (a.function, a.offset) == (b.function, b.offset)
        };
        let mut depth = 0;
        for run in self.frames().chunk_by(same_call) {
            let separator = if depth == 0 { "" } else { "\n" };
            write!(f, "{separator}{depth:>4}: {}", run[0])?;
            if run.len() > 1 {
                write!(f, " ({} times)", run.len())?;
            }
            depth += run.len();
        }
        if self.is_truncated() {
            f.write_str("\n      ... and more")?;
        }
        Ok(())
    }
}

/// One guest function in a [`Backtrace`].
#[derive(Clone)]
pub struct Frame {
    module: Arc<CompiledModule>,
    /// Its store, and its place there.
    pub(crate) instance: (StoreId, u32),
    function: u32,
    offset: u64,
    depth: u32,
}

impl Frame {
    /// The function's index in its module, counting imports.
    pub fn func_index(&self) -> u32 {
        self.function
    }

    /// The function's name in the name section. It may hold any characters.
    pub fn func_name(&self) -> Option<&str> {
        self.module.function_name(self.function)
    }

    /// The module's name in the name section. It may hold any characters.
    pub fn module_name(&self) -> Option<&str> {
        self.module.name()
    }

    /// The offset in the module's binary of the instruction that was running.
    pub fn module_offset(&self) -> u64 {
        self.offset
    }

    /// The same offset, from the start of the function's body.
    pub fn func_offset(&self) -> u64 {
        let defined = self.function - self.module.info.imported_functions;
        self.offset - u64::from(self.module.declarations.bodies[defined as usize].start)
    }

    /// How many times the host has called into the store above this frame. The host's own frames lie
    /// wherever this changes.
    pub fn calls_above(&self) -> u32 {
        self.depth
    }

    fn write_name(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(module) = self.module_name() {
            write!(f, "{}!", Printable(module))?;
        }
        match self.func_name() {
            Some(name) => write!(f, "{} (function {})", Printable(name), self.function),
            None => write!(f, "function {}", self.function),
        }
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_name(f)?;
        write!(f, " at {:#x}", self.module_offset())
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_name(f)
    }
}
