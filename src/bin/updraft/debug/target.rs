//! A paused guest as LLDB's WebAssembly plug-in sees one. Each module is a library in an address space
//! of its own, and plain addresses are in the first memory of the innermost frame's instance.

use std::convert::Infallible;
use std::sync::{Arc, mpsc};

use gdbstub::arch::lldb::{Encoding, Format, Generic, Register};
use gdbstub::common::{Endianness, Pid, Signal, Tid};
use gdbstub::target::ext::base::{BaseOps, singlethread as base};
use gdbstub::target::ext::host_info::{HostInfo, HostInfoOps, HostInfoResponse};
use gdbstub::target::ext::lldb_register_info_override::{
    Callback, CallbackToken, LldbRegisterInfoOverride, LldbRegisterInfoOverrideOps,
};
use gdbstub::target::ext::process_info::{ProcessInfo, ProcessInfoOps, ProcessInfoResponse};
use gdbstub::target::ext::{breakpoints, libraries, wasm};
use gdbstub::target::{Target, TargetError, TargetResult};
use gdbstub_arch::wasm::addr::{WasmAddr, WasmAddrType};
use gdbstub_arch::wasm::reg::WasmRegisters;
use updraft::Module;
use updraft::diagnostics::{Pause, Value};

use super::program::{self, Program};

const TRIPLE: &str = "wasm32-unknown-unknown-wasm";
/// So that a stack overflow's answer stays short.
const MAX_FRAMES: usize = 1000;

pub type Question = Box<dyn FnOnce(&Pause<'_>) + Send>;

pub struct Guest {
    program: Arc<Program>,
    /// There is one while the guest is paused.
    pub asker: Option<mpsc::Sender<Question>>,
    known_modules: usize,
}

fn code_address(module: usize, offset: u64) -> u64 {
    WasmAddr::new(WasmAddrType::Object, module as u32, offset as u32).map_or(0, WasmAddr::as_raw)
}

/// Copies as much as both have, and gives the count.
fn copy(from: &[u8], to: &mut [u8]) -> usize {
    to.iter_mut().zip(from).map(|(to, from)| *to = *from).count()
}

impl Guest {
    pub fn new(program: Arc<Program>, asker: mpsc::Sender<Question>) -> Self {
        Self { known_modules: program.modules().len(), program, asker: Some(asker) }
    }

    /// Whether any have been loaded since the last time.
    pub fn note_modules(&mut self) -> bool {
        let count = self.program.modules().len();
        std::mem::replace(&mut self.known_modules, count) != count
    }

    fn go_on(&mut self, steps: bool) -> Result<(), Infallible> {
        self.program.set_stepping(steps);
        self.asker = None;
        Ok(())
    }

    fn ask<A: Default + Send + 'static>(
        &self,
        question: impl FnOnce(&Pause<'_>) -> A + Send + 'static,
    ) -> A {
        let (sender, answer) = mpsc::channel();
        let question: Question = Box::new(move |pause| drop(sender.send(question(pause))));
        drop(self.asker.as_ref().map(move |asker| asker.send(question)));
        answer.recv().unwrap_or_default()
    }

    /// The innermost frame's next operator, and those to which the others return.
    fn call_stack(&self, frames: usize) -> Vec<u64> {
        let frames: Vec<_> = self.ask(move |pause| pause.frames().take(frames).collect());
        let address = |(index, frame)| {
            let (number, module) = self.program.module_of(frame)?;
            let from = frame.module_offset() + u64::from(index > 0);
            Some(code_address(
                number,
                program::operators(&module, frame.func_index()).find(|&(_, at)| at >= from)?.1,
            ))
        };
        frames.iter().enumerate().map_while(address).collect()
    }

    pub fn pc(&self) -> u64 {
        self.call_stack(1).first().copied().unwrap_or(0)
    }

    fn code_at(&self, address: u64) -> Option<(Module, u64)> {
        let address = WasmAddr::from_raw(address)
            .filter(|address| address.addr_type() == WasmAddrType::Object)?;
        Some((self.program.module(address.module_index() as usize)?, address.offset().into()))
    }

    fn set_breakpoint(&self, address: u64, is_set: bool) -> TargetResult<bool, Self> {
        let (module, offset) = self.code_at(address).ok_or(TargetError::NonFatal)?;
        let (_, offset) = program::operator_from(&module, offset).ok_or(TargetError::NonFatal)?;
        self.program.breakpoints.set(&module, offset, is_set);
        Ok(true)
    }

    fn read_value(
        &self,
        to: &mut [u8],
        find: impl FnOnce(&Pause<'_>) -> Option<Value> + Send + 'static,
    ) -> Result<usize, Infallible> {
        Ok(self.ask(find).map_or(0, |value| copy(value.bytes(), to)))
    }
}

/// Methods that say that `Guest` has an extension.
macro_rules! supports {
    ($($method:ident: $ops:ty),*) => {$(
        fn $method(&mut self) -> Option<$ops> {
            Some(self)
        }
    )*};
}

impl Target for Guest {
    type Arch = gdbstub_arch::wasm::Wasm;
    type Error = Infallible;

    fn base_ops(&mut self) -> BaseOps<'_, Self::Arch, Infallible> {
        BaseOps::SingleThread(self)
    }

    supports!(
        support_breakpoints: breakpoints::BreakpointsOps<'_, Self>,
        support_libraries: libraries::LibrariesOps<'_, Self>,
        support_host_info: HostInfoOps<'_, Self>,
        support_process_info: ProcessInfoOps<'_, Self>,
        support_lldb_register_info_override: LldbRegisterInfoOverrideOps<'_, Self>,
        support_wasm: wasm::WasmOps<'_, Self>
    );
}

impl base::SingleThreadBase for Guest {
    fn read_registers(&mut self, registers: &mut WasmRegisters) -> TargetResult<(), Self> {
        registers.pc = self.pc();
        Ok(())
    }

    fn write_registers(&mut self, _: &WasmRegisters) -> TargetResult<(), Self> {
        Err(TargetError::NonFatal)
    }

    fn read_addrs(&mut self, address: u64, to: &mut [u8]) -> TargetResult<usize, Self> {
        let length = to.len();
        let count = match self.code_at(address) {
            Some((module, offset)) => {
                copy(module.binary().get(offset as usize..).unwrap_or_default(), to)
            }
            None => copy(&self.ask(move |pause| pause.read_memory(0, address, length)), to),
        };
        Some(count).filter(|&count| count > 0).ok_or(TargetError::NonFatal)
    }

    fn write_addrs(&mut self, address: u64, bytes: &[u8]) -> TargetResult<(), Self> {
        let bytes = bytes.to_vec();
        self.ask(move |pause| pause.write_memory(0, address, &bytes))
            .then_some(())
            .ok_or(TargetError::NonFatal)
    }

    supports!(support_resume: base::SingleThreadResumeOps<'_, Self>);
}

impl base::SingleThreadResume for Guest {
    fn resume(&mut self, _: Option<Signal>) -> Result<(), Infallible> {
        self.go_on(false)
    }

    supports!(support_single_step: base::SingleThreadSingleStepOps<'_, Self>);
}

impl base::SingleThreadSingleStep for Guest {
    fn step(&mut self, _: Option<Signal>) -> Result<(), Infallible> {
        self.go_on(true)
    }
}

impl breakpoints::Breakpoints for Guest {
    supports!(support_sw_breakpoint: breakpoints::SwBreakpointOps<'_, Self>);
}

impl breakpoints::SwBreakpoint for Guest {
    fn add_sw_breakpoint(&mut self, address: u64, _: usize) -> TargetResult<bool, Self> {
        self.set_breakpoint(address, true)
    }

    fn remove_sw_breakpoint(&mut self, address: u64, _: usize) -> TargetResult<bool, Self> {
        self.set_breakpoint(address, false)
    }
}

impl libraries::Libraries for Guest {
    fn get_libraries(
        &self,
        offset: u64,
        length: usize,
        to: &mut [u8],
    ) -> TargetResult<usize, Self> {
        let library = |number| {
            format!(
                r#"<library name="module-{number}.wasm"><section address="{}"/></library>"#,
                code_address(number, 0)
            )
        };
        let list = format!(
            "<library-list>{}</library-list>",
            (0..self.known_modules).map(library).collect::<String>()
        );
        let rest = list.as_bytes().get(offset as usize..).unwrap_or_default();
        Ok(copy(&rest[..length.min(rest.len())], to))
    }
}

impl HostInfo for Guest {
    fn host_info(&self, write: &mut dyn FnMut(&HostInfoResponse<'_>)) -> Result<(), Infallible> {
        use HostInfoResponse as Item;
        [Item::Triple(TRIPLE), Item::Endianness(Endianness::Little), Item::PointerSize(4)]
            .iter()
            .for_each(write);
        Ok(())
    }
}

impl ProcessInfo for Guest {
    fn process_info(
        &self,
        write: &mut dyn FnMut(&ProcessInfoResponse<'_>),
    ) -> Result<(), Infallible> {
        use ProcessInfoResponse as Item;
        [
            Item::Pid(Pid::MIN),
            Item::Triple(TRIPLE),
            Item::Endianness(Endianness::Little),
            Item::PointerSize(4),
        ]
        .iter()
        .for_each(write);
        Ok(())
    }
}

impl LldbRegisterInfoOverride for Guest {
    fn lldb_register_info<'a>(
        &mut self,
        number: usize,
        answer: Callback<'a>,
    ) -> Result<CallbackToken<'a>, Infallible> {
        let pc = Register {
            name: "pc",
            alt_name: None,
            bitsize: 64,
            offset: 0,
            encoding: Encoding::Uint,
            format: Format::Hex,
            set: "General Purpose Registers",
            gcc: None,
            dwarf: None,
            generic: Some(Generic::Pc),
            container_regs: None,
            invalidate_regs: None,
        };
        Ok(if number == 0 { answer.write(pc) } else { answer.done() })
    }
}

impl wasm::Wasm for Guest {
    fn wasm_call_stack(&self, _: Tid, next: &mut dyn FnMut(u64)) -> Result<(), Infallible> {
        self.call_stack(MAX_FRAMES).into_iter().for_each(next);
        Ok(())
    }

    fn read_wasm_local(
        &self,
        _: Tid,
        frame: usize,
        index: usize,
        to: &mut [u8],
    ) -> Result<usize, Infallible> {
        self.read_value(to, move |pause| pause.locals(frame)?.get(index).copied())
    }

    /// DWARF counts operands from the bottom of the stack.
    fn read_wasm_stack(
        &self,
        _: Tid,
        frame: usize,
        index: usize,
        to: &mut [u8],
    ) -> Result<usize, Infallible> {
        self.read_value(to, move |pause| pause.operands(frame)?.get(index).copied())
    }

    fn read_wasm_global(
        &self,
        _: Tid,
        frame: usize,
        index: usize,
        to: &mut [u8],
    ) -> Result<usize, Infallible> {
        self.read_value(to, move |pause| pause.globals(frame)?.get(index).copied())
    }
}
