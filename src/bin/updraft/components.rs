//! Starts a component, and calls its functions with values in WAVE.

use std::path::Path;

use updraft::Store;
use updraft::component::{Component, ComponentItem, FuncType, Instance, Linker, Type, Val};
use updraft::wasi::{self, WasiCtx};

use crate::command::{self, Command, Word};
use crate::shell::Shell;
use crate::stop::Stop;
use crate::{input, output, program};

/// How long the shell waits for a peer to take what a component has left unsent.
const SENDING_TIME: std::time::Duration = std::time::Duration::from_secs(30);

pub fn add_wasi(linker: &mut Linker<WasiCtx>) -> updraft::Result<()> {
    #[cfg(feature = "wasi-http")]
    wasi::http::add_to_linker(linker, |wasi| wasi)?;
    wasi::p2::add_to_linker(linker, |wasi| wasi)
}

pub fn is_command(component: &Component) -> bool {
    component.get_export(wasi::p2::RUN).is_some()
}

/// A function of a component, or of an interface that it exports.
pub struct Export {
    interface: Option<String>,
    pub name: String,
    pub ty: FuncType,
}

impl Export {
    pub fn all(component: &Component) -> Vec<Self> {
        let function = |interface: Option<&str>, (name, item): (&str, &ComponentItem)| match item {
            ComponentItem::ComponentFunc(ty) => Some(Self {
                interface: interface.map(Into::into),
                name: name.into(),
                ty: ty.clone(),
            }),
            _ => None,
        };
        let functions_of = |(name, item): (&str, &ComponentItem)| match item {
            ComponentItem::ComponentInstance(instance) => {
                instance.exports().filter_map(|export| function(Some(name), export)).collect()
            }
            _ => Vec::from_iter(function(None, (name, item))),
        };
        component.exports().flat_map(functions_of).collect()
    }

    /// Its name in full, or else the only function that has the name in any interface.
    pub fn find(component: &Component, name: &str) -> Result<Option<Self>, Stop> {
        let mut found = Self::all(component);
        found.retain(|export| export.spellings().iter().any(|spelling| spelling == name));
        if let Some(exact) = found.iter().position(|export| export.full_name() == name) {
            return Ok(Some(found.swap_remove(exact)));
        } else if found.len() > 1 {
            let choices: Vec<_> = found.iter().map(Self::full_name).collect();
            return Err(Stop::Error(format!("{name} may be any of {}", choices.join(", "))));
        }
        Ok(found.pop())
    }

    pub fn full_name(&self) -> String {
        self.interface
            .as_ref()
            .map_or_else(|| self.name.clone(), |interface| format!("{interface}#{}", self.name))
    }

    /// The last is wasmtime's, with the version at the end.
    fn spellings(&self) -> [String; 5] {
        let (name, interface) = (&self.name, self.interface.as_deref().unwrap_or_default());
        let (plain, version) = interface.split_once('@').unwrap_or((interface, ""));
        let [hashed, dotted] = ['#', '.'].map(|mark| format!("{plain}{mark}{name}"));
        let versioned = format!("{dotted}@{version}");
        [self.full_name(), name.clone(), hashed, dotted, versioned]
    }

    /// Options at the end may be left out.
    pub fn parse_arguments(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Val>, Stop> {
        let Self { name, ty, .. } = self;
        let is_optional = |(_, ty): (&str, &Type)| matches!(ty, Type::Option(_));
        if texts.len() > ty.params().len() || !ty.params().skip(texts.len()).all(is_optional) {
            return Err(crate::call::wrong_count(name, ty.params().len(), texts.len(), ty));
        }
        let texts = texts.iter().map(AsRef::as_ref).chain(std::iter::repeat("none"));
        let parse = |((parameter, ty), text): ((&str, &Type), &str)| {
            let refuse = |cause| format!("{text:?} is not a value of type {ty} in WAVE ({cause})");
            Val::from_wave(ty, text).map_err(|cause| {
                Stop::error(format_args!("`{parameter}` of {name}"), refuse(cause))
            })
        };
        ty.params().zip(texts).map(parse).collect()
    }

    pub fn call_and_print(
        &self,
        store: &mut Store<WasiCtx>,
        instance: Instance,
        arguments: &[Val],
    ) -> Result<(), Stop> {
        let function = match &self.interface {
            Some(interface) => instance.get_func(&mut *store, [interface.as_str(), &self.name]),
            None => instance.get_func(&mut *store, &self.name),
        };
        let function = function
            .ok_or_else(|| Stop::error(&self.name, "the component only passes on an import"))?;
        let mut results = vec![Val::Bool(false); self.ty.results().len()];
        function.call(store, arguments, &mut results)?;
        for (result, ty) in results.iter().zip(self.ty.results()) {
            output::line(result.to_wave().unwrap_or_else(|_| format!("<{ty}>")));
        }
        Ok(())
    }
}

impl Shell {
    /// The call that `--invoke` asks for: `name(a, b)`, or a name with the guest's arguments.
    pub fn invocation(
        &self,
        component: &Component,
        text: &str,
    ) -> Result<(Export, Vec<Val>), Stop> {
        let given = self.flags.arguments();
        let (name, written) = match command::short_form(text.trim())? {
            Command::Call(name, arguments) => (name, Some(arguments)),
            _ => (Word(text), None),
        };
        let Some(export) = Export::find(component, name.0)? else {
            let names = Export::all(component).iter().map(Export::full_name).collect();
            return Err(program::no_function_among("component", name.0, names));
        };
        let given = if export.ty.params().len() == 0 { &[] } else { &given[..] };
        let arguments = written
            .map_or_else(|| export.parse_arguments(given), |words| export.parse_arguments(&words));
        Ok((export, arguments?))
    }

    /// Instantiates a component under its file's stem, and runs it.
    pub fn start_component(
        &mut self,
        path: &Path,
        component: &Component,
        invoke: Option<&str>,
    ) -> Result<(), Stop> {
        let invocation = invoke.map(|text| self.invocation(component, text)).transpose()?;
        self.renew_wasi(path)?;
        if invocation.is_none() && !is_command(component) {
            self.note_nothing_ran(match component.get_export("wasi:http/incoming-handler@0.2.0") {
                Some(_) => "the component handles HTTP requests; `updraft serve` brings it some",
                None => "the component is no command; --invoke, -e or --shell calls an export",
            });
        }
        self.watchdog.watch(&mut self.runner, |runner| {
            let instance = runner.instantiate_component(&input::stem(path), component)?;
            let store = runner.store_mut();
            let outcome = match invocation {
                Some((export, arguments)) => {
                    export.call_and_print(&mut *store, instance, &arguments)
                }
                None if is_command(component) => {
                    let run = instance
                        .get_typed_func::<(), (Result<(), ()>,)>(&mut *store, wasi::p2::RUN)?;
                    run.call(&mut *store, ())
                        .map_err(Stop::from)
                        .and_then(|(status,)| status.or(Err(Stop::Exit(1))))
                }
                None => Ok(()),
            };
            if !matches!(outcome, Err(Stop::Trap(_)))
                && !store.data_mut().finish_sending(SENDING_TIME)
            {
                output::message(
                    "warning: a peer has not taken all that the component wrote to its socket",
                );
            }
            outcome
        })
    }

    /// The newest component's function of this name, which may start with the component's own.
    pub fn find_component_function(
        &self,
        Word(word): Word<'_>,
    ) -> Result<Option<(Instance, Export)>, Stop> {
        for (own, component, instance) in self.runner.component_instances() {
            let rest = own
                .and_then(|own| word.trim_start_matches('$').strip_prefix(own)?.strip_prefix('.'));
            if let Some(export) = Export::find(component, &Word(rest.unwrap_or(word)).unquoted())? {
                return Ok(Some((instance, export)));
            }
        }
        Ok(None)
    }
}
