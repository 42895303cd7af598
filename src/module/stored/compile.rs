//! Compiles a whole module into bytes that can run at any page, in a layout that only the module decides.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::compiler::{DirectCall, Job};
use crate::isa::LARGEST_ALIGNMENT;
use crate::module::generator::{compile_at, limit_error, too_much_code};
use crate::module::{Generator, Statistics, Stop, threads, tuning};
use crate::runtime::{CodeCursor, CodeIndex, CodeMemory, CompiledModule, ModuleError};
use crate::vm::Span;

/// The code of some consecutive functions.
#[derive(Default)]
pub struct Code {
    pub bytes: Vec<u8>,
    pub index: CodeIndex,
    calls: Vec<DirectCall>,
}

pub fn compile(
    generator: &Generator,
    module: &CompiledModule,
    stop: &Stop,
) -> Result<Code, ModuleError> {
    let (bodies, imported) = (&module.declarations.bodies, module.info.imported_functions);
    let section_bytes = module.declarations.code_section_bytes;
    let limit = generator.code_limit(section_bytes);
    let part_of = |body: &Span| body.start / tuning::STORED_PART_BYTES;
    let mut next = imported;
    let parts = bodies.chunk_by(|a, b| part_of(a) == part_of(b)).map(|part| {
        next += part.len() as u32;
        next - part.len() as u32..next
    });
    let (parts, compiled_bytes) = (parts.collect::<Vec<_>>(), AtomicUsize::new(0));
    let compile = |functions: &Range<u32>| {
        // Parts that come after the limit has been passed take no memory.
        if compiled_bytes.load(Relaxed) > limit {
            return Err(too_much_code(limit));
        }
        let part = compile_part(generator, module, functions.clone(), (limit, stop))?;
        compiled_bytes.fetch_add(part.bytes.len(), Relaxed);
        Ok(part)
    };

    let mut whole = Code::default();
    for part in threads::map(generator.threads_for(section_bytes), &parts, compile) {
        whole.append(part?);
    }
    if whole.bytes.len() > limit {
        return Err(too_much_code(limit));
    }
    for DirectCall { offset, callee } in std::mem::take(&mut whole.calls) {
        let target = whole.index.functions()[(callee - imported) as usize].start;
        let site = offset as usize;
        (generator.target.architecture().link_call)(
            &mut whole.bytes[site..],
            site,
            target as usize,
        );
    }
    Ok(whole)
}

fn compile_part(
    generator: &Generator,
    module: &CompiledModule,
    functions: Range<u32>,
    (limit, stop): (usize, &Stop),
) -> Result<Code, ModuleError> {
    let capacity = limit.next_multiple_of(region::page::size());
    let memory = CodeMemory::sealable(0, capacity, false).map_err(ModuleError::no_code_memory)?;
    let mut cursor = CodeCursor::new(Arc::new(memory), tuning::MIN_CHUNK_BYTES);
    let (mut part, mut statistics) = (Code::default(), Statistics::default());
    let linkage = generator.direct_linkage(&module.declarations);
    generator.with_backend(|backend| {
        functions.into_iter().try_for_each(|function| {
            stop.check()?;
            let job = generator.job(module, function);
            let job = Job { linkage, is_streamed: false, ..job };
            let clock = generator.start_clock();
            backend.scan_again(&job);
            compile_at(&mut cursor, backend, &job, |output, code, placed| {
                part.bytes.resize(placed.start as usize, 0);
                part.bytes.extend(&*code);
                part.calls.extend(output.calls.iter().map(|call| call.moved(placed.start)));
                part.index.push(placed, &output.frames);
                statistics += generator.measure(&job, output, clock);
            })
            .map_err(|error| limit_error(error, &job, limit))
        })
    })?;
    generator.count(statistics);
    Ok(part)
}

impl Code {
    fn append(&mut self, part: Self) {
        let start = self.bytes.len().next_multiple_of(LARGEST_ALIGNMENT);
        self.bytes.resize(start, 0);
        self.bytes.extend(part.bytes);
        self.calls.extend(part.calls.iter().map(|call| call.moved(start as u32)));
        self.index.append(part.index, start as u32);
    }
}
