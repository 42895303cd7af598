//! Rust's and C++'s mangled names.

use std::borrow::Cow;
use std::fmt::{self, Write};

/// A short name can stand for one of any length.
const MAX_BYTES: usize = 4096;

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        (self.0.len() + text.len() <= MAX_BYTES).then(|| self.0.push_str(text)).ok_or(fmt::Error)
    }
}

/// A name that is not mangled stays as it is.
pub fn demangle(name: &str) -> Cow<'_, str> {
    let mut text = Bounded(String::new());
    let written = match rustc_demangle::try_demangle(name) {
        _ if !name.starts_with('_') || name.len() > MAX_BYTES => return name.into(),
        Ok(rust) => write!(text, "{rust:#}"),
        Err(_) => match cpp_demangle::Symbol::new(name) {
            Ok(cpp) if name.starts_with("_Z") => {
                cpp.structured_demangle(&mut text, &Default::default())
            }
            _ => return name.into(),
        },
    };
    if written.is_ok() { text.0.into() } else { name.into() }
}
