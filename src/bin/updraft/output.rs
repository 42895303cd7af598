//! All that the shell itself writes. No control character but the line feed gets through, whatever
//! a module or a file is called, and a closed pipe ends the process without a word.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use std::sync::atomic::{AtomicBool, Ordering};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::exit;

/// What a shell reports for a program that `SIGPIPE` ended.
pub const CLOSED_PIPE_STATUS: i32 = 128 + libc::SIGPIPE;

const ERASE_LINE: &str = "\r\x1b[K";

static PROGRESS_IS_SHOWN: AtomicBool = AtomicBool::new(false);

/// Writes results to standard output.
pub fn line(text: impl Display) {
    write_line(io::stdout(), &text.to_string());
}

/// Writes errors, warnings and figures to standard error.
pub fn message(text: impl Display) {
    write_line(io::stderr(), &text.to_string());
}

/// Whether standard error takes nothing for a while, as a terminal or a pipe that nobody reads.
pub fn messages_are_stuck() -> bool {
    const PATIENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
    poll(&mut [PollFd::new(&io::stderr(), PollFlags::OUT)], Some(&PATIENCE)) == Ok(0)
}

/// On a terminal, shows a short line until the next one is written.
pub fn progress(text: impl Display) {
    if io::stderr().is_terminal() {
        write(io::stderr(), &format!("{ERASE_LINE}{}", name(&text.to_string())));
        PROGRESS_IS_SHOWN.store(true, Ordering::Relaxed);
    }
}

pub fn clear_progress() {
    if PROGRESS_IS_SHOWN.swap(false, Ordering::Relaxed) {
        write(io::stderr(), ERASE_LINE);
    }
}

/// A name as it can stand inside one line.
pub fn name(name: &str) -> Cow<'_, str> {
    escape(name, is_control)
}

pub fn path(path: &Path) -> String {
    name(&path.to_string_lossy()).into_owned()
}

fn write_line(stream: impl Write, text: &str) {
    clear_progress();
    let text = escape(text.strip_suffix('\n').unwrap_or(text), |c| c != '\n' && is_control(c));
    write(stream, &format!("{text}\n"));
}

/// Writes the text as it is, as a script's own output must be.
pub fn write(mut stream: impl Write, text: &str) {
    match stream.write_all(text.as_bytes()).and_then(|()| stream.flush()) {
        Ok(()) => {}
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => exit::now(CLOSED_PIPE_STATUS),
        Err(error) => {
            // If standard error is what failed, the status is all that is left.
            let _ = writeln!(io::stderr(), "error: cannot write the output: {error}");
            exit::now(1)
        }
    }
}

/// Control characters, line separators, and the marks that reorder text on screen.
fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, is_unsafe: fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if is_unsafe(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    escaped.into()
}
