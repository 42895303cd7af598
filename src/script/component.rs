//! The commands of a script that are about components.

use wast::token::Id;
use wast::{QuoteWat, WastDirective as Directive, WastExecute, WastInvoke, Wat};

use super::assertion::{describe, is_refusal, is_trap, judge_error, list};
use super::component_value;
use super::named::Named;
use super::runner::{Outcome, Runner};
use super::syntax::{self, Command};
use crate::component::{Component, ComponentError, Instance, Linker, Val};
use crate::text::Source;
use crate::{Engine, Error, ErrorKind, Result, format_err};

pub(super) struct Components<T: 'static> {
    linker: Linker<T>,
    definitions: Named<Component>,
    instances: Named<(Component, Instance)>,
    /// Whether the newest definition, and the newest instance, are a component's and not a module's.
    has_newest_definition: bool,
    has_newest_instance: bool,
}

fn is_component(text: &QuoteWat<'_>) -> bool {
    matches!(text, QuoteWat::Wat(Wat::Component(_)) | QuoteWat::QuoteComponent(..))
}

impl<T> Components<T> {
    pub fn new(engine: &Engine) -> Self {
        let (linker, definitions, instances) =
            (Linker::new(engine), Named(Vec::new()), Named(Vec::new()));
        Self {
            linker,
            definitions,
            instances,
            has_newest_definition: false,
            has_newest_instance: false,
        }
    }

    pub fn forget_failures(&mut self) {
        self.definitions.forget_failures();
        self.instances.forget_failures();
        self.has_newest_instance &= !self.instances.0.is_empty();
    }

    pub fn note_module(&mut self) {
        self.has_newest_instance = false;
    }

    /// Whether the command is about a component. It is about to run.
    pub fn claim(&mut self, command: &Command<'_>) -> bool {
        let names_instance = |name: Option<Id<'_>>| {
            name.map_or(self.has_newest_instance, |id| {
                self.instances.find(Some(id.name())).is_some()
            })
        };
        match command {
            Command::Action(action)
            | Command::Directive(
                Directive::AssertReturn { exec: action, .. }
                | Directive::AssertTrap { exec: action, .. },
            ) => match action {
                WastExecute::Invoke(call) => names_instance(call.module),
                action => matches!(action, WastExecute::Wat(Wat::Component(_))),
            },
            Command::Directive(Directive::Module(text)) => {
                (self.has_newest_definition, self.has_newest_instance) =
                    (is_component(text), is_component(text));
                is_component(text)
            }
            Command::Directive(Directive::ModuleDefinition(text)) => {
                self.has_newest_definition = is_component(text);
                is_component(text)
            }
            Command::Directive(Directive::ModuleInstance { module, .. }) => {
                let is_defined = |id: Id<'_>| self.definitions.find(Some(id.name())).is_some();
                self.has_newest_instance = module.map_or(self.has_newest_definition, is_defined);
                self.has_newest_instance
            }
            Command::Directive(
                Directive::AssertInvalid { module, .. } | Directive::AssertMalformed { module, .. },
            ) => is_component(module),
            Command::Directive(other) => {
                matches!(other, Directive::AssertUnlinkable { module: Wat::Component(_), .. })
            }
        }
    }
}

impl<T: 'static> Runner<T> {
    /// What the components of a script can import. At first that is nothing.
    pub fn component_linker_mut(&mut self) -> &mut Linker<T> {
        &mut self.components.linker
    }

    /// The instances of components, newest first, each with its `$name` if it has one.
    pub fn component_instances(
        &self,
    ) -> impl Iterator<Item = (Option<&str>, &Component, Instance)> {
        let entries = self.components.instances.0.iter().rev();
        entries.filter_map(|(name, item)| {
            item.as_ref().map(|(component, instance)| (name.as_deref(), component, *instance))
        })
    }

    /// Instantiates `component` as `(component $name ...)` would.
    pub fn instantiate_component(&mut self, name: &str, component: &Component) -> Result<Instance> {
        let (component, instance) = self.link_component(component.clone())?;
        self.components.instances.0.push((Some(name.to_owned()), Some((component, instance))));
        self.components.has_newest_instance = true;
        Ok(instance)
    }

    pub(super) fn component_command(
        &mut self,
        command: Command<'_>,
        source: &Source<'_>,
    ) -> Result<Option<Outcome>> {
        let directive = match command {
            Command::Directive(directive) => directive,
            Command::Action(action) => {
                let values = self.execute_component(action, source)?;
                return Ok(Some(Outcome::Returned(
                    values.iter().map(component_value::format).collect(),
                )));
            }
        };
        match directive {
            Directive::Module(text) => {
                let name = text.name();
                let instance = self
                    .define_component(text, source)
                    .and_then(|component| self.link_component(component));
                self.components.instances.push(name, instance)?;
            }
            Directive::ModuleDefinition(text) => drop(self.define_component(text, source)?),
            Directive::ModuleInstance { instance: name, module, .. } => {
                let instance = self
                    .components
                    .definitions
                    .get(module)
                    .and_then(|component| self.link_component(component));
                self.components.instances.push(name, instance)?;
            }
            assertion => return self.assert_of_component(assertion, source).map(Some),
        }
        Ok(None)
    }

    /// The words of a refusal are not compared: the specification leaves them to the engine.
    fn assert_of_component(
        &mut self,
        assertion: Directive<'_>,
        source: &Source<'_>,
    ) -> Result<Outcome> {
        let show = |values: Vec<Val>| list(values.iter().map(component_value::format));
        let is_invalid = |error: &Error| {
            matches!(error.downcast_ref(), Some(ComponentError::Invalid(_))) || is_refusal(error)
        };
        match assertion {
            Directive::AssertReturn { exec, results, .. } => {
                let expected =
                    results.iter().map(component_value::expected).collect::<Result<Vec<_>>>()?;
                let actual = match self.execute_component(exec, source) {
                    Ok(values) if component_value::are_same(&values, &expected) => {
                        return Ok(Outcome::Passed);
                    }
                    actual => actual.map(show).or_else(describe)?,
                };
                Ok(Outcome::Mismatch { expected: show(expected), actual })
            }
            Directive::AssertTrap { exec, message, .. } => judge_error(
                self.execute_component(exec, source).map(show),
                "trap",
                message,
                is_trap,
            ),
            Directive::AssertUnlinkable { module, .. } => {
                let is_link = |error: &Error| {
                    matches!(error.downcast_ref(), Some(ComponentError::Link(_)))
                        || matches!(error.kind(), ErrorKind::Link(_))
                };
                let actual = self.execute_component(WastExecute::Wat(module), source);
                judge_error(actual.map(|_| "an instance".into()), "a link error", "", is_link)
            }
            Directive::AssertInvalid { mut module, .. }
            | Directive::AssertMalformed { mut module, .. } => {
                // The assembler resolves names and checks some types, so it may refuse either kind.
                let Ok(binary) = crate::text::encode(&mut module) else {
                    return Ok(Outcome::Passed);
                };
                let actual = Component::from_vec(self.store.engine(), binary);
                judge_error(
                    actual.map(|_| "a valid component".into()),
                    "an invalid component",
                    "",
                    is_invalid,
                )
            }
            _ => unreachable!("no other command is claimed"),
        }
    }

    fn define_component(
        &mut self,
        mut text: QuoteWat<'_>,
        source: &Source<'_>,
    ) -> Result<Component> {
        let component = syntax::encode(source, &mut text)
            .and_then(|binary| Component::from_vec(self.store.engine(), binary));
        self.components.definitions.push(text.name(), component)
    }

    fn link_component(&mut self, component: Component) -> Result<(Component, Instance)> {
        let mut with_traps = self.traps_unknown_imports.then(|| self.components.linker.clone());
        with_traps
            .as_mut()
            .map_or(Ok(()), |linker| linker.define_unknown_imports_as_traps(&component))?;
        let instance = with_traps
            .as_ref()
            .unwrap_or(&self.components.linker)
            .instantiate(&mut self.store, &component)?;
        Ok((component, instance))
    }

    fn execute_component(
        &mut self,
        action: WastExecute<'_>,
        source: &Source<'_>,
    ) -> Result<Vec<Val>> {
        match action {
            WastExecute::Invoke(call) => self.invoke_component(&call),
            WastExecute::Wat(text) => {
                let component = Component::from_vec(
                    self.store.engine(),
                    syntax::encode(source, &mut QuoteWat::Wat(text))?,
                )?;
                self.link_component(component).map(|_| Vec::new())
            }
            WastExecute::Get { .. } => unreachable!("it is not claimed"),
        }
    }

    fn invoke_component(&mut self, call: &WastInvoke<'_>) -> Result<Vec<Val>> {
        let (_, instance) = self.components.instances.get(call.module)?;
        let function = match call.name.split_once('#') {
            Some((interface, name)) => instance.get_func(&mut self.store, [interface, name]),
            None => instance.get_func(&mut self.store, call.name),
        };
        let function = function.ok_or_else(|| {
            format_err!("the component exports no function named {:?}", call.name)
        })?;
        let arguments =
            call.args.iter().map(component_value::argument).collect::<Result<Vec<_>>>()?;
        let mut results = vec![Val::Bool(false); function.ty(&self.store).results().len()];
        #[cfg(feature = "async")]
        if let Some(block_on) = self.block_on {
            super::runner::wait_for(
                block_on,
                function.call_async(&mut self.store, &arguments, &mut results),
            )?;
            return Ok(results);
        }
        function.call(&mut self.store, &arguments, &mut results).map(|()| results)
    }
}
