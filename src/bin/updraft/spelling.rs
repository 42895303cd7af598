//! V8's spellings of a flag, rewritten as the one that `clap` knows.
//!
//! A command line from a V8 bug report is full of flags that mean nothing here, so an unknown flag
//! is only a warning. One that looks like a slip for a flag of ours is an error, or a mistyped
//! limit would let a guest run unguarded.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use clap::{Arg, Command};

use crate::flags::LIMITS;
use crate::output;
use crate::stop::Stop;

/// Gives each flag as `--name` or `--name=value`. Of a switch, only the last setting remains.
pub fn normalize(
    command: &Command,
    mut arguments: impl Iterator<Item = OsString>,
) -> Result<Vec<OsString>, Stop> {
    let mut result = Vec::new();
    while let Some(argument) = arguments.next() {
        if argument == "--" {
            result.push(argument);
            result.extend(arguments);
            break;
        }
        let Some(flag) = Flag::split(&argument) else {
            result.push(argument);
            continue;
        };
        match flag.find(command) {
            Some((arg, true)) if takes_value(arg) => {
                let mut spelled = OsString::from(format!("--{}", long(arg)));
                let value = flag.value.map(OsStr::to_owned);
                let next = || if arg.is_require_equals_set() { None } else { arguments.next() };
                if let Some(value) = value.or_else(next) {
                    spelled.extend([OsStr::new("="), &value]);
                }
                result.push(spelled);
            }
            Some((arg, false)) if takes_value(arg) && !arg.is_require_equals_set() => {
                let (typed, long) = (flag.typed, long(arg));
                return Err(Stop::Usage(format!(
                    "{typed}: --{long} takes a value and has no opposite"
                )));
            }
            Some((arg, is_on)) => {
                set_switch(command, &mut result, base(arg), is_on == flag.truth()?)
            }
            None => refuse_or_warn(command, &flag)?,
        }
    }
    Ok(result)
}

struct Flag<'a> {
    /// As it was typed, without the value.
    typed: String,
    /// Without the leading dashes, and with dashes for underscores.
    name: String,
    value: Option<&'a OsStr>,
}

impl<'a> Flag<'a> {
    fn split(argument: &'a OsStr) -> Option<Self> {
        let mut parts = argument.as_bytes().splitn(2, |&byte| byte == b'=');
        let typed = String::from_utf8_lossy(parts.next()?).into_owned();
        let name =
            typed.strip_prefix("--").or(typed.strip_prefix('-').filter(|n| !n.is_empty()))?;
        let name = name.replace('_', "-").replacen("experimental-wasm-", "wasm-", 1);
        Some(Self { typed, name, value: parts.next().map(OsStr::from_bytes) })
    }

    /// The name without its negation, if it has one.
    fn negated(&self) -> Option<&str> {
        self.name.strip_prefix("no-").or(self.name.strip_prefix("no"))
    }

    /// The flag that this names, and whether it is named without a negation.
    fn find<'c>(&self, command: &'c Command) -> Option<(&'c Arg, bool)> {
        let named = |name: &str| {
            let is_short = |arg: &Arg| arg.get_short().is_some_and(|c| name.chars().eq([c]));
            flags(command).find(|arg| base(arg) == name || is_short(arg))
        };
        named(&self.name).map(|arg| (arg, true)).or_else(|| Some((named(self.negated()?)?, false)))
    }

    fn truth(&self) -> Result<bool, Stop> {
        match self.value.map(OsStr::as_bytes) {
            None | Some(b"true" | b"1") => Ok(true),
            Some(b"false" | b"0") => Ok(false),
            Some(_) => Err(Stop::Usage(format!("{} takes no value but true or false", self.typed))),
        }
    }
}

fn flags(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|arg| arg.get_long().is_some())
}

fn long(arg: &Arg) -> &str {
    arg.get_long().unwrap_or_default()
}

/// `clap` knows a switch that is on by default as `no-` and this.
fn base(arg: &Arg) -> &str {
    long(arg).strip_prefix("no-").unwrap_or(long(arg))
}

fn takes_value(arg: &Arg) -> bool {
    arg.get_action().takes_values()
}

fn set_switch(command: &Command, result: &mut Vec<OsString>, base: &str, is_on: bool) {
    let (on, off) = (format!("--{base}"), format!("--no-{base}"));
    result.retain(|earlier| Flag::split(earlier).is_none_or(|f| f.typed != on && f.typed != off));
    let spelled = if is_on { on } else { off };
    if flags(command).any(|arg| spelled[2..] == *long(arg)) {
        result.push(spelled.into());
    }
}

fn refuse_or_warn(command: &Command, flag: &Flag<'_>) -> Result<(), Stop> {
    let readings = [Some(("", flag.name.as_str())), flag.negated().map(|name| ("no-", name))];
    let guesses = readings.into_iter().flatten().flat_map(|(negation, name)| {
        flags(command).filter_map(move |arg| Some((slip(name, arg)?, negation, arg)))
    });
    let typed = output::name(&flag.typed);
    if let Some((_, negation, arg)) = guesses.min_by_key(|&(distance, ..)| distance) {
        let negation = if takes_value(arg) { "" } else { negation };
        let meant = base(arg);
        return Err(Stop::Usage(format!(
            "unknown flag {typed}; did you mean --{negation}{meant}?"
        )));
    }
    output::message(format_args!("warning: unknown flag {typed}; try --help for the flags"));
    Ok(())
}

/// How many edits `name` is from `arg`, if it is near enough to be a slip for it.
fn slip(name: &str, arg: &Arg) -> Option<usize> {
    // Case, dashes and the word "wasm" are what people misremember first.
    let letters = |name: &str| name.to_lowercase().replace("wasm", "").replace('-', "");
    let (typed, ours) = (letters(name), letters(base(arg)));
    let distance = strsim::damerau_levenshtein(&typed, &ours);
    let tolerance = match ours.len() {
        ..=2 => 0,
        3..=6 => 1,
        7..=10 => 2,
        _ => 3,
    };
    let overlaps = || typed.contains(&ours) || (typed.len() >= 3 && ours.contains(&typed));
    let is_limit = arg.get_help_heading() == Some(LIMITS);
    // V8's own flag for JavaScript code is no slip.
    let is_v8 = name == "print-code";
    (!is_v8 && (distance <= tolerance || (is_limit && overlaps()))).then_some(distance)
}
