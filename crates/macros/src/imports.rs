//! The traits that a host implements, and the functions that give them to a linker.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use wit_parser::{Function, FunctionKind, Type, TypeDefKind, TypeId};

use crate::generator::{Generator, Place, camel, docs, parameter_names, snake};
use crate::types::unsupported;

/// The imports of an interface, or of the world itself.
pub struct Imports {
    pub traits: TokenStream,
    /// Statements that define them in `instance`, for a host `U` that `get` finds in a store.
    pub definitions: TokenStream,
    pub is_async: bool,
}

impl Generator<'_> {
    pub fn imports(
        &self,
        place: &Place,
        host: &Ident,
        types: &[TypeId],
        functions: &[&Function],
    ) -> Imports {
        let is_resource = |id: &TypeId| self.resolve.types[*id].kind == TypeDefKind::Resource;
        let mut definitions = TokenStream::new();
        let mut methods_of = |resource: Option<TypeId>, host: &Ident| {
            let functions =
                functions.iter().filter(|function| function.kind.resource() == resource);
            let (methods, links): (TokenStream, TokenStream) =
                functions.map(|f| self.import(place, host, f)).unzip();
            definitions.extend(links);
            methods
        };
        let (mut traits, mut parents, mut resources) =
            (TokenStream::new(), Vec::new(), TokenStream::new());
        for id in types.iter().copied().filter(is_resource) {
            let (name, ty) = (self.type_name(id), camel(self.type_name(id)));
            let host = format_ident!("Host{ty}");
            let methods = methods_of(Some(id), &host);
            traits.extend(quote! {
                pub trait #host {
                    #methods
                    fn drop(&mut self, rep: ::updraft::component::Resource<#ty>) -> ::updraft::Result<()>;
                }
            });
            resources.extend(quote! {
                instance.resource(#name, ::updraft::component::ResourceType::host::<#ty>(), move |mut store, rep| {
                    <U as #host>::drop(get(&mut store), ::updraft::component::Resource::new_own(rep))
                })?;
            });
            parents.push(host);
        }
        let methods = methods_of(None, host);
        traits.extend(quote!(pub trait #host: #(#parents)+* { #methods }));
        definitions.extend(resources);
        Imports {
            traits,
            definitions,
            is_async: functions.iter().any(|f| self.style(place, f).is_async),
        }
    }

    /// A method's declaration, and the statement that links it.
    fn import(
        &self,
        place: &Place,
        host: &Ident,
        function: &Function,
    ) -> (TokenStream, TokenStream) {
        if function.kind.is_async() {
            return (unsupported("async func"), TokenStream::new());
        }
        let (style, docs, name) =
            (self.style(place, function), docs(&function.docs), &function.name);
        let is_constructor = matches!(function.kind, FunctionKind::Constructor(_));
        let method = snake(if is_constructor { "new" } else { function.item_name() });
        let (names, result) = (parameter_names(function), self.payload(place, function.result));
        let types: Vec<_> = function.params.iter().map(|param| self.ty(place, param.ty)).collect();
        let (declared, unwrap) = match self.with_hosts_error(place, function) {
            Some(declared) => (
                declared,
                quote!(match value {
                    Ok(ok) => Ok(ok),
                    Err(error) => Err(error.try_into()?),
                }),
            ),
            None if style.may_trap => (quote!(::updraft::Result<#result>), quote!(value?)),
            None => (result.clone(), quote!(value)),
        };
        let results = if function.result.is_some() { quote!((value,)) } else { quote!(value) };
        let values: Vec<_> = (0..names.len()).map(|index| format_ident!("value{index}")).collect();
        let awaiting = style.is_async.then(|| quote!(.await));
        let body = quote! {
            let value = <U as #host>::#method(get(&mut store), #(#values),*) #awaiting;
            let value: #result = #unwrap;
            Ok(#results)
        };
        let (declared, define, body) = match style.is_async {
            true => (
                quote!(impl ::core::future::Future<Output = #declared> + Send),
                quote!(func_wrap_async),
                quote!(::std::boxed::Box::new(async move { #body })),
            ),
            false => (declared, quote!(func_wrap), body),
        };
        (
            quote!(#docs fn #method(&mut self, #(#names: #types),*) -> #declared;),
            quote!(instance.#define(#name, move |mut store, (#(#values,)*): (#(#types,)*)| { #body })?;),
        )
    }

    /// The result, if `trappable_error_type` replaces its error.
    fn with_hosts_error(&self, place: &Place, function: &Function) -> Option<TokenStream> {
        let Type::Id(id) = function.result? else { return None };
        let TypeDefKind::Result(result) = &self.resolve.types[self.original(id)].kind else {
            return None;
        };
        let Type::Id(error) = result.err? else { return None };
        let error =
            format_ident!("__error{}", self.find_type(&self.options.errors, self.original(error))?);
        let (ok, root) = (self.payload(place, result.ok), place.root());
        Some(quote!(::core::result::Result<#ok, #root #error>))
    }
}

/// `add_to_linker` and its twin, whose body is `definitions`.
pub fn linking_functions(
    hosts: &[TokenStream],
    is_async: bool,
    definitions: &TokenStream,
    owner: &TokenStream,
) -> TokenStream {
    let (send, linker) =
        (is_async.then(|| quote!(+ Send)), quote!(&mut ::updraft::component::Linker<T>));
    let (generics, shareable) = (
        quote!(T: 'static #send, U: 'static #send #(+ #hosts)*),
        quote!(Copy + Send + Sync + 'static),
    );
    quote! {
        /// Defines the imports. `get` finds their implementation in a store's data.
        pub fn add_to_linker<#generics>(
            linker: #linker,
            get: impl Fn(&mut T) -> &mut U + #shareable,
        ) -> ::updraft::Result<()> {
            #owner add_to_linker_with_store(linker, move |store| get(store.data_mut()))
        }

        /// The same, with a `get` that sees the whole store.
        pub fn add_to_linker_with_store<#generics>(
            linker: #linker,
            get: impl for<'a> Fn(&'a mut ::updraft::StoreContextMut<'_, T>) -> &'a mut U + #shareable,
        ) -> ::updraft::Result<()> {
            #definitions
            Ok(())
        }
    }
}
