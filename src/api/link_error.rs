//! Matching what a module imports with what it is given.

use std::fmt;

use super::{ErrorKind, Module, Result};
use crate::runtime::ExternType;
use crate::vm::Printable;

/// Every import of a module that is missing or has the wrong type. It prints a line for each.
///
/// ```
/// # use updraft::*;
/// # let engine = Engine::default();
/// # let mut store = Store::new(&engine, ());
/// let module = Module::new(&engine, r#"(module (import "env" "now" (func (result i64))))"#)?;
/// let error = Linker::new(&engine).instantiate(&mut store, &module).unwrap_err();
/// let ErrorKind::Link(error) = error.kind() else { unreachable!() };
/// assert_eq!(error.problems()[0].name, "now");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LinkError(Vec<ImportProblem>);

/// An import that is missing or has the wrong type.
///
/// It is also the error of a call to a function that
/// [`Linker::define_unknown_imports_as_traps`](crate::Linker::define_unknown_imports_as_traps) made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ImportProblem {
    /// The first part of the import's name.
    pub module: String,
    /// The second part.
    pub name: String,
    /// The type that the module asks for.
    pub expected: ExternType,
    /// The type of what it was given, if it was given anything.
    pub found: Option<ExternType>,
}

impl LinkError {
    /// The problems, in the order of the module's imports. There is at least one.
    pub fn problems(&self) -> &[ImportProblem] {
        &self.0
    }
}

impl std::error::Error for LinkError {}

impl fmt::Display for LinkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [problem] = self.problems() {
            return problem.fmt(f);
        }
        write!(f, "{} imports cannot be linked:", self.0.len())?;
        self.0.iter().try_for_each(|problem| write!(f, "\n  {problem}"))
    }
}

impl std::error::Error for ImportProblem {}

impl fmt::Display for ImportProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (module, name, expected) =
            (Printable(&self.module), Printable(&self.name), &self.expected);
        match &self.found {
            None => write!(f, "unknown import `{module}`.`{name}`: expected {expected}"),
            Some(found) => write!(
                f,
                "incompatible import type for `{module}`.`{name}`: expected {expected}, found {found}"
            ),
        }
    }
}

/// `found` has the type of what each import is given. Imports past its end are given nothing.
pub(super) fn check_imports(
    module: &Module,
    mut found: impl Iterator<Item = Option<ExternType>>,
) -> Result<()> {
    let module = &module.compiled;
    let mut problems = Vec::new();
    for import in &module.declarations.imports {
        let (expected, found) = (module.extern_type(import.entity), found.next().flatten());
        if !found.as_ref().is_some_and(|found| found.matches(&expected)) {
            let (module, name) =
                (module.text(import.module).into(), module.text(import.name).into());
            problems.push(ImportProblem { module, name, expected, found });
        }
    }
    if problems.is_empty() { Ok(()) } else { Err(ErrorKind::Link(LinkError(problems)).into()) }
}
