//! The steps of a command line in their order, checked before the first one runs: each word must be
//! a file that can be loaded, or an argument that something receives.

use std::path::PathBuf;

use updraft::component::Component;
use updraft::{Module, Store};

use crate::compiler::Loaded;
use crate::components::{self, Export};
use crate::flags::{Flags, GUEST_ARGUMENTS, Step};
use crate::shell::Shell;
use crate::stop::Stop;
use crate::{call, command, input, output, program};

pub enum Task {
    Eval(String),
    Preload(String, PathBuf),
    File(File),
}

pub struct File {
    pub path: PathBuf,
    pub invoke: Option<String>,
    /// What the checks have loaded already. A pipe can be read only once.
    pub loaded: Option<Result<Loaded, Stop>>,
}

impl Shell {
    pub fn plan(&self) -> Result<Vec<Task>, Stop> {
        let mut tasks = in_order(&self.flags)?;
        let files = tasks.iter_mut().filter_map(|task| match task {
            Task::File(file) => Some(file),
            _ => None,
        });
        let mut files: Vec<_> = files.collect();
        if let Some(last) = files.last_mut() {
            last.invoke.clone_from(&self.flags.invoke);
        }
        self.check_nothing_needs_running()?;
        files.iter_mut().skip(1).try_for_each(|file| self.check_is_input(file))?;
        if let Some(last) = files.last_mut() {
            self.check_entry(last)?;
        }
        self.check_arguments(&mut files)?;
        Ok(tasks)
    }

    fn look_ahead<'a>(&self, file: &'a mut File) -> Result<&'a Loaded, Stop> {
        let loaded =
            file.loaded.get_or_insert_with(|| self.load(&file.path, file.invoke.is_some()));
        loaded.as_ref().map_err(Stop::clone)
    }

    fn check_nothing_needs_running(&self) -> Result<(), Stop> {
        let Flags { invoke, args, .. } = &self.flags;
        let unused = invoke.as_ref().map(|_| "--invoke");
        match unused.or((!args.is_empty()).then_some("the guest's arguments")) {
            Some(unused) if self.compiler.only_compiles => Err(Stop::Usage(format!(
                "{unused} would have no effect: these flags compile the code and do not run it"
            ))),
            _ => Ok(()),
        }
    }

    /// Other runtimes give the guest every word after the module, so a later word that is no module
    /// or script was most likely meant for it.
    fn check_is_input(&self, file: &mut File) -> Result<(), Stop> {
        let is_named = input::has_wasm_name(&file.path) || self.flags.is_javascript(&file.path);
        if self.flags.test || is_named || file.path == *input::STDIN {
            return Ok(());
        }
        let input =
            input::read(&file.path).map_err(|stop| stop.advise(GUEST_ARGUMENTS).into_usage())?;
        file.loaded = Some(self.compile(&file.path, input, file.invoke.is_some()));
        Ok(())
    }

    /// Checks the function that the last file is to start with, and the parameters given for it.
    fn check_entry(&self, file: &mut File) -> Result<(), Stop> {
        if file.invoke.is_none() && (!self.flags.is_run || self.compiler.only_compiles) {
            return Ok(());
        }
        let (label, invoke) = (input::label(&file.path), file.invoke.clone());
        let usage = |message| Stop::Usage(format!("{label}: {message}"));
        let module = match self.look_ahead(file)? {
            Loaded::Module(module) => module,
            Loaded::Component(component) if let Some(text) = &invoke => {
                return self
                    .invocation(component, text)
                    .map(drop)
                    .map_err(|stop| stop.at(&label).into_usage());
            }
            _ if invoke.is_none() => return Ok(()),
            _ => {
                return Err(usage("--invoke needs a module, and this is a script"));
            }
        };
        let Some(name) = self.entry(module, invoke.as_deref()) else {
            // A test that was built without WASI would pass without having run.
            let is_unused = self.flags.steps.len() == 1 && !self.flags.shows_prompt();
            if is_unused && program::function_type(module, "main").is_some() {
                return Err(usage(
                    "the module has a main and no _start; build it for WASI, or use --invoke main",
                ));
            }
            return Ok(());
        };
        let ty = program::function_type(module, name)
            .ok_or_else(|| program::no_such_function(name, module).at(&label))?;
        if ty.params().len() > 0 {
            let mut scratch = Store::new(module.engine(), ());
            call::parse_arguments(&mut scratch, name, &ty, &self.flags.arguments())
                .map_err(|stop| stop.at(&label).into_usage())?;
        }
        Ok(())
    }

    fn check_arguments(&self, files: &mut [&mut File]) -> Result<(), Stop> {
        let Some(first) = self.flags.args.first() else { return Ok(()) };
        let is_taker =
            |step: &Step| matches!(step, Step::Eval(text) if command::takes_arguments(text));
        if self.javascript.is_some() || self.flags.steps.iter().any(is_taker) {
            return Ok(());
        }
        for file in files.iter_mut() {
            let invoke = file.invoke.clone();
            match self.look_ahead(file)? {
                Loaded::Module(module) if self.takes_arguments(module, invoke.as_deref()) => {
                    return Ok(());
                }
                Loaded::Component(component)
                    if self.component_takes_arguments(component, invoke.as_deref()) =>
                {
                    return Ok(());
                }
                _ => {}
            }
        }
        let cause = match &self.flags.invoke {
            Some(name) => format!("{name:?} has no parameters, and no module imports args_get"),
            None if files.is_empty() => "no file is named before `--`".to_owned(),
            None => "no module has a _start or imports args_get; --invoke calls an export".into(),
        };
        let first = output::path(first.as_ref());
        Err(Stop::Usage(format!("nothing would receive the argument `{first}`: {cause}")))
    }

    fn component_takes_arguments(&self, component: &Component, invoke: Option<&str>) -> bool {
        let by_name = invoke.and_then(|name| Export::find(component, name).ok()?);
        by_name.is_some_and(|export| export.ty.params().len() > 0)
            || invoke.is_none() && components::is_command(component)
            || component.imports().any(|(name, _)| name.starts_with("wasi:cli/environment@"))
    }

    /// A program receives its arguments whether or not it looks at them, as a native one does.
    fn takes_arguments(&self, module: &Module, invoke: Option<&str>) -> bool {
        let entry = self.entry(module, invoke);
        let ty = entry.and_then(|name| program::function_type(module, name));
        (entry.is_some() && entry == self.entry(module, None))
            || ty.is_some_and(|ty| ty.params().len() > 0)
            || module.imports().any(|import| matches!(import.name(), "args_get" | "args_sizes_get"))
    }
}

/// The steps in the order in which they run, with directories replaced by their scripts.
fn in_order(flags: &Flags) -> Result<Vec<Task>, Stop> {
    let file = |path| Task::File(File { path, invoke: None, loaded: None });
    let mut tasks = Vec::new();
    for step in &flags.steps {
        match step {
            Step::File(path) if flags.test && path.is_dir() => {
                tasks.extend(input::scripts_under(path)?.into_iter().map(file));
            }
            Step::File(path) => tasks.push(file(path.clone())),
            Step::Eval(text) => tasks.push(Task::Eval(text.clone())),
        }
    }
    // In `-e 'fib(30)' fib.wat`, the call can only be meant for after the file.
    let is_early = |task: &&Task| matches!(task, Task::Eval(text) if !command::loads_module(text));
    let early =
        if flags.speaks_javascript() { 0 } else { tasks.iter().take_while(is_early).count() };
    let files = tasks[early..].iter().take_while(|task| matches!(task, Task::File(_))).count();
    tasks[..early + files].rotate_left(early);

    let preloads =
        flags.preload.iter().map(|(name, path)| Task::Preload(name.clone(), path.clone()));
    Ok(preloads.chain(tasks).collect())
}
