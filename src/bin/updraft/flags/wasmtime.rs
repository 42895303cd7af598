//! wasmtime's `-W` and `-S` options, translated into the flags that do the same here.

use std::ffi::{OsStr, OsString};

use updraft::Feature;

use super::{spelling, values};
use crate::output;
use crate::stop::Stop;

pub enum Translated {
    Switch(String, bool),
    /// `--name=value`.
    Value(String),
}

/// What an option means here. Each name is that of a flag.
#[derive(Clone, Copy)]
enum Meaning {
    Switch(&'static str),
    Number(&'static str),
    Time(&'static str),
    /// It turns on something that is never off.
    AlwaysOn,
}

struct Group {
    short: &'static str,
    long: &'static str,
    options: &'static [(&'static str, Meaning)],
    /// Whether the name of each [`Feature`] is an option too.
    has_features: bool,
}

const GROUPS: [Group; 2] = [
    Group {
        short: "-W",
        long: "--wasm",
        options: &[
            ("fuel", Meaning::Number("fuel")),
            ("timeout", Meaning::Time("timeout")),
            ("max-memory-size", Meaning::Number("memory-bytes")),
            ("max-table-elements", Meaning::Number("wasm-max-table-size")),
            ("max-wasm-stack", Meaning::Number("stack-bytes")),
            ("unknown-imports-trap", Meaning::Switch("unknown-imports-trap")),
            ("nan-canonicalization", Meaning::Switch("canonicalize-nans")),
            ("all-proposals", Meaning::AlwaysOn),
            ("component-model", Meaning::AlwaysOn),
            ("shared-memory", Meaning::AlwaysOn),
        ],
        has_features: true,
    },
    Group {
        short: "-S",
        long: "--wasi",
        options: &[
            ("inherit-env", Meaning::Switch("inherit-env")),
            ("inherit-network", Meaning::Switch("inherit-network")),
            ("allow-ip-name-lookup", Meaning::AlwaysOn),
            ("cli", Meaning::AlwaysOn),
            ("http", Meaning::AlwaysOn),
            ("tcp", Meaning::AlwaysOn),
            ("udp", Meaning::AlwaysOn),
            ("threads", Meaning::AlwaysOn),
        ],
        has_features: false,
    },
];

/// The flags for `word`, if it starts a list of options: `-W a,b=c`, `-Wa`, `-W=a` or `--wasm=a`.
pub fn translate(
    word: &OsStr,
    rest: &mut impl Iterator<Item = OsString>,
) -> Result<Option<Vec<Translated>>, Stop> {
    let word = word.to_string_lossy();
    let Some((group, attached)) = GROUPS.iter().find_map(|group| {
        let after_long =
            word.strip_prefix(group.long).filter(|s| s.is_empty() || s.starts_with('='));
        Some((group, after_long.or(word.strip_prefix(group.short))?))
    }) else {
        return Ok(None);
    };
    let list = match attached {
        "" => spelling::value_after(&word, rest)?.to_string_lossy().into_owned(),
        _ => attached.strip_prefix('=').unwrap_or(attached).to_owned(),
    };
    let flags = list.split(',').filter_map(|option| {
        let refuse =
            |cause| Stop::Usage(format!("{} {}: {cause}", group.short, output::name(option)));
        group.translate(option).map_err(refuse).transpose()
    });
    flags.collect::<Result<_, _>>().map(Some)
}

/// `-W` or `-S`, if `name` is an option of theirs.
pub fn group_of(name: &str) -> Option<&'static str> {
    GROUPS.iter().find(|group| group.meaning(name).is_some()).map(|group| group.short)
}

/// The options of each group, for `--help`.
pub fn help() -> String {
    let lines = GROUPS.iter().map(|group| {
        let rows: Vec<_> = group.names().chunks(5).map(|row| row.join(", ")).collect();
        format!("\n  {}, {}  {}", group.short, group.long, rows.join(",\n              "))
    });
    format!("wasmtime's options, as in -W fuel=1000,simd=n:{}", lines.collect::<String>())
}

impl Group {
    fn meaning(&self, name: &str) -> Option<Meaning> {
        self.options.iter().find(|(known, _)| *known == name).map(|&(_, meaning)| meaning)
    }

    fn names(&self) -> Vec<&str> {
        let names = self.options.iter().map(|&(name, _)| name);
        names.chain(self.has_features.then_some("FEATURE")).collect()
    }

    fn translate(&self, option: &str) -> Result<Option<Translated>, String> {
        let (name, value) = option.split_once('=').map_or((option, None), |(n, v)| (n, Some(v)));
        let text = value.unwrap_or_default();
        Ok(Some(match self.meaning(name) {
            Some(Meaning::Switch(flag)) => Translated::Switch(flag.to_owned(), truth(value)?),
            Some(Meaning::Number(flag)) => Translated::Value(format!("--{flag}={}", number(text)?)),
            Some(Meaning::Time(flag)) => {
                values::duration(text)?;
                Translated::Value(format!("--{flag}={text}"))
            }
            Some(Meaning::AlwaysOn) if truth(value)? => return Ok(None),
            Some(Meaning::AlwaysOn) => return Err("it cannot be turned off".into()),
            None if self.has_features && Feature::ALL.iter().any(|one| one.name() == name) => {
                Translated::Switch(format!("wasm-{name}"), truth(value)?)
            }
            None if option == "help" => Translated::Switch("help".into(), true),
            None => return Err(format!("unknown option; there are {}", self.names().join(", "))),
        }))
    }
}

fn truth(value: Option<&str>) -> Result<bool, &'static str> {
    match value {
        None | Some("y" | "yes" | "true") => Ok(true),
        Some("n" | "no" | "false") => Ok(false),
        Some(_) => Err("expected y or n"),
    }
}

fn number(text: &str) -> Result<u64, &'static str> {
    let text = text.replace('_', "");
    let (digits, radix) = text.strip_prefix("0x").map_or((&*text, 10), |digits| (digits, 16));
    u64::from_str_radix(digits, radix).or(Err("expected a number, such as 65536 or 0x1_0000"))
}
