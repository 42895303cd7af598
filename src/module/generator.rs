//! An engine's source of code: its back ends, its stubs and adapters, and lazy compilation.

use std::num::NonZero;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use wasmparser::{BinaryReader, FunctionBody, WasmFeatures};

use super::{
    Audience, CompileTime, CompileTimeObserver, FeatureSet, LoadLimits, Statistics, listing, tuning,
};
use crate::compiler::{CODE_ALIGNMENT, CodeSpace, CompileError, Job, Linkage, Listing, Output};
use crate::isa::{Backend, Target, TargetError};
use crate::runtime::{
    Adapter, AdapterKind, CodeCursor, CodeGenerator, CompiledModule, ModuleError, ModuleErrorKind,
    PlacedFunction, host,
};
use crate::vm::{CodeSettings, Declarations, FrameMetadata, Location, Signature, Span, Stubs};

/// The choices that loading a module follows.
#[derive(Clone, Default)]
pub struct GeneratorOptions {
    pub features: FeatureSet,
    pub settings: CodeSettings,
    /// Zero for every core.
    pub threads: usize,
    pub limits: LoadLimits,
    pub audience: Audience,
    pub observer: Option<CompileTimeObserver>,
}

pub struct Generator {
    pub target: Target,
    pub options: GeneratorOptions,
    /// `options.features`, for the validator.
    pub flags: WasmFeatures,
    host_check: Result<(), TargetError>,
    /// The back ends that no thread is using, kept for their buffers.
    idle_backends: Mutex<Vec<Backend>>,
    _stubs: Adapter,
    adapters: Mutex<Chunks>,
    statistics: Mutex<Statistics>,
}

/// Writes stubs and adapters into small mappings. Each is unmapped with the last code in it, and an
/// adapter goes with its type.
struct Chunks {
    newest: Option<CodeCursor>,
    audience: Audience,
}

/// A panic in an observer or a back end leaves nothing half done behind these locks.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Generator {
    pub fn new(target: Target, options: GeneratorOptions) -> Result<(Self, Stubs), ModuleError> {
        let mut backend = Backend::new(target, options.settings);
        let (mut chunks, mut stubs) =
            (Chunks { newest: None, audience: options.audience.clone() }, Stubs::default());
        let code = chunks.append(|space| {
            let size;
            (stubs, size) = backend.stubs(space)?;
            Ok(size)
        })?;
        let generator = Self {
            target,
            flags: options.features.flags(),
            options,
            host_check: target.check_host(&host::describe_cpu()),
            idle_backends: vec![backend].into(),
            _stubs: code,
            adapters: chunks.into(),
            statistics: Mutex::default(),
        };
        Ok((generator, stubs))
    }

    pub fn statistics(&self) -> Statistics {
        *lock(&self.statistics)
    }

    pub(super) fn count(&self, statistics: Statistics) {
        *lock(&self.statistics) += statistics;
    }

    /// How many threads this much of a code section is worth.
    pub(super) fn threads_for(&self, body_bytes: usize) -> usize {
        static CORES: OnceLock<usize> = OnceLock::new();
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        match (body_bytes / tuning::BODY_BYTES_PER_THREAD, self.options.threads) {
            (0 | 1, _) => 1,
            (worthwhile, 0) => worthwhile.min(*CORES.get_or_init(cores)),
            (worthwhile, threads) => worthwhile.min(threads),
        }
    }

    /// The most machine code that a module may have.
    pub(super) fn code_limit(&self, code_section_bytes: usize) -> usize {
        self.within_reach(
            tuning::code_limit(self.as_compiled(code_section_bytes), self.target.is_narrow())
                .min(self.options.limits.code_bytes),
        )
    }

    /// The address space that an eager module's code lies in.
    pub(super) fn eager_span(&self, code_section_bytes: usize) -> usize {
        self.within_reach(tuning::eager_capacity(
            self.as_compiled(code_section_bytes),
            self.target.is_narrow(),
        ))
    }

    /// How many bytes of ordinary bodies would give as much code.
    fn as_compiled(&self, body_bytes: usize) -> usize {
        body_bytes.saturating_mul(if self.options.settings.can_pause {
            tuning::GROWTH_TO_PAUSE
        } else {
            1
        })
    }

    fn within_reach(&self, bytes: usize) -> usize {
        bytes.min(self.target.architecture().module_reach - tuning::BYTES_BEFORE_CODE)
    }

    /// How a module's functions call each other if all are compiled before any runs.
    pub(super) fn direct_linkage(&self, declarations: &Declarations) -> Linkage {
        Linkage::Direct { span: self.eager_span(declarations.code_section_bytes) }
    }

    pub(super) fn take_backend(&self) -> Backend {
        let idle = lock(&self.idle_backends).pop();
        idle.unwrap_or_else(|| Backend::new(self.target, self.options.settings))
    }

    pub(super) fn return_backend(&self, mut backend: Backend) {
        backend.forget_module();
        lock(&self.idle_backends).push(backend);
    }

    pub(super) fn with_backend<T>(&self, work: impl FnOnce(&mut Backend) -> T) -> T {
        let mut backend = self.take_backend();
        let result = work(&mut backend);
        self.return_backend(backend);
        result
    }

    pub(super) fn body<'a>(&self, span: Span, binary: &'a [u8]) -> FunctionBody<'a> {
        FunctionBody::new(BinaryReader::new_features(
            span.of(binary),
            span.start.into(),
            self.flags,
        ))
    }

    /// The job for a defined function of a finished module.
    pub(super) fn job<'a>(&self, module: &'a CompiledModule, function: u32) -> Job<'a> {
        let span = module.declarations.bodies[(function - module.info.imported_functions) as usize];
        let direct = self.direct_linkage(&module.declarations);
        let linkage = module.machine_code.lazy_cells().map_or(direct, Linkage::Cells);
        let (binary, bodies) = (&module.binary[..], &module.declarations.bodies[..]);
        Job {
            module: &module.info,
            function,
            body: self.body(span, binary),
            linkage,
            binary,
            bodies,
            is_streamed: module.info.is_streamed,
        }
    }

    /// The time now, if anyone wants to know how long compiling takes.
    #[inline]
    pub(super) fn start_clock(&self) -> Option<Instant> {
        self.options.observer.as_ref().map(|_| Instant::now())
    }

    /// Accounts for a function that has just been compiled.
    #[inline]
    pub(super) fn measure(
        &self,
        job: &Job<'_>,
        output: &Output,
        start: Option<Instant>,
    ) -> Statistics {
        if let (Some(observer), Some(start)) = (&self.options.observer, start) {
            observer(&CompileTime {
                function: job.function,
                body_bytes: job.body.as_bytes().len(),
                code_bytes: output.size,
                duration: start.elapsed(),
            });
        }
        Statistics {
            code_section_bytes: 0,
            machine_code_bytes: output.size as u64,
            functions_compiled: 1,
            spills: output.spills.into(),
            fills: output.fills.into(),
        }
    }
}

/// Compiles the function that `backend` scanned last at the cursor, in ever more room until it
/// fits. `finish` receives the output, the code and where it will run; the cursor then moves on.
/// Here [`CompileError::OutOfRoom`] means that the whole code memory is full.
#[inline]
pub(super) fn compile_at<T>(
    cursor: &mut CodeCursor,
    backend: &mut Backend,
    job: &Job<'_>,
    finish: impl FnOnce(&Output, &mut [u8], PlacedFunction) -> T,
) -> Result<T, CompileError> {
    cursor.advance(0, backend.alignment());
    cursor.reserve(tuning::expected_code_bytes(job.body.as_bytes().len()));
    loop {
        let (address, room) = (cursor.address(), cursor.room().len());
        match backend.compile(job, CodeSpace { bytes: cursor.room(), address }, None) {
            Ok(output) => {
                let start = (address - cursor.memory().range().start) as u32;
                let placed = PlacedFunction { start, function: job.function };
                let result = finish(output, &mut cursor.room()[..output.size], placed);
                cursor.advance(output.size, CODE_ALIGNMENT);
                return Ok(result);
            }
            Err(CompileError::OutOfRoom) if cursor.reserve(2 * room + 1) => {}
            Err(error) => return Err(error),
        }
    }
}

/// The error for a function that was not compiled, in a module whose code may be `code_limit` long.
pub(super) fn limit_error(error: CompileError, job: &Job<'_>, code_limit: usize) -> ModuleError {
    match error {
        CompileError::OutOfRoom => too_much_code(code_limit),
        _ => {
            let error = ModuleError::new(ModuleErrorKind::Limit, error);
            error.in_function(job.function).at(job.body.range().start)
        }
    }
}

/// It names no function, since which one is the last to fit depends on the order of compiling.
pub(super) fn too_much_code(limit: usize) -> ModuleError {
    let error = CompileError::Limit { what: "the module's machine code", limit };
    ModuleError::new(ModuleErrorKind::Limit, error)
}

// SAFETY: the back ends compile what they are given, and the test suite says that they do it right.
unsafe impl CodeGenerator for Generator {
    fn adapter(&self, kind: AdapterKind, signature: &Signature) -> Result<Adapter, ModuleError> {
        if let Err(error) = &self.host_check {
            return Err(ModuleError::new(ModuleErrorKind::System, error));
        }
        self.with_backend(|backend| {
            lock(&self.adapters).append(|space| match kind {
                AdapterKind::Entry => backend.entry_adapter(signature, space),
                AdapterKind::Host => backend.host_adapter(signature, space),
            })
        })
    }

    fn compile(
        &self,
        module: &CompiledModule,
        function: u32,
        cursor: &mut CodeCursor,
        record: &mut dyn FnMut(PlacedFunction, &FrameMetadata),
    ) -> Result<(), ModuleError> {
        let (job, clock) = (self.job(module, function), self.start_clock());
        self.with_backend(|backend| {
            backend.scan_again(&job);
            compile_at(cursor, backend, &job, |output, _, placed| {
                self.count(self.measure(&job, output, clock));
                record(placed, &output.frames);
            })
        })
        .map_err(|error| limit_error(error, &job, module.machine_code.range().len()))
    }

    fn locate(
        &self,
        module: &CompiledModule,
        function: u32,
        code_offsets: &[u32],
    ) -> Vec<Vec<Location>> {
        let listing = self.list_again(module, function, Listing::default()).listing;
        let locate = |&code_offset: &u32| {
            let before = listing.entries.partition_point(|entry| entry.code_offset <= code_offset);
            let start = || self.job(module, function).body.range().start;
            listing.origins.locate(
                function,
                listing.entries[..before].last().map_or_else(start, |entry| entry.wasm_offset),
            )
        };
        code_offsets.iter().map(locate).collect()
    }

    #[cfg(feature = "debug")]
    fn frame_layout(
        &self,
        module: &CompiledModule,
        at: Location,
    ) -> Option<crate::vm::FrameLayout> {
        self.list_again(
            module,
            at.function,
            Listing { inspected: Some(at.offset), ..Listing::default() },
        )
        .listing
        .layout
    }
}

impl Generator {
    /// What went into a function that has been compiled.
    pub(super) fn list_again(
        &self,
        module: &CompiledModule,
        function: u32,
        wanted: Listing,
    ) -> listing::Recompiled {
        listing::recompile(self, &self.job(module, function), module.code(function), wanted)
            .unwrap_or_default()
    }
}

impl Chunks {
    /// Runs `write`, which returns the size of what it wrote.
    fn append(
        &mut self,
        mut write: impl FnMut(CodeSpace<'_>) -> Result<usize, CompileError>,
    ) -> Result<Adapter, ModuleError> {
        let mut write = |cursor: &mut CodeCursor| {
            let address = cursor.address();
            let size = write(CodeSpace { bytes: cursor.room(), address })?;
            cursor.advance(size, CODE_ALIGNMENT);
            Ok(Adapter { address, _memory: cursor.memory().clone() })
        };
        let mut bytes = tuning::ADAPTER_CHUNK_BYTES;
        loop {
            if let Some(cursor) = &mut self.newest {
                match cursor.append(&mut write).map_err(ModuleError::no_code_memory)? {
                    Ok(adapter) => return Ok(adapter),
                    Err(CompileError::OutOfRoom) => {}
                    Err(error) => return Err(ModuleError::new(ModuleErrorKind::Limit, error)),
                }
            }
            let chunk = CodeCursor::appendable(0, bytes).map_err(ModuleError::no_code_memory)?;
            self.audience.tell_of_stubs(self.newest.insert(chunk).memory());
            bytes *= 2;
        }
    }
}
