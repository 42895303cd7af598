//! Where each interface's module is, and which of the options apply to it.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use heck::{ToSnakeCase, ToUpperCamelCase};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use wit_parser::{Docs, Function, InterfaceId, Resolve, TypeId, TypeOwner};

use crate::options::{Options, Style};

pub struct Generator<'a> {
    pub resolve: &'a Resolve,
    pub options: &'a Options,
    pub places: HashMap<InterfaceId, Place>,
    /// The keys of options that have named something. Any other is a mistake.
    pub used_keys: RefCell<HashSet<&'a str>>,
}

/// An interface of the world, or with no name the world itself.
#[derive(Default)]
pub struct Place {
    /// As it is imported or exported.
    pub name: String,
    pub modules: Vec<Ident>,
    pub is_export: bool,
}

impl Place {
    /// The start of a path from here to where the macro was called.
    pub fn root(&self) -> TokenStream {
        let steps = self.modules.iter().map(|_| quote!(super::));
        quote!(#(#steps)*)
    }

    pub fn path_from(&self, from: &Self) -> TokenStream {
        let (root, modules) = (from.root(), &self.modules);
        quote!(#root #(#modules::)*)
    }
}

impl<'a> Generator<'a> {
    pub fn owner(&self, ty: TypeId) -> Option<&Place> {
        let TypeOwner::Interface(interface) = self.resolve.types[ty].owner else { return None };
        self.places.get(&interface)
    }

    /// The position of the entry whose key names `item` of the place, or with no item the place.
    pub fn find<V>(&self, entries: &'a [(String, V)], place: &str, item: &str) -> Option<usize> {
        let names = [place, place.split('@').next().unwrap_or(place)];
        let keys = names.map(|name| format!("{name}.{item}").trim_matches('.').to_owned());
        let position = entries.iter().position(|(key, _)| keys.contains(key))?;
        self.used_keys.borrow_mut().insert(&entries[position].0);
        Some(position)
    }

    /// The same for a named type.
    pub fn find_type<V>(&self, entries: &'a [(String, V)], ty: TypeId) -> Option<usize> {
        let place = self.owner(ty).map_or("", |place| &place.name);
        self.find(entries, place, self.resolve.types[ty].name.as_ref()?)
    }

    pub fn style(&self, place: &Place, function: &Function) -> Style {
        let styles = if place.is_export { &self.options.exports } else { &self.options.imports };
        let found = [(&place.name[..], &function.name[..]), (&place.name, ""), ("", "")]
            .map(|(place, item)| self.find(styles, place, item));
        found
            .into_iter()
            .flatten()
            .next()
            .map_or_else(Style::default, |position| styles[position].1)
    }
}

fn identifier(name: String) -> Ident {
    let is_free = name != "gen" && syn::parse_str::<Ident>(&name).is_ok();
    format_ident!("{name}{}", if is_free { "" } else { "_" })
}

pub fn snake(name: &str) -> Ident {
    identifier(name.to_snake_case())
}

pub fn camel(name: &str) -> Ident {
    identifier(name.to_upper_camel_case())
}

pub fn docs(docs: &Docs) -> TokenStream {
    let text = docs.contents.iter();
    quote!(#(#[doc = #text])*)
}

pub fn parameter_names(function: &Function) -> Vec<Ident> {
    function.params.iter().map(|param| snake(&param.name)).collect()
}
