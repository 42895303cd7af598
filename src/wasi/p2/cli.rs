//! `wasi:cli`: the arguments, the environment and the standard streams.

use std::io::{IoSlice, IsTerminal};
use std::sync::Arc;

use super::bindings::wasi::cli::terminal_input::{HostTerminalInput, TerminalInput};
use super::bindings::wasi::cli::terminal_output::{HostTerminalOutput, TerminalOutput};
use super::bindings::wasi::cli::*;
use super::events::Events;
use super::streams::{FILE_PIECE_BYTES, Flow, InputStream, OutputStream, Sink, StreamEnd};
use crate::component::Resource as Handle;
use crate::wasi::failure::{Errno, Failure};
use crate::wasi::resource::Resource;
use crate::wasi::{BrokenPipe, I32Exit, WasiCtx};
use crate::{Error, Result, format_err};

fn text(bytes: &[u8], what: &str) -> Result<String> {
    let refuse =
        |_| format_err!("a component takes only UTF-8, and {what} is \"{}\"", bytes.escape_ascii());
    str::from_utf8(bytes).map(Into::into).map_err(refuse)
}

impl environment::Host for WasiCtx {
    fn get_arguments(&mut self) -> Result<Vec<String>> {
        self.args.iter().map(|argument| text(argument, "an argument")).collect()
    }

    fn get_environment(&mut self) -> Result<Vec<(String, String)>> {
        let split = |variable: &Vec<u8>| {
            let (name, value) =
                variable.split_at(variable.iter().take_while(|&&byte| byte != b'=').count());
            let name = text(name, "the name of a variable")?;
            // The value may be a secret, so the message leaves it out.
            let value = String::from_utf8(value[1..].into());
            let value = value.map_err(|_| {
                format_err!("a component takes only UTF-8, and the value of {name} is not")
            })?;
            Ok((name, value))
        };
        self.environment.iter().map(split).collect()
    }

    fn initial_cwd(&mut self) -> Result<Option<String>> {
        Ok(None)
    }
}

impl exit::Host for WasiCtx {
    fn exit(&mut self, status: Result<(), ()>) -> Result<()> {
        self.exit_with_code(status.is_err().into())
    }

    fn exit_with_code(&mut self, code: u8) -> Result<()> {
        self.p2.events.waiter().check().map_err(Failure::into_error)?;
        Err(Error::new(I32Exit(code.into())))
    }
}

/// A write returns when it is done, as in preview 1, so nothing is lost when the guest ends.
pub(super) struct Unbuffered(pub Arc<Resource>);

impl Sink for Unbuffered {
    fn room(&mut self) -> Flow<usize> {
        Ok(FILE_PIECE_BYTES)
    }

    fn write(&mut self, events: &mut Events, bytes: Vec<u8>) -> Flow {
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            match self.0.write(events.waiter(), &mut [IoSlice::new(rest)], true) {
                Ok(0) => return Err(StreamEnd::Closed),
                Err(Failure::Errno(Errno::PIPE)) if self.0.is_standard_stream() => {
                    return Err(StreamEnd::Stop(Error::new(BrokenPipe)));
                }
                written => rest = &rest[written?..],
            }
        }
        Ok(())
    }
}

impl WasiCtx {
    fn standard_stream(&mut self, number: usize) -> Result<Arc<Resource>> {
        let closed = || format_err!("a module with this context has closed descriptor {number}");
        self.table.resources().swap_remove(number).ok_or_else(closed)
    }

    fn standard_output(&mut self, number: usize) -> Result<Handle<OutputStream>> {
        let stream = OutputStream::new(Unbuffered(self.standard_stream(number)?));
        Ok(self.p2.table.push(stream)?)
    }

    /// A terminal has no functions, so it needs no place in the table.
    fn terminal<T>(&mut self, number: usize) -> Result<Option<Handle<T>>> {
        let is_terminal = self.standard_stream(number)?.host_fd().is_ok_and(|fd| fd.is_terminal());
        Ok(is_terminal.then(|| Handle::new_own(0)))
    }
}

impl stdin::Host for WasiCtx {
    fn get_stdin(&mut self) -> Result<Handle<InputStream>> {
        let stream = InputStream::new(self.standard_stream(0)?);
        Ok(self.p2.table.push(stream)?)
    }
}

impl stdout::Host for WasiCtx {
    fn get_stdout(&mut self) -> Result<Handle<OutputStream>> {
        self.standard_output(1)
    }
}

impl stderr::Host for WasiCtx {
    fn get_stderr(&mut self) -> Result<Handle<OutputStream>> {
        self.standard_output(2)
    }
}

impl terminal_stdin::Host for WasiCtx {
    fn get_terminal_stdin(&mut self) -> Result<Option<Handle<TerminalInput>>> {
        self.terminal(0)
    }
}

impl terminal_stdout::Host for WasiCtx {
    fn get_terminal_stdout(&mut self) -> Result<Option<Handle<TerminalOutput>>> {
        self.terminal(1)
    }
}

impl terminal_stderr::Host for WasiCtx {
    fn get_terminal_stderr(&mut self) -> Result<Option<Handle<TerminalOutput>>> {
        self.terminal(2)
    }
}

impl terminal_input::Host for WasiCtx {}
impl terminal_output::Host for WasiCtx {}

impl HostTerminalInput for WasiCtx {
    fn drop(&mut self, _: Handle<TerminalInput>) -> Result<()> {
        Ok(())
    }
}

impl HostTerminalOutput for WasiCtx {
    fn drop(&mut self, _: Handle<TerminalOutput>) -> Result<()> {
        Ok(())
    }
}
