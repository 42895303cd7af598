//! The name section, and printing text that came from a module.

use std::fmt::{self, Write};

use wasmparser::{Name, NameSectionReader};

use super::Span;

/// The names of a module and its functions.
#[derive(Debug, Default)]
pub struct Names {
    pub module: Option<Span>,
    /// By ascending function index.
    functions: Vec<(u32, Span)>,
}

impl Names {
    /// A fault in a custom section does not make a module invalid: the names before it are kept.
    pub fn decode(section: Span, module: &[u8]) -> Self {
        let mut names = Self::default();
        for subsection in NameSectionReader::new(section.reader(module)).map_while(Result::ok) {
            match subsection {
                Name::Module { name, .. } => names.module = Some(Span::locate(name, module)),
                Name::Function(map) => names.functions.extend(
                    map.map_while(Result::ok)
                        .map(|naming| (naming.index, Span::locate(naming.name, module))),
                ),
                _ => {}
            }
        }
        names.functions.sort_by_key(|&(function, _)| function);
        names
    }

    pub fn function(&self, function: u32) -> Option<Span> {
        let position = self.functions.binary_search_by_key(&function, |&(index, _)| index).ok()?;
        Some(self.functions[position].1)
    }
}

/// Displays text with everything escaped that could steer a terminal or start a line.
pub struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            let separates_or_reorders =
                matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if c.is_control() || separates_or_reorders {
                write!(f, "{}", c.escape_default())
            } else {
                f.write_char(c)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printable_text_keeps_letters_and_escapes_controls() {
        let shown = Printable("größe\n\u{1b}[2J\u{202e}\"").to_string();
        assert_eq!(shown, r#"größe\n\u{1b}[2J\u{202e}""#);
    }
}
