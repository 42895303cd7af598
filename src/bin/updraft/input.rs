//! Reads an input and tells by its content, not its name, what it is.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use updraft::Module;
use updraft::component::Component;
use wast::lexer::TokenKind;

use crate::stop::Stop;
use crate::{output, text};

/// The name of standard input on the command line.
pub const STDIN: &str = "-";

pub const BINARY_MAGIC: &[u8] = b"\0asm";
/// Enough to tell a module from a component, stored or not.
const HEADER_BYTES: u64 = 8;

pub enum Input {
    Binary(Vec<u8>),
    /// A binary module that is still arriving.
    Stream(Box<dyn Read>),
    /// What `compile` wrote.
    Stored(Stored),
    /// One module or component in the text format.
    Text(String),
    Script(String),
}

pub struct Stored {
    pub place: Place,
    pub is_component: bool,
}

pub enum Place {
    File(PathBuf),
    /// From a pipe, which cannot be mapped.
    Bytes(Vec<u8>),
}

/// What messages call the input.
pub fn label(path: &Path) -> String {
    if path == STDIN { "<stdin>".to_owned() } else { output::path(path) }
}

/// The name under which a module is registered.
pub fn stem(path: &Path) -> String {
    let stem = if path == STDIN { "stdin".as_ref() } else { path.file_stem().unwrap_or_default() };
    stem.to_string_lossy().into_owned()
}

/// Where a module's source map is looked for. Whatever its URL says, that is in the module's folder.
pub fn source_map_beside(module: &Path, url: Option<&str>) -> PathBuf {
    match url.and_then(|url| Path::new(url).file_name()) {
        Some(name) => module.with_file_name(name),
        None => module.with_added_extension("map"),
    }
}

pub fn has_script_name(path: &Path) -> bool {
    has_extension(path, &["wast"])
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|e| found.eq_ignore_ascii_case(e)))
}

pub fn has_wasm_name(path: &Path) -> bool {
    has_extension(path, &["wast", "wasm", "wat", "cwasm"])
}

pub fn read(path: &Path) -> Result<Input, Stop> {
    let input = if path == STDIN { read_stdin() } else { read_file(path) };
    input.map_err(|error| match error.kind() {
        io::ErrorKind::IsADirectory => {
            Stop::error(label(path), "is a directory; --test runs the scripts under one")
        }
        _ => Stop::error(label(path), error),
    })
}

/// Text in UTF-8, or in UTF-16 with a byte-order mark.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if path == STDIN {
        io::stdin().read_to_end(&mut bytes)
    } else {
        fs::File::open(path)?.read_to_end(&mut bytes)
    }?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn read_file(path: &Path) -> io::Result<Input> {
    let (mut file, mut bytes) = (fs::File::open(path)?, Vec::new());
    file.by_ref().take(HEADER_BYTES).read_to_end(&mut bytes)?;
    let is_component = Component::is_serialized(&bytes);
    if (is_component || Module::is_serialized(&bytes)) && file.metadata()?.is_file() {
        return Ok(Input::Stored(Stored { place: Place::File(path.to_owned()), is_component }));
    }
    file.read_to_end(&mut bytes)?;
    classify(bytes)
}

fn read_stdin() -> io::Result<Input> {
    let mut bytes = Vec::new();
    io::stdin().take(HEADER_BYTES).read_to_end(&mut bytes)?;
    if bytes.starts_with(BINARY_MAGIC) && !Component::is_binary(&bytes) {
        return Ok(Input::Stream(Box::new(io::Cursor::new(bytes).chain(io::stdin()))));
    }
    io::stdin().read_to_end(&mut bytes)?;
    classify(bytes)
}

fn classify(bytes: Vec<u8>) -> io::Result<Input> {
    if bytes.is_empty() {
        return Err(io::Error::other("the file is empty"));
    }
    if bytes.starts_with(BINARY_MAGIC) || BINARY_MAGIC.starts_with(&bytes) {
        return Ok(Input::Binary(bytes));
    }
    let is_component = Component::is_serialized(&bytes);
    if is_component || Module::is_serialized(&bytes) {
        return Ok(Input::Stored(Stored { place: Place::Bytes(bytes), is_component }));
    }
    let (source, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    match text::tokens(&source).next() {
        Some(Ok(token)) if token.kind == TokenKind::LParen => {}
        // A comment that never ends is a syntax error, to be shown in its place.
        Some(Err(_)) if source.trim_start().starts_with(['(', ';']) => {}
        None => return Err(io::Error::other("the file is empty but for spaces and comments")),
        Some(_) => {
            let start = bytes[..bytes.len().min(24)].escape_ascii();
            return Err(io::Error::other(format!(
                "not a WebAssembly module or script: it starts with \"{start}\", \
                 not with \"\\0asm\" or \"(\""
            )));
        }
    }
    if is_damaged && let Some(line) = text::first_damaged_line(&source) {
        return Err(io::Error::other(format!("line {line} is not UTF-8; save the file as UTF-8")));
    }
    let source = source.into_owned();
    Ok(if text::is_script(&source) { Input::Script(source) } else { Input::Text(source) })
}

/// The scripts under a directory, in the order of their paths. Links to directories are not followed.
pub fn scripts_under(directory: &Path) -> Result<Vec<PathBuf>, Stop> {
    let (mut pending, mut scripts) = (vec![directory.to_owned()], Vec::new());
    while let Some(directory) = pending.pop() {
        let unreadable = |error| Stop::error(label(&directory), error);
        for entry in fs::read_dir(&directory).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            if entry.file_type().map_err(unreadable)?.is_dir() {
                pending.push(entry.path());
            } else if has_script_name(&entry.path()) {
                scripts.push(entry.path());
            }
        }
    }
    if scripts.is_empty() {
        return Err(Stop::error(label(directory), "no .wast script is under this directory"));
    }
    scripts.sort();
    Ok(scripts)
}
