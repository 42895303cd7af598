//! Finds what is loaded by name, and shows it: exports, globals, memory and machine code.

use std::fmt::{Display, Write};

use updraft::{Extern, Instance, Module, diagnostics, script};

use crate::command::Word;
use crate::components::Export;
use crate::output;
use crate::shell::Shell;
use crate::stop::Stop;

const BYTES_PER_ROW: usize = 16;

impl Shell {
    /// The instances in which `word` is looked up, each with the name that it would have there:
    /// first the whole word, newest instance first, and then as `module.name`.
    fn readings(&self, word: Word<'_>) -> Vec<(Instance, String)> {
        let whole = self.runner.instances().map(|(_, instance)| (instance, word.unquoted()));
        let qualified = self.runner.instances().filter_map(|(module, instance)| {
            let name = word.0.trim_start_matches('$').strip_prefix(module?)?.strip_prefix('.')?;
            Some((instance, Word(name).unquoted()))
        });
        whole.chain(qualified).collect()
    }

    pub fn find_export(&mut self, word: Word<'_>) -> Option<Extern> {
        let mut readings = self.readings(word).into_iter();
        readings.find_map(|(instance, name)| instance.get_export(self.runner.store_mut(), &name))
    }

    /// Every way to name an export at the prompt, with a `(` after a function.
    pub fn export_names(&mut self) -> Vec<String> {
        let mut names = Vec::new();
        for (module_name, module) in self.modules() {
            for export in module.exports() {
                let call = if export.ty().func().is_some() { "(" } else { "" };
                let name = spell(export.name()) + call;
                names.extend(
                    module_name.iter().map(|module| format!("{}.{name}", output::name(module))),
                );
                names.push(name);
            }
        }
        let functions =
            self.runner.component_instances().flat_map(|(_, component, _)| Export::all(component));
        names.extend(
            functions
                .flat_map(|export| [export.full_name(), export.name])
                .map(|name| spell(&name) + "("),
        );
        names
    }

    /// The modules of the instances, newest first, each with its name.
    fn modules(&mut self) -> Vec<(Option<String>, Module)> {
        let instances =
            self.runner.instances().map(|(name, instance)| (name.map(str::to_owned), instance));
        let instances: Vec<_> = instances.collect();
        let store = &*self.runner.store_mut();
        instances.into_iter().map(|(name, instance)| (name, instance.module(store))).collect()
    }

    pub fn no_such_export(&mut self, word: Word<'_>) -> Stop {
        let names = self.export_names();
        let names = names.iter().map(|name| name.trim_end_matches('('));
        let distance = |name: &&str| strsim::damerau_levenshtein(name, word.0);
        let closest = names.chain(crate::evaluate::BUILT_IN).min_by_key(distance);
        let advice = match closest.filter(|name| distance(name) <= word.0.len().div_ceil(4)) {
            Some(name) => format!("did you mean {name}?"),
            None if self.runner.instances().count() + self.runner.component_instances().count()
                == 0 =>
            {
                "no module is loaded; try `help`".into()
            }
            None => "try `exports()` or `help`".into(),
        };
        Stop::Error(format!("nothing is exported as {:?}; {advice}", word.unquoted()))
    }

    /// Prints the value of a global, or the type of anything else.
    pub fn show(&mut self, item: Extern) -> Result<(), Stop> {
        let store = self.runner.store_mut();
        match item {
            Extern::Global(global) => {
                let value = global.get(&mut *store);
                output::line(script::format_value(&*store, &value));
            }
            item => output::line(item.ty(&*store)),
        }
        Ok(())
    }

    pub fn list_exports(&mut self, only: Option<Word<'_>>) -> Result<(), Stop> {
        let only = only.map(|word| word.unquoted().trim_start_matches('$').to_owned());
        let line = |name: &str, ty: &dyn Display| format!("  {}: {ty}", spell(name));
        let of_module = |(name, module): (_, Module)| {
            (name, module.exports().map(|e| line(e.name(), &e.ty())).collect())
        };
        let mut lists: Vec<(_, Vec<_>)> = self.modules().into_iter().map(of_module).collect();
        lists.extend(self.runner.component_instances().map(|(name, component, _)| {
            (
                name.map(str::to_owned),
                Export::all(component).iter().map(|e| line(&e.full_name(), &e.ty)).collect(),
            )
        }));
        lists.retain(|(name, _)| only.is_none() || *name == only);
        if lists.is_empty() {
            let named = only.map(|name| format!(" as {name:?}")).unwrap_or_default();
            return Err(Stop::Error(format!("no module is loaded{named}")));
        }
        for (name, lines) in lists.iter().rev() {
            output::line(format_args!("{}:", output::name(name.as_deref().unwrap_or("(unnamed)"))));
            lines.iter().for_each(output::line);
        }
        Ok(())
    }

    /// Without a name, shows the first memory of the newest module that exports one.
    pub fn dump_memory(
        &mut self,
        name: Option<Word<'_>>,
        address: usize,
        length: usize,
    ) -> Result<(), Stop> {
        let memory = match name {
            Some(name) => self.find_export(name).and_then(Extern::into_memory),
            None => {
                let instances: Vec<_> =
                    self.runner.instances().map(|(_, instance)| instance).collect();
                let store = self.runner.store_mut();
                let mut exports =
                    instances.iter().flat_map(|instance| instance.exports(&mut *store));
                exports.find_map(|(_, item)| item.into_memory())
            }
        };
        let memory = memory.ok_or_else(|| Stop::Error("no such memory is exported".into()))?;
        let store = &*self.runner.store_mut();
        let size = memory.data_size(store);
        let Some(end) = address.checked_add(length).filter(|&end| end <= size) else {
            return Err(Stop::Error(format!(
                "{length} bytes at {address:#x} are out of bounds: the memory has {size} bytes"
            )));
        };
        for start in (address..end).step_by(BYTES_PER_ROW) {
            let row = &mut [0; BYTES_PER_ROW][..BYTES_PER_ROW.min(end - start)];
            memory.read(store, start, row)?;
            output::line(format_row(start, row));
        }
        Ok(())
    }

    /// Prints a function, found by its export, by its name or by its index in the newest module.
    pub fn print_function(
        &mut self,
        word: Word<'_>,
        describe: fn(&Module, u32) -> updraft::Result<String>,
    ) -> Result<(), Stop> {
        let readings = self.readings(word);
        let store = &*self.runner.store_mut();
        let found = readings.into_iter().find_map(|(instance, name)| {
            let module = instance.module(store);
            let is_named = |&index: &u32| {
                diagnostics::function_name(&module, index) == Some(name.trim_start_matches('$'))
            };
            let index = diagnostics::exported_function(&module, &name)
                .or_else(|| name.parse().ok())
                .or_else(|| diagnostics::defined_functions(&module).find(is_named))?;
            Some((module, index))
        });
        let Some((module, index)) = found else {
            return Err(Stop::Error(format!("no function is named {:?}", word.unquoted())));
        };
        output::line(describe(&module, index)?);
        Ok(())
    }
}

/// A name as the prompt reads it back: in quotes if it needs them.
fn spell(name: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-.$:/@#+<>".contains(c);
    if !name.is_empty() && name.chars().all(is_plain) {
        return name.to_owned();
    }
    format!("\"{}\"", output::name(&name.replace('\\', "\\\\").replace('"', "\\\"")))
}

pub fn print_bytes(address: usize, bytes: &[u8]) {
    let rows = bytes.chunks(BYTES_PER_ROW).zip((address..).step_by(BYTES_PER_ROW));
    rows.for_each(|(row, address)| output::line(format_row(address, row)));
}

fn format_row(address: usize, bytes: &[u8]) -> String {
    let mut digits = String::new();
    for byte in bytes {
        let _ = write!(digits, " {byte:02x}");
    }
    let visible = |&byte: &u8| if matches!(byte, b' '..=b'~') { char::from(byte) } else { '.' };
    let text: String = bytes.iter().map(visible).collect();
    format!("{address:08x} {digits:width$}  {text}", width = 3 * BYTES_PER_ROW)
}
