//! What the commands of `-e` and the prompt do.

use std::path::PathBuf;

use updraft::script::Outcome;
use updraft::{Extern, diagnostics};

use crate::call::{call_and_print, parse_arguments};
use crate::command::{self, Command, Word};
use crate::shell::Shell;
use crate::stop::Stop;
use crate::{output, text};

pub const BUILT_IN: [&str; 8] =
    ["break", "disassemble", "exports", "help", "load", "memory", "quit", "trace"];

const HELP: &str = r#"fib(30)                 call an export; the newest module that has the name is used
lib.add(1, 2.5)         call an export of the module loaded from lib.wasm, or named $lib
dot(f32x4 1 2 3 4)      pass a vector; other values: -1, 0xff, 1e-3, nan, inf, null
greet("you", [1, 2])    a component takes and gives values in WAVE
counter                 read an exported global
(module ...)            define a module; input goes on until the parentheses close
(assert_return ...)     any other command of a .wast script: invoke, get, register, ...
load("x.wasm")          run a module or a script, as the command line does
exports()               list the exports of every module, or with exports(lib) of one
memory(1024, 64)        show 64 bytes at an address; memory(name, 1024, 64) picks the memory
disassemble(fib)        show the machine code of a function, by its name or its index
trace(fib)              show its value stack after each operator
break(fib)              with --debug, pause at a function, at 0xOFFSET or at "FILE:LINE"
help                    show this text
quit()                  leave, as Ctrl-D does; quit(3) sets the exit status
Tab completes names. Ctrl-C stops a running guest and keeps what is loaded."#;

impl Shell {
    /// Evaluates the commands in `source` up to the first error. It starts after `lines` lines of
    /// the input that is called `label`.
    pub fn evaluate(&mut self, label: &str, lines: usize, source: &str) -> Result<(), Stop> {
        let mut position = 0;
        while let Some(command) = command::next(source, &mut position)? {
            match command {
                Command::Script(script, before) => self.script(label, lines + before, script),
                Command::Name(name) => match self.find_export(name) {
                    Some(item) if !matches!(name.0, "help" | "exports" | "quit") => self.show(item),
                    None if !BUILT_IN.contains(&name.0)
                        && let Some((_, export)) = self.find_component_function(name)? =>
                    {
                        output::line(export.ty);
                        Ok(())
                    }
                    _ => self.built_in(name, &[]),
                },
                Command::Call(name, arguments) => self.call(name, &arguments),
            }
            .or_else(Stop::unless_success)?;
        }
        Ok(())
    }

    fn script(&mut self, label: &str, lines: usize, source: &str) -> Result<(), Stop> {
        let tally = &mut self.tally;
        let report = |line, outcome| {
            match outcome {
                Outcome::Returned(values) => values.iter().for_each(output::line),
                Outcome::Failed(error) => {
                    let cited = text::cite_instruction(label, source, &error);
                    cited.unwrap_or(error.into()).unless_success()?;
                }
                verdict => tally.count(label, lines + line, verdict),
            }
            Ok(())
        };
        self.watchdog.watch(&mut self.runner, |runner| runner.run(label, source, report))
    }

    /// An export hides a built-in command of its name for the arguments that it accepts.
    fn call(&mut self, name: Word<'_>, arguments: &[Word<'_>]) -> Result<(), Stop> {
        let is_built_in = BUILT_IN.contains(&name.0);
        let function = match self.find_export(name) {
            Some(Extern::Func(function)) if name.0 != "quit" => function,
            Some(_) if !is_built_in => {
                return Err(Stop::Error(format!("{} is not a function", name.0)));
            }
            None if name.0 != "quit"
                && let Some((instance, export)) = self.find_component_function(name)? =>
            {
                return match export.parse_arguments(arguments) {
                    Ok(values) => self.watchdog.watch(&mut self.runner, |runner| {
                        export.call_and_print(runner.store_mut(), instance, &values)
                    }),
                    Err(_) if is_built_in => self.built_in(name, arguments),
                    Err(stop) => Err(stop),
                };
            }
            _ => return self.built_in(name, arguments),
        };
        let store = self.runner.store_mut();
        match parse_arguments(store, name.0, &function.ty(&*store), arguments) {
            Ok(values) => self.watchdog.watch(&mut self.runner, |runner| {
                call_and_print(runner.store_mut(), function, &values)
            }),
            Err(_) if is_built_in => self.built_in(name, arguments),
            Err(stop) => Err(stop),
        }
    }

    fn built_in(&mut self, name: Word<'_>, arguments: &[Word<'_>]) -> Result<(), Stop> {
        match (name.0, arguments) {
            ("help", []) => {
                output::line(HELP);
                Ok(())
            }
            ("quit" | "exit", []) => Err(Stop::Quit(0)),
            ("quit" | "exit", [status]) => Err(Stop::Quit(number(*status)?)),
            ("load", [path]) => {
                let path = PathBuf::from(path.unquoted());
                if let Some(tally) = self.run_loaded(&path, self.load(&path, false)?, None)? {
                    output::line(tally);
                    self.tally += tally;
                }
                Ok(())
            }
            ("exports", [] | [_]) => self.list_exports(arguments.first().copied()),
            ("memory", [address]) => self.dump_memory(None, number(*address)?, 64),
            ("memory", [address, length]) => {
                self.dump_memory(None, number(*address)?, number(*length)?)
            }
            ("memory", [memory, address, length]) => {
                self.dump_memory(Some(*memory), number(*address)?, number(*length)?)
            }
            ("break", [place]) => match self.compiler.console() {
                Some(mut console) => console.add_breakpoint(&place.unquoted()),
                None => {
                    Err(Stop::Error("only code that was compiled with --debug can pause".into()))
                }
            },
            ("disassemble", [function]) => self.print_function(*function, diagnostics::listing),
            ("trace", [function]) => self.print_function(*function, diagnostics::trace),
            (name, _) if BUILT_IN.contains(&name) => {
                let usage = HELP.lines().find(|line| line.starts_with(name)).unwrap_or_default();
                Err(Stop::Error(format!("wrong arguments for {name}\n{usage}")))
            }
            _ => Err(self.no_such_export(name)),
        }
    }
}

/// A decimal or hexadecimal number.
pub fn number<N: TryFrom<i64>>(Word(text): Word<'_>) -> Result<N, Stop> {
    let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |digits| (digits, 16));
    let number = i64::from_str_radix(digits, radix).ok().and_then(|number| number.try_into().ok());
    number.ok_or_else(|| Stop::Error(format!("{text:?} is not a number in the range needed here")))
}
