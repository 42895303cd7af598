//! Compiles functions into memory that is sealed afterwards, and links the calls between them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::generator::{compile_at, limit_error, too_much_code};
use super::{Generator, Statistics};
use crate::compiler::{CompileError, DirectCall, Job, ScanError, Validation};
use crate::isa::Backend;
use crate::runtime::{CodeCursor, CodeIndex, CodeMemory, MachineCode, ModuleError};
use crate::vm::ModuleInfo;

/// One thread's share of a module's code.
pub struct Emitter {
    backend: Backend,
    cursor: CodeCursor,
    memory: Arc<CodeMemory>,
    code_limit: usize,
    index: CodeIndex,
    /// Calls of functions that had no code yet, by offset from the start of the module's code.
    unlinked: Vec<DirectCall>,
    statistics: Statistics,
    /// The first limit that a function met. The functions after it are only validated.
    limit: Option<ModuleError>,
}

impl Emitter {
    pub fn new(generator: &Generator, cursor: CodeCursor, code_limit: usize) -> Self {
        Self {
            backend: generator.take_backend(),
            memory: cursor.memory().clone(),
            cursor,
            code_limit,
            index: CodeIndex::default(),
            unlinked: Vec::new(),
            statistics: Statistics::default(),
            limit: None,
        }
    }

    /// Validates and compiles a function, and enters its address in its code cell.
    pub fn compile(
        &mut self,
        generator: &Generator,
        job: &Job<'_>,
        validation: &Validation<'_>,
    ) -> Result<(), ScanError> {
        let clock = generator.start_clock();
        self.backend.scan(job, validation)?;
        if self.limit.is_some() {
            return Ok(());
        }
        // SAFETY: a cell gets its function's code.
        let cells = unsafe { self.memory.cells() };
        let cell = |function: u32| &cells[(function - job.module.imported_functions) as usize];
        let (start, link_call) =
            (self.memory.range().start, generator.target.architecture().link_call);
        let compiled =
            compile_at(&mut self.cursor, &mut self.backend, job, |output, code, placed| {
                cell(job.function).store(start + placed.start as usize, Relaxed);
                // Linking what can be linked now finds the code still in the cache.
                for &call @ DirectCall { offset, callee } in &output.calls {
                    match cell(callee).load(Relaxed) {
                        0 => self.unlinked.push(call.moved(placed.start)),
                        target => {
                            let site = (placed.start + offset) as usize;
                            link_call(&mut code[offset as usize..], site, target - start);
                        }
                    }
                }
                self.index.push(placed, &output.frames);
                self.statistics += generator.measure(job, output, clock);
            });
        let is_over = self.statistics.machine_code_bytes > self.code_limit as u64;
        let error = compiled.err().or(is_over.then_some(CompileError::OutOfRoom));
        self.limit = error.map(|error| limit_error(error, job, self.code_limit));
        Ok(())
    }
}

/// Joins the threads' shares into a module's finished code.
pub fn link(
    mut memory: Arc<CodeMemory>,
    emitters: impl Iterator<Item = Emitter>,
    generator: &Generator,
    info: &ModuleInfo,
) -> Result<MachineCode, ModuleError> {
    let (mut index, mut unlinked, mut limits) = (CodeIndex::default(), Vec::new(), Vec::new());
    let mut code_bytes = 0;
    for emitter in emitters {
        code_bytes += emitter.statistics.machine_code_bytes as usize;
        if code_bytes > emitter.code_limit {
            limits.push(too_much_code(emitter.code_limit));
        }
        generator.return_backend(emitter.backend);
        generator.count(emitter.statistics);
        index.append(emitter.index, 0);
        unlinked.push(emitter.unlinked);
        limits.extend(emitter.limit);
    }
    if let Some(limit) = limits.into_iter().min_by_key(ModuleError::function) {
        return Err(limit);
    }
    index.sort();

    let (start, link_call) = (memory.range().start, generator.target.architecture().link_call);
    let sealed = Arc::get_mut(&mut memory).expect("the cursors are gone").seal(|code, cells| {
        for &DirectCall { offset, callee } in unlinked.iter().flatten() {
            let target = cells[(callee - info.imported_functions) as usize].load(Relaxed);
            link_call(&mut code[offset as usize..], offset as usize, target - start);
        }
    });
    sealed.map_err(ModuleError::no_code_memory)?;
    Ok(MachineCode::sealed(memory, index))
}
