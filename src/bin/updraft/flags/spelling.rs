//! The words of a command line, rewritten in the one form that `clap` knows.
//!
//! Every word has its effect or is an error: a flag that was dropped would run a guest without its
//! limit, or pass a test that never ran. Only the flags in [`D8_FLAGS`] are ignored.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use clap::{Arg, Command};

use super::groups::LIMITS;
use super::wasmtime;
use crate::output;
use crate::stop::Stop;

/// The flags of d8 that cannot matter here. Those for JavaScript and for V8's test runner may be on
/// or off. Those for its tiers must have the setting given, which is how Updraft works anyway.
const D8_FLAGS: [(&str, Option<bool>); 15] = [
    ("abort-on-contradictory-flags", None),
    ("allow-natives-syntax", None),
    ("fuzzing", None),
    ("hard-abort", None),
    ("harmony", None),
    ("maglev", None),
    ("opt", None),
    ("sparkplug", None),
    ("testing-d8-test-runner", None),
    ("turbofan", None),
    ("expose-wasm", Some(true)),
    ("liftoff", Some(true)),
    ("liftoff-only", Some(true)),
    ("wasm-dynamic-tiering", Some(false)),
    ("wasm-tier-up", Some(false)),
];

/// What to add to the error for a word that may have been meant for the guest.
pub const GUEST_ARGUMENTS: &str =
    "Arguments for the guest go after `--`, or after the file in `updraft run FILE ARGS...`.";

/// Gives each flag as `--name` or `--name=value`. Of a switch, only the last setting remains. With
/// `is_run`, the first file is the only one, and the words after it come out after a `--`.
pub fn normalize(
    command: &Command,
    mut words: impl Iterator<Item = OsString>,
    is_run: bool,
) -> Result<Vec<OsString>, Stop> {
    let mut line = Line { command, words: Vec::new(), has_file: false };
    while let Some(word) = words.next() {
        if let Some(flags) = wasmtime::translate(&word, &mut words)? {
            flags.into_iter().for_each(|flag| line.push_translated(flag));
        } else if let Some(flag) = Flag::split(&word) {
            line.push_flag(&flag, &mut words)?;
            if is_run && flag.name == "module" {
                break;
            }
        } else if is_run {
            line.words.extend(if word == "--" { words.next().map(as_file) } else { Some(word) });
            break;
        } else if word == "--" {
            break;
        } else {
            line.has_file = true;
            line.words.push(word);
        }
    }
    line.words.push("--".into());
    line.words.extend(words);
    Ok(line.words)
}

/// Keeps `clap` from reading a file's name as a flag.
fn as_file(name: OsString) -> OsString {
    let is_like_flag = name.as_bytes().starts_with(b"-") && name != "-";
    if is_like_flag { [OsStr::new("./"), &name].into_iter().collect() } else { name }
}

/// The words so far.
struct Line<'a> {
    command: &'a Command,
    words: Vec<OsString>,
    has_file: bool,
}

impl Line<'_> {
    fn push_flag(
        &mut self,
        flag: &Flag<'_>,
        rest: &mut impl Iterator<Item = OsString>,
    ) -> Result<(), Stop> {
        match flag.find(self.command) {
            Some((arg, true)) if takes_value(arg) => {
                let mut spelled = OsString::from(format!("--{}", long(arg)));
                match flag.value {
                    Some(value) => spelled.extend([OsStr::new("="), value]),
                    None if arg.is_require_equals_set() => {}
                    None => spelled.extend(["=".into(), value_after(&flag.typed, rest)?]),
                }
                self.words.push(spelled);
            }
            Some((arg, false)) if takes_value(arg) && !arg.is_require_equals_set() => {
                let (typed, long) = (&flag.typed, long(arg));
                return Err(Stop::Usage(format!(
                    "{typed}: --{long} takes a value and has no opposite"
                )));
            }
            Some((arg, is_on)) => self.set_switch(base(arg), is_on == flag.truth()?),
            None if flag.is_harmless()? => {}
            None => return Err(self.unknown(flag)),
        }
        Ok(())
    }

    fn push_translated(&mut self, flag: wasmtime::Translated) {
        match flag {
            wasmtime::Translated::Switch(name, is_on) => self.set_switch(&name, is_on),
            wasmtime::Translated::Value(word) => self.words.push(word.into()),
        }
    }

    fn set_switch(&mut self, base: &str, is_on: bool) {
        let (on, off) = (format!("--{base}"), format!("--no-{base}"));
        self.words.retain(|word| Flag::split(word).is_none_or(|f| f.typed != on && f.typed != off));
        let spelled = if is_on { on } else { off };
        if flags(self.command).any(|arg| spelled[2..] == *long(arg)) {
            self.words.push(spelled.into());
        }
    }

    fn unknown(&self, flag: &Flag<'_>) -> Stop {
        let meant = wasmtime::group_of(&flag.name).map(|group| format!("{group} {}", flag.name));
        let advice = match meant.or_else(|| flag.nearest(self.command)) {
            Some(meant) => format!("did you mean {meant}?"),
            None => "--help lists the flags".to_owned(),
        };
        let guest = if self.has_file { format!("\n{GUEST_ARGUMENTS}") } else { String::new() };
        Stop::Usage(format!("unknown flag {}; {advice}{guest}", output::name(&flag.typed)))
    }
}

/// The next word as the value of `flag`. It must not be a flag, which would lose its effect.
pub fn value_after(
    flag: &str,
    rest: &mut impl Iterator<Item = OsString>,
) -> Result<OsString, Stop> {
    let value = rest.next().ok_or_else(|| Stop::Usage(format!("{flag} needs a value")))?;
    if matches!(value.as_bytes(), [b'-', second, ..] if !second.is_ascii_digit()) {
        let value = output::path(value.as_ref());
        return Err(Stop::Usage(format!(
            "{flag} needs a value, and {value} is a flag; if it is the value, write {flag}={value}"
        )));
    }
    Ok(value)
}

struct Flag<'a> {
    /// As it was typed, without the value.
    typed: String,
    /// Without the leading dashes, and with dashes for underscores.
    name: String,
    value: Option<&'a OsStr>,
}

impl<'a> Flag<'a> {
    fn split(word: &'a OsStr) -> Option<Self> {
        if word == "-" || word == "--" {
            return None;
        }
        let mut parts = word.as_bytes().splitn(2, |&byte| byte == b'=');
        let typed = String::from_utf8_lossy(parts.next()?).into_owned();
        let name = typed.strip_prefix("--").or(typed.strip_prefix('-'))?;
        let name = name.replace('_', "-").replacen("experimental-wasm-", "wasm-", 1);
        Some(Self { typed, name, value: parts.next().map(OsStr::from_bytes) })
    }

    /// The name as it stands, and then without its negation if it has one, which `false` marks.
    fn readings(&self) -> impl Iterator<Item = (&str, bool)> {
        let negated = self.name.strip_prefix("no-").or(self.name.strip_prefix("no"));
        [(self.name.as_str(), true)].into_iter().chain(negated.map(|name| (name, false)))
    }

    /// The flag that this names, and whether it is named without a negation.
    fn find<'c>(&self, command: &'c Command) -> Option<(&'c Arg, bool)> {
        self.readings().find_map(|(name, is_on)| {
            let is_short = |arg: &Arg| arg.get_short().is_some_and(|c| name.chars().eq([c]));
            flags(command).find(|arg| base(arg) == name || is_short(arg)).map(|arg| (arg, is_on))
        })
    }

    fn is_harmless(&self) -> Result<bool, Stop> {
        let known = self.readings().find_map(|(name, is_on)| {
            D8_FLAGS.iter().find(|(known, _)| *known == name).map(|&(_, needed)| (needed, is_on))
        });
        let Some((needed, is_on)) = known else { return Ok(false) };
        let setting = is_on == self.truth()?;
        Ok(needed.is_none_or(|needed| needed == setting))
    }

    /// The flag of ours for which this is most likely a slip.
    fn nearest(&self, command: &Command) -> Option<String> {
        let guesses = self.readings().flat_map(|(name, is_on)| {
            flags(command).filter_map(move |arg| Some((slip(name, arg)?, is_on, arg)))
        });
        let (_, is_on, arg) = guesses.min_by_key(|&(distance, ..)| distance)?;
        Some(format!("--{}{}", if is_on || takes_value(arg) { "" } else { "no-" }, base(arg)))
    }

    fn truth(&self) -> Result<bool, Stop> {
        match self.value.map(OsStr::as_bytes) {
            None | Some(b"true" | b"1") => Ok(true),
            Some(b"false" | b"0") => Ok(false),
            Some(_) => Err(Stop::Usage(format!("{} takes no value but true or false", self.typed))),
        }
    }
}

/// The flags that can be typed. A hidden one with a value is what a `-W` option becomes.
fn flags(command: &Command) -> impl Iterator<Item = &Arg> {
    let is_typed =
        |arg: &&Arg| arg.get_long().is_some() && !(arg.is_hide_set() && takes_value(arg));
    command.get_arguments().filter(is_typed)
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
    (distance <= tolerance || (is_limit && overlaps())).then_some(distance)
}
