//! What the compiler did with a function, found by compiling it again.
//!
//! The same job always gives the same code, so nothing is stored for listings or backtraces.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::generator::limit_error;
use super::operator_text::operators_by_offset;
use super::{Generator, tuning};
use crate::compiler::{CodeRole, CodeSpace, CompileError, Job, Listing, ListingEntry, Origins};
use crate::runtime::{CompiledModule, FunctionName, ModuleError, ModuleErrorKind};
use crate::vm::Printable;

#[derive(Default)]
pub struct Recompiled {
    pub listing: Listing,
    /// With its calls not linked.
    pub code: Vec<u8>,
    #[cfg(feature = "shell")]
    pub calls: Vec<crate::compiler::DirectCall>,
}

pub fn recompile(
    generator: &Generator,
    job: &Job<'_>,
    address: usize,
    mut listing: Listing,
) -> Result<Recompiled, ModuleError> {
    generator.with_backend(|backend| {
        backend.scan_again(job);
        let mut room = tuning::expected_code_bytes(job.body.as_bytes().len());
        loop {
            let mut code = vec![0; room];
            let space = CodeSpace { bytes: &mut code, address };
            match backend.compile(job, space, Some(&mut listing)) {
                Ok(output) => {
                    code.truncate(output.size);
                    return Ok(Recompiled {
                        listing,
                        code,
                        #[cfg(feature = "shell")]
                        calls: output.calls.clone(),
                    });
                }
                Err(CompileError::OutOfRoom) => room *= 2,
                Err(error) => return Err(limit_error(error, job, room)),
            }
        }
    })
}

/// A function compiled as an eager module has it, and the text of its operators.
pub struct Subject {
    pub recompiled: Recompiled,
    /// The first line of a listing.
    pub heading: String,
    function: u32,
    /// By the offsets that the entries have.
    operators: BTreeMap<u64, String>,
}

impl Subject {
    pub fn new(
        generator: &Generator,
        module: &CompiledModule,
        function: u32,
        trace: bool,
    ) -> Result<Self, ModuleError> {
        let info = &module.info;
        if !(info.imported_functions..info.functions.len() as u32).contains(&function) {
            let message = match function < info.imported_functions {
                true => format!("function {function} is imported, so it has no code"),
                false => format!("there is no function {function}"),
            };
            return Err(ModuleError::new(ModuleErrorKind::System, message));
        }
        let linkage = generator.direct_linkage(&module.declarations);
        let job = Job { linkage, ..generator.job(module, function) };
        let name = module.function_name(function).map(|name| format!(" ${}", Printable(name)));
        let wanted = Listing { trace, ..Listing::default() };
        let recompiled = recompile(generator, &job, Self::address(module, function), wanted)?;
        Ok(Self {
            heading: format!("function {function}{}", name.unwrap_or_default()),
            operators: compiled_operators(module, &job, &recompiled.listing.origins),
            recompiled,
            function,
        })
    }

    /// Where the function is compiled for.
    pub fn address(module: &CompiledModule, function: u32) -> usize {
        let code = &module.machine_code;
        if code.lazy_cells().is_some() { code.range().start } else { module.code(function) }
    }

    /// What an entry's code is for. It is empty for the later steps of entering an inlined callee.
    pub fn describe(&self, entry: &ListingEntry) -> String {
        let fused = self.operators.range(entry.wasm_offset..entry.wasm_end);
        let operators = fused.map(|(_, text)| text.as_str()).collect::<Vec<_>>().join(", ");
        match entry.role {
            CodeRole::Prologue => "prologue".to_owned(),
            CodeRole::Operator => operators,
            CodeRole::OutOfLine if !operators.is_empty() => format!("out of line: {operators}"),
            CodeRole::OutOfLine => match self.operators.range(..entry.wasm_offset).next_back() {
                Some((_, call)) => format!("out of line: {call}"),
                None => "out of line: prologue".to_owned(),
            },
        }
    }

    fn module_offset(&self, entry: &ListingEntry) -> u64 {
        self.recompiled.listing.origins.locate(self.function, entry.wasm_offset)[0].offset
    }
}

/// The text of the operators that were compiled. Each has a `|` for every inlined call around it.
fn compiled_operators(
    module: &CompiledModule,
    job: &Job<'_>,
    origins: &Origins,
) -> BTreeMap<u64, String> {
    let mut original = operators_by_offset(&job.body);
    if origins.stretches().next().is_none() {
        return original;
    }
    let mut compiled = BTreeMap::<u64, String>::new();
    // A callee may leave no operator behind, so several calls can share an offset.
    let mut add = |offset, text: String| {
        compiled.entry(offset).and_modify(|all| *all += &format!(", {text}")).or_insert(text);
    };
    for (start, stretch) in origins.stretches() {
        let first = u64::from(stretch.offsets.start);
        let bars = "| ".repeat(origins.depth(stretch));
        if let Some(callee) = stretch.inlined {
            original.extend(operators_by_offset(&job.for_function(callee).body));
            add(start, format!("{bars}call {callee} <{}> inlined", FunctionName(module, callee)));
            continue;
        }
        for (offset, text) in original.range(first..stretch.offsets.end.into()) {
            add(start + (offset - first), format!("{bars}{text}"));
        }
    }
    compiled
}

/// Each operator with its offset in the module, its spills and the value stack after it.
pub fn trace(
    generator: &Generator,
    module: &CompiledModule,
    function: u32,
) -> Result<String, ModuleError> {
    let subject = Subject::new(generator, module, function, true)?;
    let mut text = format!("{}\n", subject.heading);
    for entry in &subject.recompiled.listing.entries {
        let operators = subject.describe(entry);
        if !operators.is_empty() && (entry.role == CodeRole::Operator || !entry.trace.is_empty()) {
            _ = writeln!(text, "{:#8x}  {operators}", subject.module_offset(entry));
        }
        for line in &entry.trace {
            _ = writeln!(text, "{:12}{line}", "");
        }
    }
    Ok(text)
}
