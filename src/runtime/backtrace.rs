//! Walks over a store's guest frames, and the record of one that an error keeps.

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::sync::{Arc, OnceLock};

use super::{CompiledModule, Instance, Store, StoreId};
use crate::vm::{Context, FrameLink, Location, Printable, StoreContext};

/// A backtrace keeps so many of the innermost frames and of the outermost, so that a stack overflow
/// makes a short one.
const MAX_FRAMES: usize = 100;
const OUTER_FRAMES: usize = 30;
/// The most frames of a recursion that is printed once.
const LONGEST_CYCLE: usize = 8;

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
        Activation {
            entry_frame: *entry_frame,
            exit_frame: *exit_frame,
            exit_context: *exit_context,
        }
    }

    #[inline]
    pub(super) fn set_activation(&mut self, activation: Activation) {
        self.context.entry_frame.0 = activation.entry_frame;
        self.context.exit_frame.0 = activation.exit_frame;
        self.context.exit_context.0 = activation.exit_context;
    }

    /// The frames of functions, innermost first, each with its frame pointer.
    pub(super) fn machine_frames(&self) -> impl Iterator<Item = (MachineFrame, usize)> {
        self.chain().zip(0..).flat_map(move |(call, depth)| {
            let mut context = call.exit_context as *const Context;
            // SAFETY: as above.
            unsafe { call.frames() }.filter_map(move |frame| {
                if frame.return_address == self.engine.stubs.switch_back {
                    // SAFETY: that stub has saved it there.
                    context = unsafe { *((frame.frame_pointer - size_of::<usize>()) as *const _) };
                }
                let (module, function, code_offset) =
                    self.code.function_at(frame.return_address - 1)?;
                // SAFETY: an instance lives while its code is on the stack.
                let instance =
                    (self.id(), unsafe { &*(*context).instance.cast::<Instance>() }.index);
                Some((
                    MachineFrame { module: module.clone(), instance, function, code_offset, depth },
                    frame.frame_pointer,
                ))
            })
        })
    }

    pub fn backtrace(&self) -> Backtrace {
        let mut frames = self.machine_frames().map(|(frame, _)| frame);
        let (inner, mut outer, mut has_gap) =
            (frames.by_ref().take(MAX_FRAMES).collect(), VecDeque::new(), false);
        for frame in frames {
            has_gap |= outer.len() == OUTER_FRAMES && outer.pop_front().is_some();
            outer.push_back(frame);
        }
        Backtrace { inner, has_gap, outer: outer.into(), frames: OnceLock::new() }
    }
}

/// The guest functions that were running when a call failed.
///
/// It prints a line for each, with control characters in names escaped. With the `debug` feature the
/// names are demangled, and each [symbol](Frame::symbols) has a line too.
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
    inner: Vec<MachineFrame>,
    has_gap: bool,
    outer: Vec<MachineFrame>,
    /// What `inner` stands for.
    frames: OnceLock<Vec<Frame>>,
}

/// A frame on the stack. It stands for a function and for the callees inlined at this point of it.
#[derive(Clone)]
pub(super) struct MachineFrame {
    pub module: Arc<CompiledModule>,
    pub instance: (StoreId, u32),
    pub function: u32,
    pub code_offset: u32,
    depth: u32,
}

impl MachineFrame {
    pub fn at(&self, Location { function, offset }: Location) -> Frame {
        Frame {
            module: self.module.clone(),
            instance: self.instance,
            function,
            offset,
            depth: self.depth,
        }
    }
}

fn locate(frames: &[MachineFrame]) -> Vec<Frame> {
    let mut known = HashMap::new();
    let frames = frames.iter().flat_map(|frame| {
        let &MachineFrame { ref module, function, code_offset, .. } = frame;
        let locations = known
            .entry((Arc::as_ptr(module), function, code_offset))
            .or_insert_with(|| module.locate(function, code_offset));
        locations.clone().into_iter().map(|location| frame.at(location))
    });
    frames.collect()
}

impl Backtrace {
    /// The innermost frames, up to 100 of them, innermost first. No table of offsets is kept, so the
    /// first call compiles their functions again.
    pub fn frames(&self) -> &[Frame] {
        let frames = self.located();
        &frames[..frames.len().min(MAX_FRAMES)]
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.inner.is_empty()
    }

    fn located(&self) -> &[Frame] {
        self.frames.get_or_init(|| locate(&self.inner))
    }
}

impl fmt::Debug for Backtrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Backtrace")
            .field("frames", &self.frames())
            .field("is_truncated", &(self.located().len() + self.outer.len() > MAX_FRAMES))
            .finish()
    }
}

impl fmt::Display for Backtrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let frames = [self.located(), &locate(&self.outer)].concat();
        if !self.has_gap && frames.len() <= MAX_FRAMES + OUTER_FRAMES {
            return write_folded(f, &frames, Some(0));
        }
        write_folded(f, &frames[..MAX_FRAMES], Some(0))?;
        // A frame that was not kept may stand for several calls, so their number is not known.
        f.write_str("\n      ... more frames ...")?;
        write_folded(f, &frames[frames.len() - OUTER_FRAMES..], None)
    }
}

/// Prints a recursion once.
fn write_folded(
    f: &mut fmt::Formatter<'_>,
    mut frames: &[Frame],
    mut number: Option<usize>,
) -> fmt::Result {
    let is_same =
        |(a, b): &(&Frame, &Frame)| Arc::ptr_eq(&a.module, &b.module) && a.offset == b.offset;
    while !frames.is_empty() {
        let rounds = |length: usize| {
            1 + frames.iter().zip(frames.iter().skip(length)).take_while(is_same).count() / length
        };
        let cycles = (1..=LONGEST_CYCLE).rev().map(|length| (length, rounds(length)));
        let (length, rounds) =
            cycles.max_by_key(|&(length, rounds)| length * (rounds - 1)).expect("there are some");
        for (index, frame) in frames[..length].iter().enumerate() {
            match number.map(|first| first + index) {
                Some(0) => write!(f, "   0: {frame}"),
                Some(number) => write!(f, "\n{number:>4}: {frame}"),
                None => write!(f, "\n      {frame}"),
            }?;
            if length == 1 && rounds > 1 {
                write!(f, " ({rounds} times)")?;
            }
            #[cfg(feature = "debug")]
            frame.symbols().iter().try_for_each(|symbol| write!(f, "\n        {symbol}"))?;
        }
        if length > 1 {
            write!(f, "\n      (these {length} frames {rounds} times)")?;
        }
        (frames, number) =
            (&frames[length * rounds..], number.map(|first| first + length * rounds));
    }
    Ok(())
}

/// One guest function in a [`Backtrace`].
#[derive(Clone)]
pub struct Frame {
    pub(crate) module: Arc<CompiledModule>,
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

    /// Where the instruction is in the source, by the module's DWARF or its
    /// [source map](crate::Module::set_source_map): the function that has it, then each into which the
    /// toolchain inlined that. The first call for a module reads that information.
    #[cfg(feature = "debug")]
    pub fn symbols(&self) -> Vec<super::symbols::Symbol> {
        self.module.symbols(self.offset)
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
        match self.module.readable_name(self.function) {
            Some(name) => write!(f, "{} (function {})", Printable(&name), self.function),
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
