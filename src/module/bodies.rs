//! Shares the bodies that have arrived among threads, which validate and perhaps compile them.
//!
//! The threads last for one call, so a stream's error is known when the chunk that holds it has
//! been pushed. They take batches in order, so when one meets a fault, every earlier body has been
//! taken, and the first fault in the module is among those that they report.

use std::mem;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use wasmparser::ValidatorResources;

use super::eager::{self, Emitter};
use super::sections::Description;
use super::{Generator, Stop, Timing, threads, tuning};
use crate::compiler::{Job, Linkage, ScanError, Scanner, Validation};
use crate::runtime::{CodeCursor, CodeMemory, MachineCode, ModuleError, ModuleErrorKind};
use crate::vm::{ModuleInfo, Span};

/// The work on one code section.
pub struct Bodies {
    /// What the validator knows about the module. It comes with the first body.
    pub resources: Option<ValidatorResources>,
    /// How many bodies have been processed.
    done: usize,
    /// Where the code goes, if it is compiled now.
    memory: Option<Arc<CodeMemory>>,
    code_limit: usize,
    chunk_bytes: usize,
    workers: Vec<Worker>,
}

/// One thread's state. The alignment keeps it off its neighbours' cache lines.
#[repr(align(128))]
struct Worker {
    /// Validates the bodies if there is no emitter to do it.
    scanner: Scanner,
    emitter: Option<Emitter>,
}

/// The bodies of one call, and what it takes to process them.
struct Queue<'a> {
    generator: &'a Generator,
    info: &'a ModuleInfo,
    validation: Validation<'a>,
    linkage: Linkage,
    binary: &'a [u8],
    spans: &'a [Span],
    /// The first body that no thread has taken.
    next: AtomicUsize,
    stop: &'a Stop,
    /// Why bodies were left out, even if the request has been withdrawn since.
    stopped: OnceLock<ModuleError>,
}

/// A function that is not valid, and why.
type Fault = (u32, ScanError);

impl Bodies {
    pub fn new(
        generator: &Generator,
        timing: Timing,
        section_bytes: usize,
        count: usize,
    ) -> Result<Self, ModuleError> {
        let code_limit = generator.code_limit(section_bytes);
        let memory = (timing == Timing::Eager).then(|| {
            let capacity = generator.eager_span(section_bytes);
            CodeMemory::sealable(count, capacity, section_bytes >= tuning::HUGE_PAGES_FROM_BYTES)
        });
        Ok(Self {
            resources: None,
            done: 0,
            memory: memory.transpose().map_err(ModuleError::no_code_memory)?.map(Arc::new),
            code_limit,
            chunk_bytes: tuning::chunk_bytes(section_bytes, generator.threads_for(section_bytes)),
            workers: Vec::new(),
        })
    }

    /// Processes the bodies that have been added to the description since the last call.
    pub fn process(
        &mut self,
        generator: &Generator,
        description: &Description,
        binary: &[u8],
        stop: &Stop,
    ) -> Result<(), ModuleError> {
        let spans = &description.declarations.bodies[..];
        let (Some(first), Some(resources)) = (spans.get(self.done), &self.resources) else {
            return Ok(());
        };
        let threads = generator.threads_for((spans[spans.len() - 1].end - first.start) as usize);
        while self.workers.len() < threads {
            let cursor =
                self.memory.clone().map(|memory| CodeCursor::new(memory, self.chunk_bytes));
            let emitter = cursor.map(|cursor| Emitter::new(generator, cursor, self.code_limit));
            self.workers.push(Worker { scanner: Scanner::default(), emitter });
        }
        let next = AtomicUsize::new(mem::replace(&mut self.done, spans.len()));
        let validation =
            Validation { features: generator.flags, types: &description.declared, resources };
        let (info, stopped) = (&description.info, OnceLock::new());
        let linkage = generator.direct_linkage(&description.declarations);
        let queue =
            Queue { generator, info, validation, linkage, binary, spans, next, stop, stopped };
        match queue.drain_with(&mut self.workers[..threads]) {
            Some((function, ScanError::Invalid(error))) => {
                Err(generator.options.features.explain(&error, binary).in_function(function))
            }
            Some((function, limit)) => {
                Err(ModuleError::new(ModuleErrorKind::Limit, limit.to_string())
                    .in_function(function))
            }
            None => queue.stopped.into_inner().map_or(Ok(()), Err),
        }
    }

    /// Links and seals the code, if it was compiled.
    pub fn finish(
        self,
        generator: &Generator,
        info: &ModuleInfo,
    ) -> Option<Result<MachineCode, ModuleError>> {
        let emitters = self.workers.into_iter().filter_map(|worker| worker.emitter);
        Some(eager::link(self.memory?, emitters, generator, info))
    }
}

impl Queue<'_> {
    /// Returns the first fault.
    fn drain_with(&self, workers: &mut [Worker]) -> Option<Fault> {
        let faults = threads::run(workers, |worker| self.drain(worker));
        faults.into_iter().flatten().min_by_key(|&(function, _)| function)
    }

    fn drain(&self, worker: &mut Worker) -> Option<Fault> {
        while let Some(mut batch) = self.take_batch() {
            if let Err(stopped) = self.stop.check() {
                self.stopped.get_or_init(|| stopped);
                return None;
            }
            if let Err(fault) = batch.try_for_each(|body| self.process(worker, body)) {
                self.next.store(self.spans.len(), Relaxed);
                return Some(fault);
            }
        }
        None
    }

    fn take_batch(&self) -> Option<Range<usize>> {
        let mut end = 0;
        let take = |start: usize| {
            let limit = self.spans.get(start)?.start + tuning::BATCH_BYTES;
            end = start + self.spans[start..].iter().take_while(|span| span.start < limit).count();
            Some(end)
        };
        let start = self.next.fetch_update(Relaxed, Relaxed, take).ok()?;
        Some(start..end)
    }

    #[inline]
    fn process(&self, worker: &mut Worker, index: usize) -> Result<(), Fault> {
        let function = self.info.imported_functions + index as u32;
        let body = self.generator.body(self.spans[index], self.binary);
        let job = Job {
            module: self.info,
            function,
            body,
            linkage: self.linkage,
            binary: self.binary,
            bodies: self.spans,
            is_streamed: self.info.is_streamed,
        };
        let outcome = match &mut worker.emitter {
            Some(emitter) => emitter.compile(self.generator, &job, &self.validation),
            None => worker.scanner.validate(&job, &self.validation),
        };
        outcome.map_err(|error| (function, error))
    }
}
