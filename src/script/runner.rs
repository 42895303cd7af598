//! The state of a script, and the commands that change it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use wast::token::Id;
use wast::{QuoteWat, WastDirective, WastExecute, WastInvoke};

#[cfg(feature = "component")]
use super::component::Components;
use super::named::Named;
use super::syntax::{self, Command};
use super::{spectest, threads, value};
use crate::text::{Lines, Source};
use crate::{Error, Extern, Instance, Linker, Module, Result, Store, Val};

/// What a command came to. A `module` or `register` command that succeeds has no outcome.
#[derive(Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// An assertion holds.
    Passed,
    /// An assertion is false.
    #[non_exhaustive]
    Mismatch {
        /// What the script says happens.
        expected: String,
        /// What happened.
        actual: String,
    },
    /// An `invoke` or a `get` outside an assertion gave these values, written as by
    /// [`format_value`](super::format_value).
    Returned(Vec<String>),
    /// The script does not parse, a command other than an assertion failed, or an assertion could
    /// not be decided, as when the guest was interrupted.
    Failed(Error),
}

type Compile = dyn FnMut(Vec<u8>) -> Result<Module> + Send;
#[cfg(feature = "async")]
pub(super) type BlockOn = fn(std::pin::Pin<&mut dyn Future<Output = ()>>);
type MakeStore = dyn Fn() -> Result<Store<()>> + Send + Sync;
pub(super) type Report<'a, E> = dyn FnMut(usize, Outcome) -> Result<(), E> + 'a;

/// A store and the modules that scripts have defined in it.
///
/// An import comes from an instance that was registered under its module name, or else from one
/// that has it as its `$name`, or else from the `spectest` module, or else from the linker.
pub struct Runner<T: 'static> {
    pub(super) store: Store<T>,
    linker: Linker<T>,
    compile: Arc<Mutex<Compile>>,
    thread_store: Option<Arc<MakeStore>>,
    print: fn(&str),
    pub(super) traps_unknown_imports: bool,
    #[cfg(feature = "async")]
    pub(super) block_on: Option<BlockOn>,
    definitions: Named<Module>,
    instances: Named<Instance>,
    registered: HashMap<String, Instance>,
    spectest: HashMap<(String, String), Extern>,
    #[cfg(feature = "component")]
    pub(super) components: Components<T>,
}

impl<T: 'static> Runner<T> {
    /// Creates a runner in which nothing is defined but what `linker` holds.
    pub fn new(store: Store<T>, mut linker: Linker<T>) -> Self {
        linker.allow_shadowing(true);
        let engine = store.engine().clone();
        Self {
            #[cfg(feature = "component")]
            components: Components::new(&engine),
            store,
            linker,
            compile: Arc::new(Mutex::new(move |binary| Module::from_vec(&engine, binary))),
            thread_store: None,
            print: |_| {},
            traps_unknown_imports: false,
            #[cfg(feature = "async")]
            block_on: None,
            definitions: Named(Vec::new()),
            instances: Named(Vec::new()),
            registered: HashMap::new(),
            spectest: HashMap::new(),
        }
    }

    /// Replaces the way in which the binary form of a script's module is compiled.
    pub fn compile_with(
        &mut self,
        compile: impl FnMut(Vec<u8>) -> Result<Module> + Send + 'static,
    ) {
        self.compile = Arc::new(Mutex::new(compile));
    }

    /// Allows the `thread` command, which fails by default. Each thread runs in a store from
    /// `make_store`, which is where its limits are set, and imports nothing from the linker.
    pub fn allow_threads(
        &mut self,
        make_store: impl Fn() -> Result<Store<()>> + Send + Sync + 'static,
    ) {
        self.thread_store = Some(Arc::new(make_store));
    }

    /// Hands the lines that the `spectest` module prints to `print`. By default they are dropped.
    pub fn print_with(&mut self, print: fn(&str)) {
        self.print = print;
    }

    /// Whether modules link as after [`Linker::define_unknown_imports_as_traps`].
    pub fn trap_unknown_imports(&mut self, enable: bool) {
        self.traps_unknown_imports = enable;
    }

    /// Makes calls and instantiations async. `block_on` must poll the future to its end.
    #[cfg(feature = "async")]
    pub fn call_async_with(&mut self, block_on: BlockOn) {
        self.block_on = Some(block_on);
    }

    /// The store that holds every instance.
    pub fn store_mut(&mut self) -> &mut Store<T> {
        &mut self.store
    }

    /// The instances, newest first, each with its `$name` if it has one.
    pub fn instances(&self) -> impl Iterator<Item = (Option<&str>, Instance)> {
        self.instances.0.iter().rev().filter_map(|(name, item)| Some((name.as_deref(), (*item)?)))
    }

    /// Instantiates `module` as `(module $name ...) (register "name")` would.
    pub fn instantiate(&mut self, name: &str, module: &Module) -> Result<Instance> {
        let instance = self.link(module)?;
        self.name_instance(name, instance);
        self.registered.insert(name.to_owned(), instance);
        Ok(instance)
    }

    /// Runs the commands of a script, and reports each outcome with its line until `report` returns
    /// an error. Syntax errors cite the script as `name`.
    pub fn run<E>(
        &mut self,
        name: &str,
        text: &str,
        mut report: impl FnMut(usize, Outcome) -> Result<(), E>,
    ) -> Result<(), E> {
        self.definitions.forget_failures();
        self.instances.forget_failures();
        #[cfg(feature = "component")]
        self.components.forget_failures();

        let source = Source::new(name, text);
        let buffer = source.tokenize();
        let mut refuse = |error: &wast::Error| {
            report(source.lines().at(error.span()), Outcome::Failed(Error::msg(source.cite(error))))
        };
        let commands = match buffer.as_ref().map(syntax::parse) {
            Ok(Ok(commands)) => commands,
            Ok(Err(error)) => return refuse(&error),
            Err(error) => return refuse(error),
        };
        self.run_commands(commands, &source, source.lines(), &mut report)
    }

    /// Returns when the threads that the commands start have ended too.
    pub(super) fn run_commands<'a, E>(
        &mut self,
        commands: Vec<Command<'a>>,
        source: &'a Source<'_>,
        mut lines: Lines<'a>,
        report: &mut Report<'_, E>,
    ) -> Result<(), E> {
        thread::scope(|scope| {
            let (mut running, mut line) = (Vec::new(), 1);
            for command in commands {
                line = lines.at(command.span());
                let result = match command {
                    Command::Directive(WastDirective::Thread(text)) => self
                        .spawn(scope, text, source, lines.clone())
                        .map(|thread| running.push(thread))
                        .map(|()| None),
                    Command::Directive(WastDirective::Wait { thread, .. }) => {
                        match threads::take(&mut running, thread) {
                            Ok(thread) => self.wait(&thread, line, report).map(|()| Ok(None))?,
                            Err(error) => Err(error),
                        }
                    }
                    command => self.command(command, source),
                };
                if let Some(outcome) = result.unwrap_or_else(|error| Some(Outcome::Failed(error))) {
                    report(line, outcome)?;
                }
            }
            running.into_iter().try_for_each(|thread| self.wait(&thread, line, report))
        })
    }

    /// A runner with this one's settings and definitions, and a new store.
    pub(super) fn for_thread(&self) -> Result<Runner<()>> {
        let refusal = || Error::msg("this runner does not allow the `thread` command");
        let store = self.thread_store.as_ref().ok_or_else(refusal)?()?;
        Ok(Runner {
            compile: Arc::clone(&self.compile),
            thread_store: self.thread_store.clone(),
            print: self.print,
            traps_unknown_imports: self.traps_unknown_imports,
            definitions: self.definitions.clone(),
            ..Runner::new(store, Linker::new(self.store.engine()))
        })
    }

    pub(super) fn name_instance(&mut self, name: &str, instance: Instance) {
        self.instances.0.push((Some(name.to_owned()), Some(instance)));
        #[cfg(feature = "component")]
        self.components.note_module();
    }

    /// The instance that a command names. As in wasmtime, `$name` may be a registered name.
    pub(super) fn instance(&self, name: Option<Id<'_>>) -> Result<Instance> {
        let is_named = |id: &Id<'_>| self.instances.find(Some(id.name())).is_some();
        let registered =
            name.filter(|id| !is_named(id)).and_then(|id| self.registered.get(id.name()));
        registered.copied().map_or_else(|| self.instances.get(name), Ok)
    }

    fn command(&mut self, command: Command<'_>, source: &Source<'_>) -> Result<Option<Outcome>> {
        #[cfg(feature = "component")]
        if self.components.claim(&command) {
            return self.component_command(command, source);
        }
        let directive = match command {
            Command::Directive(directive) => directive,
            Command::Action(action) => {
                let values = self.execute(action, source)?;
                let texts = values.iter().map(|value| value::format_value(&self.store, value));
                return Ok(Some(Outcome::Returned(texts.collect())));
            }
        };
        match directive {
            WastDirective::Module(text) => {
                let name = text.name();
                let instance = self.define(text, source).and_then(|module| self.link(&module));
                self.instances.push(name, instance)?;
            }
            WastDirective::ModuleDefinition(text) => {
                self.define(text, source)?;
            }
            WastDirective::ModuleInstance { instance: name, module, .. } => {
                let instance = self.definitions.get(module).and_then(|module| self.link(&module));
                self.instances.push(name, instance)?;
            }
            WastDirective::Register { name, module, .. } => {
                self.registered.insert(name.to_owned(), self.instance(module)?);
            }
            assertion => return self.assert(assertion, source).map(Some),
        }
        Ok(None)
    }

    fn define(&mut self, mut text: QuoteWat<'_>, source: &Source<'_>) -> Result<Module> {
        let module = syntax::encode(source, &mut text).and_then(|binary| self.compile(binary));
        self.definitions.push(text.name(), module)
    }

    pub(super) fn compile(&mut self, binary: Vec<u8>) -> Result<Module> {
        self.compile.lock().unwrap_or_else(PoisonError::into_inner)(binary)
    }

    fn link(&mut self, module: &Module) -> Result<Instance> {
        let mut linker = self.linker.clone();
        for import in module.imports() {
            if let Some(item) = self.resolve(import.module(), import.name())? {
                linker.define(&self.store, import.module(), import.name(), item)?;
            }
        }
        if self.traps_unknown_imports {
            linker.define_unknown_imports_as_traps(module)?;
        }
        #[cfg(feature = "async")]
        if let Some(block_on) = self.block_on {
            return wait_for(block_on, linker.instantiate_async(&mut self.store, module));
        }
        linker.instantiate(&mut self.store, module)
    }

    fn resolve(&mut self, module: &str, name: &str) -> Result<Option<Extern>> {
        let named = || self.instances.find(Some(module))?.as_ref();
        if let Some(instance) = self.registered.get(module).or_else(named) {
            return Ok(instance.get_export(&mut self.store, name));
        }
        let key = (module.to_owned(), name.to_owned());
        if !self.spectest.contains_key(&key)
            && let Some(item) = spectest::create(&mut self.store, module, name, self.print)?
        {
            self.spectest.insert(key.clone(), item);
        }
        Ok(self.spectest.get(&key).copied())
    }

    /// Carries out an action.
    pub(super) fn execute(
        &mut self,
        action: WastExecute<'_>,
        source: &Source<'_>,
    ) -> Result<Vec<Val>> {
        match action {
            WastExecute::Invoke(call) => self.invoke(&call),
            WastExecute::Wat(text) => {
                let module = self.compile(syntax::encode(source, &mut QuoteWat::Wat(text))?)?;
                self.link(&module).map(|_| Vec::new())
            }
            WastExecute::Get { module, global: name, .. } => {
                let global = self.instance(module)?.get_global(&mut self.store, name);
                let global = global.ok_or_else(|| no_export("global", name))?;
                Ok(vec![global.get(&mut self.store)])
            }
        }
    }

    fn invoke(&mut self, call: &WastInvoke<'_>) -> Result<Vec<Val>> {
        let function = self.instance(call.module)?.get_func(&mut self.store, call.name);
        let function = function.ok_or_else(|| no_export("function", call.name))?;
        let arguments = call.args.iter().map(|text| value::argument(&mut self.store, text));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let mut results = vec![Val::I32(0); function.ty(&self.store).results().len()];
        #[cfg(feature = "async")]
        if let Some(block_on) = self.block_on {
            wait_for(block_on, function.call_async(&mut self.store, &arguments, &mut results))?;
            return Ok(results);
        }
        function.call(&mut self.store, &arguments, &mut results)?;
        Ok(results)
    }
}

#[cfg(feature = "async")]
pub(super) fn wait_for<R>(block_on: BlockOn, future: impl Future<Output = Result<R>>) -> Result<R> {
    let mut outcome = None;
    block_on(std::pin::pin!(async { outcome = Some(future.await) }));
    outcome.unwrap_or_else(|| Err(Error::msg("the future was not polled to its end")))
}

fn no_export(kind: &str, name: &str) -> Error {
    Error::msg(format_args!("the module exports no {kind} named {name:?}"))
}
