//! The values of flags that are more than a number or a name.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, PartialEq)]
pub struct Directory {
    pub host: PathBuf,
    pub guest: String,
    pub is_read_only: bool,
}

fn split(text: &OsStr, separator: &str) -> (OsString, Option<OsString>) {
    let bytes = text.as_bytes();
    let part = |bytes| OsStr::from_bytes(bytes).to_owned();
    match bytes.windows(separator.len()).position(|window| window == separator.as_bytes()) {
        Some(at) => (part(&bytes[..at]), Some(part(&bytes[at + separator.len()..]))),
        None => (text.to_owned(), None),
    }
}

pub fn directory(text: &OsStr, is_read_only: bool) -> Result<Directory, &'static str> {
    let (host, guest) = split(text, "::");
    let guest = guest.as_ref().unwrap_or(&host).to_string_lossy().into_owned();
    if host.is_empty() || guest.is_empty() {
        return Err("expected a directory, and after any `::` a name");
    }
    Ok(Directory { host: host.into(), guest, is_read_only })
}

pub fn variable(text: OsString) -> Result<(OsString, Option<OsString>), &'static str> {
    Some(split(&text, "=")).filter(|(name, _)| !name.is_empty()).ok_or("expected a name")
}

pub fn preload(text: OsString) -> Result<(String, PathBuf), &'static str> {
    match split(&text, "=") {
        (name, Some(file)) => Ok((name.to_string_lossy().into_owned(), file.into())),
        _ => Err("expected the name that is imported from, `=` and a file"),
    }
}

/// V8's seeds are signed.
pub fn seed(text: &str) -> Result<u64, std::num::ParseIntError> {
    text.parse().or_else(|_| text.parse().map(i64::cast_unsigned))
}

pub fn kibibytes(text: &str) -> Result<usize, &'static str> {
    let bytes = text.parse().ok().and_then(|count: usize| count.checked_mul(1024));
    bytes.filter(|&bytes| bytes > 0).ok_or("expected a number of KiB above zero")
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let units = [
        ("ns", 1e-9),
        ("us", 1e-6),
        ("μs", 1e-6),
        ("ms", 1e-3),
        ("s", 1.0),
        ("m", 60.0),
        ("h", 3600.0),
        ("", 1.0),
    ];
    let seconds = units.into_iter().find_map(|(suffix, unit)| {
        text.strip_suffix(suffix)?.parse().ok().map(|count: f64| count * unit)
    });
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a time above zero, such as 2, 0.5s, 100ms or 3m")
}

/// A limit beyond this machine's addresses is as good as none.
pub fn limit(text: &str) -> Result<usize, std::num::ParseIntError> {
    Ok(text.parse::<u64>()?.try_into().unwrap_or(usize::MAX))
}
