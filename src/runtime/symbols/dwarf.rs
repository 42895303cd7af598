//! DWARF in a module's custom sections. Its addresses count from the start of the code section.

use gimli::{EndianArcSlice, LittleEndian, SectionId};
use wasmparser::{Parser, Payload};

use super::{Symbol, demangle};
use crate::runtime::CompiledModule;

type Reader = EndianArcSlice<LittleEndian>;

/// `addr2line` recurses once for each level of inlining.
const MAX_NESTING: isize = 200;

pub struct Dwarf {
    context: addr2line::Context<Reader>,
    code_start: u64,
}

impl Dwarf {
    pub fn read(module: &CompiledModule) -> Option<Self> {
        module.custom_sections(SectionId::DebugInfo.name()).next()?;
        let section = |id: SectionId| {
            let bytes =
                module.custom_sections(id.name()).next().map_or(&[][..], |span| module.bytes(span));
            Ok::<_, gimli::Error>(Reader::new(bytes.into(), LittleEndian))
        };
        let sections =
            gimli::Dwarf::load(section).ok().filter(|sections| !is_nested_too_deeply(sections))?;
        let code_start =
            Parser::new(0).parse_all(&module.binary).find_map(|payload| match payload {
                Ok(Payload::CodeSectionStart { unchecked_range, .. }) => {
                    Some(unchecked_range.start)
                }
                _ => None,
            })?;
        Some(Self { context: addr2line::Context::from_dwarf(sections).ok()?, code_start })
    }

    pub fn symbols(&self, offset: u64) -> Option<Vec<Symbol>> {
        let mut frames =
            self.context.find_frames(offset.checked_sub(self.code_start)?).skip_all_loads().ok()?;
        let symbols = std::iter::from_fn(|| frames.next().ok()?).map(|frame| {
            let name = frame
                .function
                .and_then(|function| Some(demangle(&function.raw_name().ok()?).into()));
            let (file, line, column) =
                frame.location.map_or_else(Default::default, |at| (at.file, at.line, at.column));
            Symbol {
                name,
                file: file.map(Into::into),
                line,
                column: column.filter(|&column| column != 0),
            }
        });
        Some(symbols.filter(|symbol| symbol.name.is_some() || symbol.file.is_some()).collect())
    }

    pub fn offsets_of_line(&self, is_wanted: &dyn Fn(&str) -> bool, line: u32) -> Option<Vec<u64>> {
        let is_line =
            |file: Option<&str>, number| number == Some(line) && file.is_some_and(is_wanted);
        let rows = || {
            Some(
                self.context
                    .find_location_range(1, u32::MAX.into())
                    .ok()?
                    .map(|(address, _, at)| (self.code_start + address, at)),
            )
        };
        let mut offsets: Vec<_> =
            rows()?.filter(|(_, at)| is_line(at.file, at.line)).map(|(offset, _)| offset).collect();
        // A line that is only an inlined call has no row of its own.
        if offsets.is_empty() {
            let is_called_there = |&offset: &u64| {
                self.symbols(offset)
                    .into_iter()
                    .flatten()
                    .any(|symbol| is_line(symbol.file(), symbol.line))
            };
            offsets.extend(rows()?.map(|(offset, _)| offset).filter(is_called_there));
        }
        Some(offsets)
    }
}

fn is_nested_too_deeply(sections: &gimli::Dwarf<Reader>) -> bool {
    let is_deep = |header: gimli::UnitHeader<Reader>| -> gimli::Result<bool> {
        let abbreviations = sections.abbreviations(&header)?;
        let mut entries = header.entries_raw(&abbreviations, None)?;
        while !entries.is_empty() && entries.next_depth() <= MAX_NESTING {
            if let Some(abbreviation) = entries.read_abbreviation()? {
                entries.skip_attributes(abbreviation.attributes())?;
            }
        }
        Ok(!entries.is_empty())
    };
    let mut units = sections.units();
    std::iter::from_fn(|| units.next().ok()?).any(|header| is_deep(header).unwrap_or(false))
}
