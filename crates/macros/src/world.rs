//! Reads the WIT, and puts together the modules of a world's interfaces and the world's own struct.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use wit_parser::{Function, InterfaceId, Resolve, TypeId, World, WorldId, WorldItem, WorldKey};

use crate::exports::holder;
use crate::generator::{Generator, Place, camel, docs, snake};
use crate::imports::linking_functions;
use crate::options::Options;

pub fn generate(options: &Options) -> Result<TokenStream, String> {
    let mut resolve = Resolve::new();
    let (world, files) = read(&mut resolve, options)?;
    // An interface that is imported and exported too becomes two, each with its own resources.
    resolve.generate_nominal_type_ids(world);
    let world = &resolve.worlds[world];
    let places =
        interfaces(world).map(|(id, key, is_export)| (id, place(&resolve, world, key, is_export)));
    let generator = Generator {
        resolve: &resolve,
        options,
        places: places.collect(),
        used_keys: Default::default(),
    };
    let bindings = generator.world(world);

    let styles = options.imports.iter().chain(&options.exports).map(|(key, _)| key);
    let mut keys = styles.chain(options.with.iter().chain(&options.errors).map(|(key, _)| key));
    if let Some(key) =
        keys.find(|key| !key.is_empty() && !generator.used_keys.borrow().contains(key.as_str()))
    {
        return Err(format!("`{key}` names nothing in the world that the option applies to"));
    }
    let aliases = [("with", &options.with), ("error", &options.errors)].into_iter().flat_map(
        |(kind, entries)| {
            entries.iter().enumerate().map(move |(index, (_, path))| {
                let alias = format_ident!("__{kind}{index}");
                quote!(use #path as #alias;)
            })
        },
    );
    // Cargo builds the package again when an included file changes.
    let files = files.iter().map(|file| file.to_string_lossy());
    Ok(quote!(#(const _: &[u8] = include_bytes!(#files);)* #(#aliases)* #bindings))
}

fn read(resolve: &mut Resolve, options: &Options) -> Result<(WorldId, Vec<PathBuf>), String> {
    let root = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let default = (options.paths.is_empty() && options.inline.is_none()).then_some("wit");
    let (mut packages, mut files) = (Vec::new(), Vec::new());
    for path in options.paths.iter().map(String::as_str).chain(default) {
        let (package, sources) =
            resolve.push_path(root.join(path)).map_err(|error| resolve.render_error(&error))?;
        files.extend(sources.paths().map(Path::to_owned));
        packages = vec![package];
    }
    if let Some(text) = &options.inline {
        packages = vec![
            resolve.push_str("inline.wit", text).map_err(|error| resolve.render_error(&error))?,
        ];
    }
    let world = resolve.select_world(&packages, options.world.as_deref());
    Ok((world.map_err(|error| format!("{error:#}"))?, files))
}

/// Each, and whether it is an export.
fn interfaces(world: &World) -> impl Iterator<Item = (InterfaceId, &WorldKey, bool)> {
    [(&world.imports, false), (&world.exports, true)].into_iter().flat_map(|(items, is_export)| {
        items.iter().filter_map(move |(key, item)| match *item {
            WorldItem::Interface { id, .. } => Some((id, key, is_export)),
            _ => None,
        })
    })
}

fn place(resolve: &Resolve, world: &World, key: &WorldKey, is_export: bool) -> Place {
    let name = resolve.name_world_key(key);
    let (plain, version) = name.split_once('@').unwrap_or((&name, ""));
    let mut modules: Vec<_> = plain.split([':', '/']).map(str::to_owned).collect();
    let is_other_version = |other: String| other != name && other.split('@').next() == Some(plain);
    if interfaces(world).any(|(_, key, _)| is_other_version(resolve.name_world_key(key))) {
        modules[1] += version;
    }
    let modules =
        is_export.then_some("exports").into_iter().chain(modules.iter().map(String::as_str));
    Place { modules: modules.map(snake).collect(), name, is_export }
}

#[derive(Default)]
struct Module {
    items: TokenStream,
    children: BTreeMap<Ident, Module>,
}

impl Module {
    fn at(&mut self, path: &[Ident]) -> &mut TokenStream {
        &mut path
            .iter()
            .fold(self, |module, name| module.children.entry(name.clone()).or_default())
            .items
    }

    fn into_tokens(self) -> TokenStream {
        let (items, allowed) = (self.items, allowed());
        let (names, children): (Vec<_>, Vec<_>) =
            self.children.into_iter().map(|(name, child)| (name, child.into_tokens())).unzip();
        quote!(#items #(#allowed pub mod #names { #children })*)
    }
}

/// A host uses only part of the bindings, and cannot change their style.
fn allowed() -> TokenStream {
    quote!(#[allow(unused, missing_docs, clippy::all, clippy::pedantic, rustdoc::all)])
}

impl Generator<'_> {
    fn world(&self, world: &World) -> TokenStream {
        let (name, mut tree) = (camel(&world.name), Module::default());
        let (imports, exports) = (Place::default(), Place { is_export: true, ..Place::default() });
        let types = world.imports.values().filter_map(|item| match *item {
            WorldItem::Type { id, .. } => Some(id),
            _ => None,
        });
        let (types, host): (Vec<_>, _) = (types.collect(), format_ident!("{name}Imports"));
        let own = self.imports(&imports, &host, &types, &functions(world.imports.values()));
        let mut held = self.exports(&exports, &[], &functions(world.exports.values()));
        let (mut hosts, mut is_async, mut definitions) =
            (Vec::new(), own.is_async, own.definitions);
        if !definitions.is_empty() {
            hosts.push(quote!(#host));
            definitions = quote!(let mut instance = linker.root(); #definitions);
        }

        for (id, ..) in interfaces(world) {
            let (place, interface) = (&self.places[&id], &self.resolve.interfaces[id]);
            let (path, items) = (place.path_from(&imports), tree.at(&place.modules));
            let types: Vec<TypeId> = interface.types.values().copied().collect();
            let functions: Vec<_> = interface.functions.values().collect();
            if place.is_export {
                let getter = snake(
                    &place.modules[1..].iter().map(Ident::to_string).collect::<Vec<_>>().join("-"),
                );
                items.extend(types.iter().map(|&ty| self.definition(place, ty)));
                items.extend(holder(
                    &format_ident!("Guest"),
                    &self.exports(place, &types, &functions),
                ));
                held.fields.extend(quote!(#getter: #path Guest,));
                held.values.extend(quote!(#getter: #path Guest::new(&mut store, instance)?,));
                held.methods
                    .extend(quote!(pub fn #getter(&self) -> &#path Guest { &self.#getter }));
            } else if let Some(index) = self.find(&self.options.with, &place.name, "") {
                // The bindings that it comes from link it too.
                let (root, alias) = (place.root(), format_ident!("__with{index}"));
                items.extend(quote!(pub use #root #alias::*;));
            } else {
                let (imported, name) =
                    (self.imports(place, &format_ident!("Host"), &types, &functions), &place.name);
                let links = &imported.definitions;
                let links = quote!(let mut instance = linker.instance(#name)?; #links);
                items.extend(types.iter().map(|&ty| self.definition(place, ty)));
                items.extend([
                    imported.traits,
                    linking_functions(&[quote!(Host)], imported.is_async, &links, &quote!()),
                ]);
                if !imported.definitions.is_empty() {
                    hosts.push(quote!(#path Host));
                    is_async |= imported.is_async;
                    definitions.extend(quote!(#path add_to_linker_with_store(linker, get)?;));
                }
            }
        }

        let linking = linking_functions(&hosts, is_async, &definitions, &quote!(Self::));
        let (docs, holder, instantiating) =
            (docs(&world.docs), holder(&name, &held), self.instantiating(&name));
        let (types, traits) = (types.iter().map(|&ty| self.definition(&imports, ty)), own.traits);
        let root: syn::File = syn::parse_quote!(#(#types)* #traits #docs #holder impl #name { #linking } #instantiating);
        let (items, allowed) = (root.items, allowed());
        tree.items = quote!(#(#allowed #items)*);
        tree.into_tokens()
    }

    /// The ways to make an instance and find its exports in one step.
    fn instantiating(&self, name: &Ident) -> TokenStream {
        let (pre, component) = (format_ident!("{name}Pre"), quote!(::updraft::component));
        let (method, asynchrony, awaiting, send) = match self
            .options
            .imports
            .iter()
            .chain(&self.options.exports)
            .any(|(_, style)| style.is_async)
        {
            true => (quote!(instantiate_async), quote!(async), quote!(.await), quote!(+ Send)),
            false => (quote!(instantiate), quote!(), quote!(), quote!()),
        };
        quote! {
            impl #name {
                /// Makes an instance, and finds its exports.
                pub #asynchrony fn #method<T: 'static #send>(
                    store: impl ::updraft::AsContextMut<Data = T>,
                    component: &#component::Component,
                    linker: &#component::Linker<T>,
                ) -> ::updraft::Result<Self> {
                    #pre::new(linker.instantiate_pre(component)?)?.#method(store) #awaiting
                }
            }

            /// A component of this world whose imports have been found.
            pub struct #pre<T: 'static>(#component::InstancePre<T>);

            impl<T> Clone for #pre<T> {
                fn clone(&self) -> Self { Self(self.0.clone()) }
            }

            impl<T: 'static #send> #pre<T> {
                pub fn new(pre: #component::InstancePre<T>) -> ::updraft::Result<Self> { Ok(Self(pre)) }
                pub fn instance_pre(&self) -> &#component::InstancePre<T> { &self.0 }

                /// Makes an instance, and finds its exports.
                pub #asynchrony fn #method(&self, mut store: impl ::updraft::AsContextMut<Data = T>) -> ::updraft::Result<#name> {
                    let instance = self.0.#method(&mut store) #awaiting?;
                    #name::new(store, &instance)
                }
            }
        }
    }
}

fn functions<'a>(items: impl Iterator<Item = &'a WorldItem>) -> Vec<&'a Function> {
    items
        .filter_map(
            |item| if let WorldItem::Function(function) = item { Some(function) } else { None },
        )
        .collect()
}
