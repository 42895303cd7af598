//! The methods that call a guest.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use wit_parser::{Function, FunctionKind, TypeDefKind, TypeId};

use crate::generator::{Generator, Place, camel, docs, snake};
use crate::types::unsupported;

/// The parts of a struct that holds exports.
#[derive(Default)]
pub struct Exports {
    pub fields: TokenStream,
    /// The fields' values, from `store` and `instance`.
    pub values: TokenStream,
    pub methods: TokenStream,
    /// A view of the struct for each resource.
    pub views: TokenStream,
}

impl Generator<'_> {
    pub fn exports(&self, place: &Place, types: &[TypeId], functions: &[&Function]) -> Exports {
        let mut exports = Exports::default();
        let mut methods_of = |resource: Option<TypeId>, holder: TokenStream| -> TokenStream {
            let functions =
                functions.iter().enumerate().filter(|(_, f)| f.kind.resource() == resource);
            let export = |(index, function): (usize, &&Function)| {
                let field = format_ident!("function{index}");
                let (method, value) = self.export(place, function, &quote!(#holder.#field));
                exports.fields.extend(quote!(#field: ::updraft::component::Func,));
                exports.values.extend(quote!(#field: #value,));
                method
            };
            functions.map(export).collect()
        };
        let (mut methods, mut views) = (methods_of(None, quote!(self)), TokenStream::new());
        for &id in types.iter().filter(|&&id| self.resolve.types[id].kind == TypeDefKind::Resource)
        {
            let (getter, view) =
                (snake(self.type_name(id)), format_ident!("Guest{}", camel(self.type_name(id))));
            let calls = methods_of(Some(id), quote!(self.0));
            methods.extend(quote!(pub fn #getter(&self) -> #view<'_> { #view(self) }));
            views.extend(quote! {
                #[derive(Clone, Copy, Debug)]
                pub struct #view<'a>(&'a Guest);
                impl #view<'_> { #calls }
            });
        }
        Exports { methods, views, ..exports }
    }

    /// The method that calls `func`, and the expression that finds the function.
    fn export(
        &self,
        place: &Place,
        function: &Function,
        func: &TokenStream,
    ) -> (TokenStream, TokenStream) {
        if function.kind.is_async() {
            return (unsupported("async func"), unsupported("async func"));
        }
        let is_constructor = matches!(function.kind, FunctionKind::Constructor(_));
        let method = snake(&format!(
            "call-{}",
            if is_constructor { "constructor" } else { function.item_name() }
        ));
        let names: Vec<Ident> = crate::generator::parameter_names(function);
        let types: Vec<_> =
            function.params.iter().map(|param| self.borrowed(place, param.ty)).collect();
        let (docs, result) = (docs(&function.docs), self.payload(place, function.result));
        let (results, pattern) = match function.result {
            Some(_) => (quote!((#result,)), quote!((value,))),
            None => (quote!(()), quote!(value)),
        };
        let (asynchrony, call, awaiting) = match self.style(place, function).is_async {
            true => (quote!(async), quote!(call_async), quote!(.await)),
            false => (quote!(), quote!(call), quote!()),
        };
        // A parameter may have any name, so the store's cannot be written.
        let store = Ident::new("store", proc_macro2::Span::mixed_site());
        let method = quote! {
            #docs
            pub #asynchrony fn #method(&self, #store: impl ::updraft::AsContextMut, #(#names: #types),*) -> ::updraft::Result<#result> {
                let #pattern = ::updraft::component::generated::assume_typed::<(#(#types,)*), #results>(#func)
                    .#call(#store, (#(#names,)*)) #awaiting?;
                Ok(value)
            }
        };
        let path = [&place.name, &function.name].into_iter().filter(|name| !name.is_empty());
        (
            method,
            quote!(*instance.get_typed_func::<(#(#types,)*), #results>(&mut store, [#(#path),*])?.func()),
        )
    }
}

/// The struct, with what finds its functions in an instance.
pub fn holder(name: &Ident, exports: &Exports) -> TokenStream {
    let Exports { fields, values, methods, views } = exports;
    quote! {
        #[derive(Clone, Debug)]
        pub struct #name { #fields }

        impl #name {
            /// Finds the exports, and checks their types.
            pub fn new(
                mut store: impl ::updraft::AsContextMut,
                instance: &::updraft::component::Instance,
            ) -> ::updraft::Result<Self> {
                Ok(Self { #values })
            }
            #methods
        }
        #views
    }
}
