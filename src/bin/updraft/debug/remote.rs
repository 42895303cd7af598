//! `--gdb-remote`: one client's session, on a thread of its own. A guest that pauses hands that thread a
//! channel, answers what it is asked there, and goes on when the channel is dropped.

use std::error::Error;
use std::io::{BufReader, Read};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread;

use gdbstub::common::Signal;
use gdbstub::stub::state_machine::GdbStubStateMachine as State;
use gdbstub::stub::{DisconnectReason, GdbStub, SingleThreadStopReason as StopReason};
use gdbstub_arch::wasm::reg::id::WasmRegId;
use updraft::Trap;
use updraft::diagnostics::{Pause, Reason};

use super::lock;
use super::program::Program;
use super::target::{Guest, Question};
use crate::stop::Stop;
use crate::{exit, output};

/// A port that Linux never hands out by itself.
const DEFAULT_PORT: u16 = 8765;

pub struct Remote {
    events: Sender<Event>,
    session: Mutex<Option<thread::JoinHandle<()>>>,
    /// Held by the guest that has paused.
    turn: Mutex<()>,
}

enum Event {
    Byte(u8),
    Closed,
    Paused(Reason, Sender<Question>),
    Exited(i32),
}

impl Remote {
    pub fn listen(port: Option<u16>, program: Arc<Program>) -> Result<Self, Stop> {
        let failed = |error| Stop::error("--gdb-remote", error);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.unwrap_or(DEFAULT_PORT)))
            .map_err(failed)?;
        let (events, received) = mpsc::channel();
        let bytes = events.clone();
        let session = thread::Builder::new().spawn(move || {
            if let Err(error) = serve(listener, &program, &received, bytes) {
                output::message(format_args!("warning: the debugger is gone: {error}"));
            }
            program.breakpoints.clear();
        });
        Ok(Self { events, session: Some(session.map_err(failed)?).into(), turn: Mutex::default() })
    }

    pub fn is_wanted(&self) -> bool {
        lock(&self.session).as_ref().is_some_and(|session| !session.is_finished())
    }

    pub fn paused(&self, pause: &Pause<'_>) {
        let (_turn, (asker, questions)) = (lock(&self.turn), mpsc::channel());
        drop(self.events.send(Event::Paused(pause.reason(), asker)));
        questions.into_iter().for_each(|question| question(pause));
    }

    pub fn exited(&self, status: i32) {
        drop(self.events.send(Event::Exited(status)));
        drop(lock(&self.session).take().map(thread::JoinHandle::join));
    }
}

fn serve(
    listener: TcpListener,
    program: &Arc<Program>,
    events: &Receiver<Event>,
    bytes: Sender<Event>,
) -> Result<(), Box<dyn Error>> {
    let Event::Paused(_, asker) = events.recv()? else { return Ok(()) };
    let address = listener.local_addr()?;
    output::message(format_args!(
        "waiting for a debugger; in LLDB: process connect --plugin wasm connect://{address}"
    ));
    let stream = listener.accept()?.0;
    drop(listener);
    let input = BufReader::new(stream.try_clone()?).bytes().map_while(Result::ok);
    thread::Builder::new().spawn(move || {
        input.map(Event::Byte).chain([Event::Closed]).try_for_each(|event| bytes.send(event).ok())
    })?;

    let mut guest = Guest::new(Arc::clone(program), asker);
    let mut state = GdbStub::new(stream).run_state_machine(&mut guest)?;
    loop {
        state = match state {
            State::Disconnected(stub) if stub.get_reason() == DisconnectReason::Kill => {
                exit::now(128 + libc::SIGKILL)
            }
            State::Disconnected(_) => return Ok(()),
            State::CtrlCInterrupt(stub) => {
                program.interrupt();
                stub.interrupt_handled(&mut guest, None::<StopReason<u64>>)?
            }
            State::Idle(stub) => match events.recv()? {
                Event::Byte(byte) => stub.incoming_data(&mut guest, byte)?,
                // Only the main thread ends the process, and it may do so while another has paused.
                _ => return Ok(()),
            },
            State::Running(stub) => match events.recv()? {
                Event::Byte(byte) => stub.incoming_data(&mut guest, byte)?,
                Event::Closed => return Ok(()),
                Event::Exited(status) => {
                    stub.report_stop(&mut guest, StopReason::Exited(status as u8))?
                }
                Event::Paused(reason, asker) => {
                    let reason =
                        stop_reason(reason, program.take_interrupt(), guest.note_modules());
                    guest.asker = Some(asker);
                    // LLDB does not ask for the program counter.
                    let pc = guest.pc().to_le_bytes();
                    stub.report_stop_with_regs(
                        &mut guest,
                        reason,
                        &mut [(WasmRegId::Pc, &pc[..])].into_iter(),
                    )?
                }
            },
        };
    }
}

fn stop_reason(reason: Reason, is_interrupted: bool, has_new_modules: bool) -> StopReason<u64> {
    let signal = match reason {
        _ if has_new_modules => return StopReason::Library(()),
        Reason::Breakpoint => return StopReason::SwBreak(()),
        Reason::Step if is_interrupted => Signal::SIGINT,
        Reason::Step => Signal::SIGTRAP,
        Reason::Trap(Trap::MemoryOutOfBounds | Trap::StackOverflow) => Signal::SIGSEGV,
        Reason::Trap(Trap::DivisionByZero | Trap::IntegerOverflow) => Signal::SIGFPE,
        Reason::Trap(_) => Signal::SIGABRT,
    };
    StopReason::SignalWithThread { tid: (), signal }
}
