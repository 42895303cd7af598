//! Runs the steps of a [`Definition`], and of those that it instantiates, with no recursion.

use std::sync::Arc;

use foldhash::HashMap;

use super::call::Lowered;
use super::core_functions::{Crossings, Handles, call_host};
use super::definition::{CoreSort, OptionIndices, Sort, Step};
use super::error::ComponentError;
use super::instance::Instance;
use super::link::Linked;
use super::load::Loaded;
use super::names::Named;
use super::state::{AnyStore, CoreFunction, GuestResource, InstanceState, Item, Lifted, Options};
use super::types::{Origin, ResourceType};
use crate::{Engine, ErrorKind, Extern, Module, Result, StoreContextMut};

/// Nesting can multiply instances, so a small component could ask for any number of items.
const MAX_ITEMS: usize = 1_000_000;

/// A lifted function may be a lowered one, and so on. No core code is in such a chain to check the stack.
const MAX_HOPS: u32 = 16;

const VALID: &str = "validation has checked every index, name and sort";

pub(super) struct Instantiation<'a, T: 'static> {
    loaded: &'a Loaded,
    linked: &'a Linked<T>,
    crossings: Crossings<T>,
    /// Those that are complete stay, since a component defined in one may alias its items.
    scopes: Vec<Scope>,
    /// The scopes that have steps left, innermost last.
    open: Vec<usize>,
    items: usize,
    /// For each function that calls on into a guest, the length of the chain that starts with it.
    hops: HashMap<crate::Func, u32>,
}

/// The index spaces of one instance.
struct Scope {
    definition: usize,
    /// The scope that the definition stands in.
    outer: usize,
    instance: u32,
    arguments: Arc<Named<Item>>,
    next_step: usize,
    items: [Vec<Item>; 5],
    core_items: [Vec<Extern>; 5],
    core_instances: Vec<CoreInstance>,
}

enum CoreInstance {
    OfModule(crate::Instance),
    Bundle(Named<Extern>),
}

pub(super) enum Progress {
    /// The caller is to instantiate this, since its start function may be async, and [`Instantiation::add`] it.
    Core(Module, Vec<Extern>),
    Done(Instance),
}

impl<'a, T> Instantiation<'a, T> {
    pub fn new(
        store: &mut StoreContextMut<'_, T>,
        loaded: &'a Loaded,
        linked: &'a Linked<T>,
        crossings: Crossings<T>,
    ) -> Result<Self> {
        if !Engine::same(store.engine(), &loaded.engine) {
            return Err(ErrorKind::WrongEngine.into());
        }
        store.state().host_destructors.push(linked.destructors.clone());
        let mut new = Self {
            loaded,
            linked,
            crossings,
            scopes: Vec::new(),
            open: Vec::new(),
            items: 0,
            hops: HashMap::default(),
        };
        new.open_scope(store, loaded.definitions.len() - 1, 0, Arc::clone(&linked.imports));
        Ok(new)
    }

    pub fn add(&mut self, instance: crate::Instance) {
        let scope = *self.open.last().expect("it asked for the instance");
        self.scopes[scope].core_instances.push(CoreInstance::OfModule(instance));
    }

    pub fn advance(&mut self, store: &mut StoreContextMut<'_, T>) -> Result<Progress> {
        loop {
            if self.items > MAX_ITEMS {
                return Err(
                    ComponentError::Limit(format!("{MAX_ITEMS} items in its instances")).into()
                );
            }
            let index = *self.open.last().expect("the root's end is the last progress");
            let scope = &mut self.scopes[index];
            let definition = &self.loaded.definitions[scope.definition];
            if let Some(step) = definition.steps.get(scope.next_step) {
                scope.next_step += 1;
                self.items += step.weight();
                match self.step(store, index, step)? {
                    Some(progress) => return Ok(progress),
                    None => continue,
                }
            }
            let exports = Arc::new(definition.exports.map(|&at| scope.item(at).clone()));
            self.open.pop();
            match self.open.last() {
                Some(&parent) => self.scopes[parent].push(Sort::Instance, Item::Instance(exports)),
                None => return Ok(Progress::Done(Instance::new(store.state(), exports))),
            }
        }
    }

    fn open_scope(
        &mut self,
        store: &mut dyn AnyStore,
        definition: usize,
        outer: usize,
        arguments: Arc<Named<Item>>,
    ) {
        let parent = self.open.last().map(|&scope| self.scopes[scope].instance);
        let (instances, slots) =
            (&mut store.state().instances, self.loaded.definitions[definition].slots);
        let instance = instances.len() as u32;
        instances.push(InstanceState::new(parent, slots));
        self.items += slots;
        self.open.push(self.scopes.len());
        let (items, core_items, core_instances) = Default::default();
        self.scopes.push(Scope {
            definition,
            outer,
            instance,
            arguments,
            next_step: 0,
            items,
            core_items,
            core_instances,
        });
    }

    fn step(
        &mut self,
        store: &mut StoreContextMut<'_, T>,
        index: usize,
        step: &Step,
    ) -> Result<Option<Progress>> {
        let scope = &mut self.scopes[index];
        match *step {
            Step::Import(sort, ref name) => {
                scope.push(sort, scope.arguments.get(name).expect(VALID).clone())
            }
            Step::Module(module) => {
                scope.push(Sort::Module, Item::Module(self.loaded.modules[module].clone()))
            }
            Step::Component(definition) => {
                scope.push(Sort::Component, Item::Component { definition, outer: index })
            }
            Step::Type => scope.push(Sort::Type, Item::Type),
            Step::Resource { destructor } => {
                let destructor = scope.optional_function(store, destructor)?;
                let state = store.state();
                let origin = Origin::Guest { store: state.id, index: state.resources.len() as u32 };
                state.resources.push(GuestResource { instance: scope.instance, destructor });
                scope.push(Sort::Type, Item::Resource(ResourceType(origin)));
            }
            Step::CoreInstantiate { module, ref arguments } => {
                let Item::Module(module) = scope.item((Sort::Module, module)) else {
                    unreachable!("{VALID}")
                };
                let find = |import: crate::ImportType<'_>| {
                    scope.core_export(
                        store,
                        *arguments.get(import.module()).expect(VALID),
                        import.name(),
                    )
                };
                let imports: Vec<_> = module.imports().map(find).collect();
                self.items += imports.len();
                return Ok(Some(Progress::Core(module.clone(), imports)));
            }
            Step::CoreBundle(ref items) => {
                let items = items.map(|&(sort, index)| scope.core_item(sort, index));
                scope.core_instances.push(CoreInstance::Bundle(items));
            }
            Step::Instantiate { component, ref arguments } => {
                let &Item::Component { definition, outer } =
                    scope.item((Sort::Component, component))
                else {
                    unreachable!("{VALID}")
                };
                let arguments = arguments.map(|&at| scope.item(at).clone());
                self.open_scope(store, definition, outer, arguments.into());
            }
            Step::Bundle(ref items) => {
                scope.push(
                    Sort::Instance,
                    Item::Instance(items.map(|&at| scope.item(at).clone()).into()),
                );
            }
            Step::CoreAlias { sort, instance, ref name } => {
                let item = scope.core_export(store, instance, name);
                scope.core_items[sort as usize].push(item);
            }
            Step::Alias { sort, instance, ref name } => {
                scope.push(sort, export(scope.item((Sort::Instance, instance)), name).clone());
            }
            Step::Outer { sort, levels, index: item } => {
                let outer = (0..levels).fold(index, |scope, _| self.scopes[scope].outer);
                let item = self.scopes[outer].item((sort, item)).clone();
                self.scopes[index].push(sort, item);
            }
            Step::Bind { slot, from, ref path } => {
                let ty =
                    resource(path.iter().fold(scope.item(from), |item, name| export(item, name)));
                store.state().instance(scope.instance).slots[slot as usize] = Some(ty);
            }
            Step::Lift { function, ref ty, options } => {
                let lifted = Lifted {
                    function: scope.function(store, function)?,
                    ty: ty.clone(),
                    options: scope.options(store, options)?,
                    post_return: scope.optional_function(store, options.post_return)?,
                };
                scope.push(Sort::Func, Item::GuestFunc(store.state().functions.len()));
                store.state().functions.push(lifted.into());
            }
            Step::Lower { function, ref ty, options, ref signature } => {
                let options = scope.options(store, options)?;
                let import = Lowered { ty: ty.clone(), options, signature: signature.clone() };
                scope.push_function(match *scope.item((Sort::Func, function)) {
                    Item::HostFunc(host) => {
                        call_host(store, import, &self.linked.functions[host].body)
                    }
                    Item::GuestFunc(guest) => {
                        let callee = Arc::clone(&store.state().functions[guest]);
                        let next = Some(callee.function);
                        note_hop(
                            &mut self.hops,
                            (self.crossings.call)(store, import, callee),
                            next,
                        )?
                    }
                    _ => unreachable!("{VALID}"),
                });
            }
            Step::ResourceNew(ty) => scope.push_function(scope.handles(ty).resource_new(store)),
            Step::ResourceRep(ty) => scope.push_function(scope.handles(ty).resource_rep(store)),
            Step::ResourceDrop(ty) => {
                let handles = scope.handles(ty);
                scope.push_function(match store.state().guest_resource(handles.ty) {
                    Some(resource) => note_hop(
                        &mut self.hops,
                        (self.crossings.drop)(store, handles, resource),
                        resource.destructor,
                    )?,
                    None => handles
                        .drop_of_host(store, Arc::clone(&self.linked.destructors[&handles.ty])),
                });
            }
        }
        Ok(None)
    }
}

fn note_hop(
    hops: &mut HashMap<crate::Func, u32>,
    function: crate::Func,
    next: Option<CoreFunction>,
) -> Result<crate::Func> {
    let length = 1 + next.and_then(|next| hops.get(&next.func)).unwrap_or(&0);
    if length > MAX_HOPS {
        return Err(ComponentError::Limit(format!(
            "{MAX_HOPS} canonical functions that call each other directly"
        ))
        .into());
    }
    hops.insert(function, length);
    Ok(function)
}

fn export<'a>(instance: &'a Item, name: &str) -> &'a Item {
    let Item::Instance(exports) = instance else { unreachable!("{VALID}") };
    exports.get(name).expect(VALID)
}

fn resource(item: &Item) -> ResourceType {
    let &Item::Resource(ty) = item else { unreachable!("{VALID}") };
    ty
}

impl Scope {
    fn item(&self, (sort, index): (Sort, u32)) -> &Item {
        &self.items[sort as usize][index as usize]
    }

    fn push(&mut self, sort: Sort, item: Item) {
        self.items[sort as usize].push(item);
    }

    fn core_item(&self, sort: CoreSort, index: u32) -> Extern {
        self.core_items[sort as usize][index as usize]
    }

    fn push_function(&mut self, function: crate::Func) {
        self.core_items[CoreSort::Func as usize].push(function.into());
    }

    fn core_export<T>(
        &self,
        store: &mut StoreContextMut<'_, T>,
        instance: u32,
        name: &str,
    ) -> Extern {
        let found = match &self.core_instances[instance as usize] {
            CoreInstance::OfModule(instance) => instance.get_export(store, name),
            CoreInstance::Bundle(items) => items.get(name).cloned(),
        };
        found.expect(VALID)
    }

    fn handles(&self, ty: u32) -> Handles {
        Handles { instance: self.instance, ty: resource(self.item((Sort::Type, ty))) }
    }

    fn function<T>(&self, store: &mut StoreContextMut<'_, T>, index: u32) -> Result<CoreFunction> {
        CoreFunction::new(store, self.core_item(CoreSort::Func, index).into_func().expect(VALID))
    }

    fn optional_function<T>(
        &self,
        store: &mut StoreContextMut<'_, T>,
        index: Option<u32>,
    ) -> Result<Option<CoreFunction>> {
        index.map(|index| self.function(store, index)).transpose()
    }

    fn options<T>(&self, store: &mut StoreContextMut<'_, T>, of: OptionIndices) -> Result<Options> {
        Ok(Options {
            instance: self.instance,
            encoding: of.encoding,
            memory: of
                .memory
                .and_then(|index| self.core_item(CoreSort::Memory, index).into_memory()),
            realloc: self.optional_function(store, of.realloc)?,
        })
    }
}
