//! The `(debug)` prompt, which a paused guest waits for.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};
use updraft::diagnostics::{self, Pause, Reason, Value};
use updraft::{Frame, Module, Trap};

use super::program::{self, Program};
use crate::command::Word;
use crate::evaluate::number;
use crate::stop::Stop;
use crate::{inspect, output};

const HELP: &str = "\
break PLACE, b      pause at a function's name or index, at 0xOFFSET or at FILE:LINE; alone, list them
delete N, d         remove a breakpoint; alone, remove all
step, s             run to the next line, or the next operator where there are no lines
next, n             the same, but over calls
stepi, si           run one operator
finish              run until this function has returned
continue, c         run to the next breakpoint or trap
backtrace N, bt     show the innermost N frames [default: 100]
frame N, f          choose the frame that finish leaves and the next four read
locals, l           show the parameters and locals
operands, o         show the value stack, from its bottom
globals, g          show the globals
memory AT N, m      show N bytes [default: 64]
quit, q             end the guest's call
An empty line repeats the last command. Ctrl-C pauses a running guest, and Ctrl-D lets it run on alone.";

pub struct Console {
    program: Arc<Program>,
    /// There is none if the commands come from a pipe that only the guest shares.
    editor: Option<DefaultEditor>,
    /// By number.
    breakpoints: BTreeMap<usize, Breakpoint>,
    last_number: usize,
    goal: Goal,
    frame: usize,
    last_command: String,
    is_closed: bool,
}

struct Breakpoint {
    place: String,
    operators: Vec<(Module, u64)>,
}

/// Where stepping ends.
enum Goal {
    Operator,
    /// Code of another line. With `skips_calls`, not in a callee.
    Line {
        from: Position,
        skips_calls: bool,
    },
    Caller {
        of: Position,
    },
}

struct Position {
    /// Of the frame, and then of the calls that the toolchain inlined in it.
    height: (usize, usize),
    line: Option<(String, u32)>,
}

impl Position {
    fn of(pause: &Pause<'_>, frame: usize) -> Self {
        let symbols = pause.frames().nth(frame).map(|frame| frame.symbols()).unwrap_or_default();
        let line =
            symbols.first().and_then(|symbol| Some((symbol.file()?.to_owned(), symbol.line()?)));
        Self { height: (pause.height(frame), symbols.len().max(1)), line }
    }
}

impl Goal {
    fn is_reached(&self, pause: &Pause<'_>) -> bool {
        match self {
            Self::Operator => true,
            Self::Line { from, skips_calls: true } | Self::Caller { of: from }
                if pause.height(0) > from.height.0 =>
            {
                false
            }
            Self::Caller { of } => {
                let here = Position::of(pause, 0);
                here.height.0 < of.height.0 || here.height < of.height && here.line.is_some()
            }
            Self::Line { from, skips_calls } => {
                let here = Position::of(pause, 0);
                let is_new = here.line.is_some()
                    && (here.line != from.line || here.height.0 != from.height.0);
                from.line.is_none()
                    || here.height.0 < from.height.0
                    || is_new && !(*skips_calls && here.height > from.height)
            }
        }
    }
}

impl Console {
    pub fn new(program: Arc<Program>, places: &[String], shows_prompt: bool) -> Result<Self, Stop> {
        let edit = || DefaultEditor::with_config(Config::builder().auto_add_history(true).build());
        let editor = (shows_prompt || io::stdin().is_terminal()).then(edit).transpose();
        let unplaced = |place: &String| Breakpoint { place: place.clone(), operators: Vec::new() };
        Ok(Self {
            program,
            editor: editor.map_err(|error| Stop::error("cannot use the terminal", error))?,
            breakpoints: (1..).zip(places.iter().map(unplaced)).collect(),
            last_number: places.len(),
            goal: Goal::Operator,
            frame: 0,
            last_command: String::new(),
            is_closed: false,
        })
    }

    pub fn place_breakpoints(&mut self, module: &Module) {
        for Breakpoint { place, operators } in self.breakpoints.values_mut() {
            for offset in program::resolve(module, place) {
                self.program.breakpoints.set(module, offset, true);
                operators.push((module.clone(), offset));
            }
        }
    }

    pub fn add_breakpoint(&mut self, place: &str) -> Result<(), Stop> {
        let find = |module: Module| {
            program::resolve(&module, place).into_iter().map(move |offset| (module.clone(), offset))
        };
        let operators: Vec<_> = self.program.modules().into_iter().flat_map(find).collect();
        if operators.is_empty() {
            return Err(Stop::Error(format!(
                "no function, offset or line with code is called {place:?}"
            )));
        }
        operators
            .iter()
            .for_each(|(module, offset)| self.program.breakpoints.set(module, *offset, true));
        self.is_closed = false;
        self.last_number += 1;
        self.breakpoints
            .insert(self.last_number, Breakpoint { place: place.to_owned(), operators });
        self.list_breakpoints(self.last_number);
        Ok(())
    }

    fn list_breakpoints(&self, first: usize) {
        for (number, Breakpoint { place, operators }) in self.breakpoints.range(first..) {
            let offsets: Vec<_> =
                operators.iter().map(|(_, offset)| format!("{offset:#x}")).collect();
            output::line(format_args!("breakpoint {number}: {place} [{}]", offsets.join(", ")));
        }
    }

    fn delete(&mut self, number: Option<usize>) -> Result<(), Stop> {
        match number {
            Some(number) => drop(
                self.breakpoints
                    .remove(&number)
                    .ok_or_else(|| Stop::Error(format!("there is no breakpoint {number}")))?,
            ),
            None => self.breakpoints.clear(),
        }
        // Two may share an operator.
        self.program.breakpoints.clear();
        let operators = self.breakpoints.values().flat_map(|breakpoint| &breakpoint.operators);
        operators.for_each(|(module, offset)| self.program.breakpoints.set(module, *offset, true));
        Ok(())
    }

    pub fn warn_of_unused(&self) {
        for Breakpoint { place, .. } in
            self.breakpoints.values().filter(|breakpoint| breakpoint.operators.is_empty())
        {
            output::message(format_args!(
                "warning: --break={place} named no function, offset or line with code"
            ));
        }
    }

    /// A step ends with the guest's call.
    pub fn call_has_ended(&mut self) {
        if !self.last_command.is_empty() {
            self.program.breakpoints.set_stepping(false);
        }
    }

    pub fn paused(&mut self, pause: &Pause<'_>) -> updraft::Result<()> {
        let is_interrupted = self.program.take_interrupt();
        match pause.reason() {
            _ if self.is_closed && is_interrupted => return Err(Trap::Interrupted.into()),
            _ if self.is_closed => return Ok(()),
            Reason::Step if !is_interrupted && !self.goal.is_reached(pause) => return Ok(()),
            Reason::Step => {}
            Reason::Breakpoint => output::line("breakpoint"),
            Reason::Trap(trap) => output::line(format_args!("trap: {trap}")),
        }
        self.program.breakpoints.set_stepping(false);
        self.frame = 0;
        self.show_frame(pause);
        loop {
            match self
                .editor
                .as_mut()
                .map_or_else(read_one_line, |editor| editor.readline("(debug) "))
            {
                Ok(line) if line.trim().is_empty() => {}
                Ok(line) => self.last_command = line.trim().to_owned(),
                Err(ReadlineError::Interrupted) => continue,
                Err(_) => {
                    self.is_closed = true;
                    self.breakpoints.clear();
                    self.program.breakpoints.clear();
                    return Ok(());
                }
            }
            match self.obey(&self.last_command.clone(), pause) {
                Ok(Break(outcome)) => return outcome,
                Ok(Continue(())) => {}
                Err(stop) => stop.report(),
            }
        }
    }

    /// Breaks with what the guest is to do.
    fn obey(
        &mut self,
        command: &str,
        pause: &Pause<'_>,
    ) -> Result<ControlFlow<updraft::Result<()>>, Stop> {
        let (name, rest) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
        let numbers = || {
            rest.split_whitespace()
                .map(|word| number::<usize>(Word(word)))
                .collect::<Result<Vec<_>, _>>()
        };

        match name {
            "" => {}
            "help" | "h" => output::line(HELP),
            "break" | "b" if rest.is_empty() => self.list_breakpoints(0),
            "break" | "b" => self.add_breakpoint(rest.trim())?,
            "delete" | "d" => self.delete(numbers()?.first().copied())?,
            "step" | "s" => {
                return Ok(
                    self.run_to(Goal::Line { from: Position::of(pause, 0), skips_calls: false })
                );
            }
            "next" | "n" => {
                return Ok(
                    self.run_to(Goal::Line { from: Position::of(pause, 0), skips_calls: true })
                );
            }
            "stepi" | "si" => return Ok(self.run_to(Goal::Operator)),
            "finish" => {
                return Ok(self.run_to(Goal::Caller { of: Position::of(pause, self.frame) }));
            }
            "continue" | "c" => return Ok(Break(Ok(()))),
            "quit" | "q" if matches!(pause.reason(), Reason::Trap(_)) => return Ok(Break(Ok(()))),
            "quit" | "q" => return Ok(Break(Err(Trap::Interrupted.into()))),
            "backtrace" | "bt" => {
                pause.frames().take(*numbers()?.first().unwrap_or(&100)).enumerate().for_each(show)
            }
            "frame" | "f" => {
                let index = *numbers()?.first().unwrap_or(&self.frame);
                self.frame = Some(index)
                    .filter(|&index| index < pause.depth())
                    .ok_or_else(|| Stop::Error(format!("there is no frame {index}")))?;
                self.show_frame(pause);
            }
            "locals" | "l" => list("local", pause.locals(self.frame))?,
            "operands" | "o" => list("operand", pause.operands(self.frame))?,
            "globals" | "g" => list("global", pause.globals(self.frame))?,
            "memory" | "m" => match numbers()?[..] {
                [address] => self.show_memory(pause, address, 64)?,
                [address, length] => self.show_memory(pause, address, length)?,
                _ => {
                    return Err(Stop::Error(
                        "`memory` takes an address, and perhaps a length".into(),
                    ));
                }
            },
            _ => {
                return Err(Stop::Error(format!(
                    "{name:?} is no command of the debugger; try `help`"
                )));
            }
        }
        Ok(Continue(()))
    }

    fn run_to(&mut self, goal: Goal) -> ControlFlow<updraft::Result<()>> {
        self.goal = goal;
        self.program.breakpoints.set_stepping(true);
        Break(Ok(()))
    }

    fn show_frame(&self, pause: &Pause<'_>) {
        let Some(frame) = pause.frames().nth(self.frame) else { return };
        let (module, function, offset) =
            (self.program.module_of(&frame), frame.func_index(), frame.module_offset());
        show((self.frame, frame));
        if let Some(operator) =
            module.and_then(|(_, module)| diagnostics::operator_text(&module, function, offset))
        {
            output::line(format_args!("   => {operator}"));
        }
    }

    fn show_memory(&self, pause: &Pause<'_>, address: usize, length: usize) -> Result<(), Stop> {
        let bytes = pause.read_memory(self.frame, address as u64, length);
        inspect::print_bytes(address, &bytes);
        if bytes.len() < length {
            return Err(Stop::Error(format!("{:#x} is outside the memory", address + bytes.len())));
        }
        Ok(())
    }
}

fn show((index, frame): (usize, Frame)) {
    output::line(format_args!("{index:>4}: {frame}"));
    frame.symbols().iter().for_each(|symbol| output::line(format_args!("        {symbol}")));
}

fn list(what: &str, values: Option<Vec<Value>>) -> Result<(), Stop> {
    let values = values
        .ok_or_else(|| Stop::Error(format!("the {what}s are not known here; try `frame 1`")))?;
    if values.is_empty() {
        output::line(format_args!("no {what}s"));
    }
    values
        .iter()
        .enumerate()
        .for_each(|(index, value)| output::line(format_args!("{what} {index}: {value:#}")));
    Ok(())
}

/// A buffer would take the guest's input with it.
fn read_one_line() -> rustyline::Result<String> {
    let (mut line, mut byte) = (Vec::new(), [0]);
    while byte != *b"\n" && rustix::io::read(io::stdin(), &mut byte).map_err(io::Error::from)? == 1
    {
        line.extend(byte);
    }
    if line.is_empty() {
        Err(ReadlineError::Eof)
    } else {
        Ok(String::from_utf8_lossy(&line).into_owned())
    }
}
