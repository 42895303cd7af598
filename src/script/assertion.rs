//! Decides assertions. One about an error holds only for an error of the kind that it names.

use wast::{QuoteWat, WastDirective, WastExecute, WastRet};

use super::runner::{Outcome, Runner};
use super::{pattern, syntax, value};
use crate::text::Source;
use crate::{Error, ErrorKind, ModuleErrorKind, Result, Trap, Val};

impl<T: 'static> Runner<T> {
    pub(super) fn assert(
        &mut self,
        command: WastDirective<'_>,
        source: &Source<'_>,
    ) -> Result<Outcome> {
        use WastDirective as Command;
        match command {
            Command::AssertReturn { exec, results, .. } => {
                let actual = self.execute(exec, source);
                self.expect_values(actual, &results)
            }
            Command::AssertTrap { exec, message, .. } => {
                self.expect_error(exec, source, "trap", message, is_trap)
            }
            Command::AssertExhaustion { call, message, .. } => {
                let is_overflow = |error: &Error| error.trap() == Some(Trap::StackOverflow);
                let call = WastExecute::Invoke(call);
                self.expect_error(call, source, "stack overflow", message, is_overflow)
            }
            Command::AssertException { exec, .. } => {
                let is_thrown = |error: &Error| matches!(error.kind(), ErrorKind::Exception(_));
                self.expect_error(exec, source, "an exception", "", is_thrown)
            }
            Command::AssertUnlinkable { module, message, .. } => {
                let is_link = |error: &Error| matches!(error.kind(), ErrorKind::Link(_));
                self.expect_error(WastExecute::Wat(module), source, "link error", message, is_link)
            }
            Command::AssertInvalid { mut module, message, .. } => self.expect_refusal(
                syntax::encode(source, &mut module)?,
                "an invalid module",
                message,
            ),
            Command::AssertMalformed { mut module, message, .. } => {
                self.expect_malformed(&mut module, message)
            }
            Command::AssertSuspension { .. } => Err(Error::msg("stack switching is not supported")),
            _ => Err(Error::msg("assertions about custom sections are not supported")),
        }
    }

    fn expect_values(
        &mut self,
        actual: Result<Vec<Val>>,
        expected: &[WastRet<'_>],
    ) -> Result<Outcome> {
        let expected = expected.iter().map(pattern::checkable).collect::<Result<Vec<_>>>()?;
        let store = &*self.store_mut();
        let actual = match actual {
            Ok(values) => {
                let mut pairs = expected.iter().zip(&values);
                if values.len() == expected.len()
                    && pairs.all(|(pattern, value)| pattern::matches(store, pattern, value))
                {
                    return Ok(Outcome::Passed);
                }
                list(values.iter().enumerate().map(|(index, value)| {
                    let shape = expected.get(index).and_then(|pattern| pattern::shape(pattern));
                    value::format_constant(store, value, shape)
                }))
            }
            Err(error) => describe(error)?,
        };
        Ok(Outcome::Mismatch { expected: list(expected.into_iter().map(pattern::format)), actual })
    }

    fn expect_error(
        &mut self,
        action: WastExecute<'_>,
        source: &Source<'_>,
        kind: &str,
        message: &str,
        is_of_kind: fn(&Error) -> bool,
    ) -> Result<Outcome> {
        let instantiates = matches!(action, WastExecute::Wat(_));
        let actual = self.execute(action, source).map(|values| match instantiates {
            true => "an instance".to_owned(),
            false => {
                list(values.iter().map(|value| value::format_constant(&self.store, value, None)))
            }
        });
        judge_error(actual, kind, message, is_of_kind)
    }

    /// Decoding and validation are one pass, so a module that assembles may be refused by either.
    fn expect_malformed(&mut self, module: &mut QuoteWat<'_>, message: &str) -> Result<Outcome> {
        match crate::text::encode(module) {
            Ok(binary) => self.expect_refusal(binary, "a malformed module", message),
            Err(_) => Ok(Outcome::Passed),
        }
    }

    /// The message is not compared: the specification leaves the wording to the engine.
    fn expect_refusal(&mut self, binary: Vec<u8>, kind: &str, message: &str) -> Result<Outcome> {
        let actual = match self.compile(binary) {
            Ok(_) => "a valid module".to_owned(),
            Err(error) if is_refusal(&error) => return Ok(Outcome::Passed),
            Err(error) => describe(error)?,
        };
        Ok(Outcome::Mismatch { expected: format!("{kind} ({message:?})"), actual })
    }
}

pub(super) fn is_trap(error: &Error) -> bool {
    error.trap().is_some_and(|trap| trap != Trap::Interrupted)
}

/// `actual` is an error, or says what came in its place.
pub(super) fn judge_error(
    actual: Result<String>,
    kind: &str,
    message: &str,
    is_of_kind: fn(&Error) -> bool,
) -> Result<Outcome> {
    let actual = match actual {
        Err(error) if is_of_kind(&error) && has_message(&error, message) => {
            return Ok(Outcome::Passed);
        }
        actual => actual.or_else(describe)?,
    };
    let expected = if message.is_empty() { kind.to_owned() } else { format!("{kind} {message:?}") };
    Ok(Outcome::Mismatch { expected, actual })
}

/// A trap may also be expected in wasmtime's words, which tell fewer kinds apart.
fn has_message(error: &Error, expected: &str) -> bool {
    let own = error.to_string();
    let in_wasmtime: &[&str] = match error.trap() {
        None => return own.contains(expected),
        Some(Trap::Unreachable) => &["wasm `unreachable` instruction executed"],
        Some(Trap::OutOfFuel) => &["all fuel consumed by WebAssembly"],
        Some(Trap::WaitOnUnsharedMemory) => &["atomic wait on non-shared memory"],
        Some(Trap::HeapExhausted) => &["allocation size too large"],
        Some(Trap::TableOutOfBounds | Trap::UndefinedElement) => {
            &["undefined element: out of bounds table access"]
        }
        Some(
            Trap::NullFunction
            | Trap::NullStruct
            | Trap::NullArray
            | Trap::NullI31
            | Trap::NullException,
        ) => &["null reference"],
        Some(Trap::UnalignedPointer) => {
            &["unaligned pointer", "realloc return: result not aligned"]
        }
        Some(Trap::ValueOutOfBounds) => &[
            "list content out-of-bounds",
            "realloc return: beyond end of memory",
            "string content out-of-bounds",
            "string pointer/length out of bounds of memory",
        ],
        Some(_) => &[],
    };
    in_wasmtime.iter().chain([&&*own]).any(|words| format!("wasm trap: {words}").contains(expected))
}

/// Whether the module itself is at fault, and not a limit of ours or the system.
pub(super) fn is_refusal(error: &Error) -> bool {
    use ModuleErrorKind::{Component, Feature, Invalid};
    matches!(error.kind(), ErrorKind::Module(cause) if matches!(cause.kind(), Invalid | Feature | Component))
}

/// Describes what the guest did. What the host did to it is passed on, as it decides nothing.
pub(super) fn describe(error: Error) -> Result<String> {
    match error.kind() {
        ErrorKind::Host(_) | ErrorKind::Trap(Trap::Interrupted) => Err(error),
        ErrorKind::Trap(_) => Ok(format!("trap {:?}", error.to_string())),
        _ => Ok(format!("error: {error}")),
    }
}

pub(super) fn list(values: impl Iterator<Item = String>) -> String {
    let values: Vec<_> = values.collect();
    if values.is_empty() { "no result".to_owned() } else { values.join(" ") }
}
