//! From an offset in a module to the program's source. Nothing is read until somebody asks, and
//! whatever is damaged counts as absent.

mod dwarf;
mod names;

use std::fmt;
use std::sync::{Mutex, OnceLock};

pub use names::demangle;
use sourcemap::SourceMap;

use self::dwarf::Dwarf;
use super::{CompiledModule, lock};
use crate::vm::Printable;

/// A function of the source, and the place in it. Its texts may hold any characters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Symbol {
    name: Option<String>,
    file: Option<String>,
    line: Option<u32>,
    column: Option<u32>,
}

impl Symbol {
    /// The function's name, demangled. A source map has none.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The file, as the toolchain named it.
    pub fn file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// From 1.
    pub fn line(&self) -> Option<u32> {
        self.line
    }

    /// From 1.
    pub fn column(&self) -> Option<u32> {
        self.column
    }
}

/// `name at file:line:column`, with control characters escaped.
impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().map_or(Ok(()), |name| Printable(name).fmt(f))?;
        let Some(file) = self.file() else { return Ok(()) };
        write!(f, "{}at {}", if self.name.is_some() { " " } else { "" }, Printable(file))?;
        self.line
            .iter()
            .chain(self.line.and(self.column).as_ref())
            .try_for_each(|number| write!(f, ":{number}"))
    }
}

pub type ReadSourceMap = Box<dyn FnOnce() -> Option<Vec<u8>> + Send>;

#[derive(Default)]
pub struct Sources {
    dwarf: OnceLock<Option<Box<Mutex<Dwarf>>>>,
    read_map: Mutex<Option<ReadSourceMap>>,
    map: OnceLock<Option<Box<SourceMap>>>,
}

impl CompiledModule {
    pub fn set_source_map(&self, read: ReadSourceMap) {
        *lock(&self.sources.read_map) = Some(read);
    }

    fn dwarf(&self) -> Option<&Mutex<Dwarf>> {
        self.sources.dwarf.get_or_init(|| Some(Box::new(Dwarf::read(self)?.into()))).as_deref()
    }

    fn source_map(&self) -> Option<&SourceMap> {
        let mut read_map = lock(&self.sources.read_map);
        if let Some(read) = read_map.take() {
            self.sources.map.get_or_init(|| SourceMap::from_slice(&read()?).ok().map(Box::new));
        }
        self.sources.map.get()?.as_deref()
    }

    /// The function that the operator at `offset` came from, then each into which the toolchain inlined it.
    pub fn symbols(&self, offset: u64) -> Vec<Symbol> {
        let symbols =
            self.dwarf().and_then(|dwarf| lock(dwarf).symbols(offset)).unwrap_or_default();
        if symbols.is_empty() { Vec::from_iter(self.mapped_symbol(offset)) } else { symbols }
    }

    /// A map has one line, whose columns are the offsets. An entry lasts to the end of its function.
    fn mapped_symbol(&self, offset: u64) -> Option<Symbol> {
        let (token, bodies) =
            (self.source_map()?.lookup_token(0, offset as u32)?, &self.declarations.bodies);
        let body =
            bodies[..bodies.partition_point(|body| u64::from(body.start) <= offset)].last()?;
        let file = token.get_source().filter(|_| token.get_dst_col() >= body.start)?.to_owned();
        Some(Symbol {
            name: None,
            file: Some(file),
            line: token.get_src_line().checked_add(1),
            column: token.get_src_col().checked_add(1),
        })
    }

    /// The offsets at which code of this line begins, in a file that `is_wanted`.
    pub fn offsets_of_line(&self, is_wanted: &dyn Fn(&str) -> bool, line: u32) -> Vec<u64> {
        let mut offsets = self
            .dwarf()
            .and_then(|dwarf| lock(dwarf).offsets_of_line(is_wanted, line))
            .unwrap_or_default();
        let tokens = self.source_map().into_iter().flat_map(SourceMap::tokens);
        let tokens = tokens.filter(|token| {
            token.get_src_line().checked_add(1) == Some(line)
                && token.get_source().is_some_and(is_wanted)
        });
        offsets.extend(tokens.map(|token| u64::from(token.get_dst_col())));
        offsets.sort_unstable();
        offsets
    }
}
