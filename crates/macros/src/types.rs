//! WIT's types as Rust's.

use heck::ToShoutySnakeCase;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use wit_parser::{Docs, Handle, Type, TypeDefKind as Kind, TypeId};

use crate::generator::{Generator, Place, camel, docs, snake};

/// The most that a type's values allow.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Duplication {
    Neither,
    Clone,
    Copy,
}

/// A field or a case.
struct Member<'a> {
    name: &'a str,
    ty: Option<Type>,
    docs: &'a Docs,
}

impl Generator<'_> {
    /// Follows aliases to the definition.
    pub fn original(&self, id: TypeId) -> TypeId {
        match self.resolve.types[id].kind {
            Kind::Type(Type::Id(target)) => self.original(target),
            _ => id,
        }
    }

    pub fn type_name(&self, id: TypeId) -> &str {
        self.resolve.types[id].name.as_deref().unwrap_or_default()
    }

    fn path_to(&self, from: &Place, id: TypeId) -> TokenStream {
        let module = self.owner(id).map_or_else(|| from.root(), |owner| owner.path_from(from));
        let name = camel(self.type_name(id));
        quote!(#module #name)
    }

    fn is_guests(&self, resource: TypeId) -> bool {
        self.owner(self.original(resource)).is_some_and(|owner| owner.is_export)
    }

    pub fn ty(&self, from: &Place, ty: Type) -> TokenStream {
        match ty {
            Type::Id(id) if self.resolve.types[id].name.is_some() => self.path_to(from, id),
            Type::Id(id) => self.structure(from, id, Self::ty),
            Type::Bool => quote!(bool),
            Type::U8 => quote!(u8),
            Type::U16 => quote!(u16),
            Type::U32 => quote!(u32),
            Type::U64 => quote!(u64),
            Type::S8 => quote!(i8),
            Type::S16 => quote!(i16),
            Type::S32 => quote!(i32),
            Type::S64 => quote!(i64),
            Type::F32 => quote!(f32),
            Type::F64 => quote!(f64),
            Type::Char => quote!(char),
            Type::String => quote!(::std::string::String),
            Type::ErrorContext => unsupported("error-context"),
        }
    }

    pub fn payload(&self, from: &Place, ty: Option<Type>) -> TokenStream {
        ty.map_or(quote!(()), |ty| self.ty(from, ty))
    }

    /// A type that needs no definition of its own, with `part` for the types in it.
    fn structure(
        &self,
        from: &Place,
        id: TypeId,
        part: fn(&Self, &Place, Type) -> TokenStream,
    ) -> TokenStream {
        let part = |ty: Option<Type>| ty.map_or(quote!(()), |ty| part(self, from, ty));
        match &self.resolve.types[id].kind {
            &Kind::Type(ty) => part(Some(ty)),
            &Kind::List(element) => {
                let element = self.ty(from, element);
                quote!(::std::vec::Vec<#element>)
            }
            &Kind::Option(payload) => {
                let payload = part(Some(payload));
                quote!(::core::option::Option<#payload>)
            }
            Kind::Result(result) => {
                let (ok, err) = (part(result.ok), part(result.err));
                quote!(::core::result::Result<#ok, #err>)
            }
            Kind::Tuple(tuple) => {
                let members = tuple.types.iter().map(|&ty| part(Some(ty)));
                quote!((#(#members,)*))
            }
            &Kind::Handle(Handle::Own(resource) | Handle::Borrow(resource)) => {
                let name = self.path_to(from, resource);
                if self.is_guests(resource) {
                    name
                } else {
                    quote!(::updraft::component::Resource<#name>)
                }
            }
            other => unsupported(other.as_str()),
        }
    }

    /// As a parameter of an export, which the host need not give up.
    pub fn borrowed(&self, from: &Place, ty: Type) -> TokenStream {
        let (owned, Type::Id(id)) = (self.ty(from, ty), ty) else {
            return if ty == Type::String { quote!(&str) } else { self.ty(from, ty) };
        };
        match self.resolve.types[id].kind {
            _ if self.duplication(ty) == Duplication::Copy => owned,
            Kind::List(element) => {
                let element = self.ty(from, element);
                quote!(&[#element])
            }
            Kind::Record(_) | Kind::Variant(_) => quote!(&#owned),
            _ => self.structure(from, id, Self::borrowed),
        }
    }

    fn duplication(&self, ty: Type) -> Duplication {
        let Type::Id(id) = ty else {
            return if ty == Type::String { Duplication::Clone } else { Duplication::Copy };
        };
        let (own, parts) = match &self.resolve.types[id].kind {
            &Kind::Handle(Handle::Own(of) | Handle::Borrow(of)) if !self.is_guests(of) => {
                (Duplication::Neither, vec![])
            }
            &Kind::List(element) => (Duplication::Clone, vec![element]),
            &(Kind::Type(part) | Kind::Option(part)) => (Duplication::Copy, vec![part]),
            Kind::Result(result) => {
                (Duplication::Copy, result.ok.into_iter().chain(result.err).collect())
            }
            Kind::Tuple(tuple) => (Duplication::Copy, tuple.types.clone()),
            kind => {
                (Duplication::Copy, members(kind).iter().flat_map(|member| member.ty).collect())
            }
        };
        parts.into_iter().map(|part| self.duplication(part)).fold(own, Ord::min)
    }

    /// The definition of a named type.
    pub fn definition(&self, place: &Place, id: TypeId) -> TokenStream {
        let (definition, name) = (&self.resolve.types[id], camel(self.type_name(id)));
        let (docs, members) = (docs(&definition.docs), members(&definition.kind));
        let body = match definition.kind {
            Kind::Record(_) => self.record(place, id, &members),
            Kind::Variant(_) | Kind::Enum(_) => self.variant(place, id, &members),
            Kind::Flags(_) => flags(&name, &members),
            Kind::Resource if place.is_export => {
                quote!(pub type #name = ::updraft::component::ResourceAny;)
            }
            Kind::Resource if let Some(index) = self.find_type(&self.options.with, id) => {
                let (root, alias) = (place.root(), format_ident!("__with{index}"));
                quote!(pub type #name = #root #alias;)
            }
            Kind::Resource => quote!(#[derive(Debug)] pub enum #name {}),
            _ => {
                let ty = self.structure(place, id, Self::ty);
                quote!(pub type #name = #ty;)
            }
        };
        let error = (!members.is_empty() && self.is_error(id)).then(|| {
            quote! {
                impl ::core::fmt::Display for #name {
                    fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                        ::core::fmt::Debug::fmt(self, f)
                    }
                }
                impl ::core::error::Error for #name {}
            }
        });
        quote!(#docs #body #error)
    }

    fn is_error(&self, id: TypeId) -> bool {
        self.resolve.types.iter().any(|(_, ty)| match &ty.kind {
            Kind::Result(result) => {
                matches!(result.err, Some(Type::Id(error)) if self.original(error) == id)
            }
            _ => false,
        })
    }

    fn derives(&self, id: TypeId) -> TokenStream {
        let count = match self.duplication(Type::Id(id)) {
            _ if matches!(self.resolve.types[id].kind, Kind::Enum(_)) => 5,
            Duplication::Copy => 3,
            Duplication::Clone => 2,
            Duplication::Neither => 1,
        };
        let ours = &["Debug", "Clone", "Copy", "PartialEq", "Eq"][..count];
        let more =
            self.options.derives.iter().filter(|path| !ours.iter().any(|name| path.is_ident(name)));
        let ours = ours.iter().map(|name| format_ident!("{name}"));
        quote!(#[derive(#(#ours,)* #(#more),*)])
    }

    fn member_tests(&self, place: &Place, members: &[Member<'_>]) -> TokenStream {
        let names = members.iter().map(|member| member.name);
        let types = members.iter().map(|member| self.payload(place, member.ty));
        quote!(&[#((#names, <#types as ::updraft::component::ComponentType>::matches)),*])
    }

    fn record(&self, place: &Place, id: TypeId, fields: &[Member<'_>]) -> TokenStream {
        let (name, derives, tests) =
            (camel(self.type_name(id)), self.derives(id), self.member_tests(place, fields));
        let names: Vec<_> = fields.iter().map(|field| snake(field.name)).collect();
        let indices: Vec<_> = (0..fields.len()).collect();
        let types = fields.iter().map(|field| self.payload(place, field.ty));
        let docs = fields.iter().map(|field| docs(field.docs));
        let traits = implement(
            &name,
            quote!(::updraft::component::generated::matches_fields(ty, #tests)),
            quote!(Ok(Self { #(#names: cx.lift_field(ty, at, #indices)?),* })),
            quote!(#(cx.lower_field(ty, at, #indices, &self.#names)?;)* Ok(())),
        );
        quote!(#derives pub struct #name { #(#docs pub #names: #types),* } #traits)
    }

    fn variant(&self, place: &Place, id: TypeId, cases: &[Member<'_>]) -> TokenStream {
        let (name, derives, tests) =
            (camel(self.type_name(id)), self.derives(id), self.member_tests(place, cases));
        let (mut declarations, mut lifts, mut lowers) = (Vec::new(), Vec::new(), Vec::new());
        for (index, case) in cases.iter().enumerate() {
            let (name, docs) = (camel(case.name), docs(case.docs));
            if let Some(payload) = case.ty.map(|ty| self.ty(place, ty)) {
                declarations.push(quote!(#docs #name(#payload)));
                lifts.push(quote!(#index => Self::#name(cx.lift_payload(ty, at, #index)?)));
                lowers.push(quote!(Self::#name(payload) => cx.lower_case(ty, at, #index, payload)));
            } else {
                declarations.push(quote!(#docs #name));
                lifts.push(quote!(#index => Self::#name));
                lowers.push(quote!(Self::#name => cx.write_case(ty, at, #index)));
            }
        }
        let traits = implement(
            &name,
            quote!(::updraft::component::generated::matches_cases(ty, #tests)),
            quote!(Ok(match cx.read_case(ty, at)? { #(#lifts,)* _ => unreachable!("the type was checked") })),
            quote!(match self { #(#lowers),* }),
        );
        quote!(#derives pub enum #name { #(#declarations),* } #traits)
    }
}

fn members(kind: &Kind) -> Vec<Member<'_>> {
    let member = |name, ty, docs| Member { name, ty, docs };
    match kind {
        Kind::Record(of) => {
            of.fields.iter().map(|f| member(&f.name, Some(f.ty), &f.docs)).collect()
        }
        Kind::Variant(of) => of.cases.iter().map(|c| member(&c.name, c.ty, &c.docs)).collect(),
        Kind::Enum(of) => of.cases.iter().map(|c| member(&c.name, None, &c.docs)).collect(),
        Kind::Flags(of) => of.flags.iter().map(|f| member(&f.name, None, &f.docs)).collect(),
        _ => Vec::new(),
    }
}

fn flags(name: &Ident, flags: &[Member<'_>]) -> TokenStream {
    if flags.len() > 32 {
        return unsupported("more than 32 flags");
    }
    let (all, bits) = (((1_u64 << flags.len()) - 1) as u32, 0..flags.len());
    let constants = flags.iter().map(|flag| format_ident!("{}", flag.name.to_shouty_snake_case()));
    let (names, docs) =
        (flags.iter().map(|flag| flag.name), flags.iter().map(|flag| docs(flag.docs)));
    let traits = implement(
        name,
        quote!(
            matches!(ty, ::updraft::component::Type::Flags(names) if names[..] == [#(#names),*])
        ),
        quote!(cx.read_flags(ty, at).map(Self)),
        quote!(cx.write_flags(ty, at, self.0)),
    );
    let operators = ["Or", "And", "Xor"].map(|operator| {
        let (plain, assigning) = (format_ident!("Bit{operator}"), format_ident!("Bit{operator}Assign"));
        let method = format_ident!("bit{}", operator.to_lowercase());
        let assign = format_ident!("{method}_assign");
        quote! {
            impl ::core::ops::#plain for #name {
                type Output = Self;
                fn #method(self, other: Self) -> Self { Self(::core::ops::#plain::#method(self.0, other.0)) }
            }
            impl ::core::ops::#assigning for #name {
                fn #assign(&mut self, other: Self) { *self = ::core::ops::#plain::#method(*self, other); }
            }
        }
    });
    quote! {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct #name(u32);

        impl #name {
            #(#docs pub const #constants: Self = Self(1 << #bits);)*
            pub const fn empty() -> Self { Self(0) }
            pub const fn all() -> Self { Self(#all) }
            pub const fn contains(&self, other: Self) -> bool { self.0 & other.0 == other.0 }
            pub const fn intersects(&self, other: Self) -> bool { self.0 & other.0 != 0 }
        }

        impl ::core::ops::Not for #name {
            type Output = Self;
            fn not(self) -> Self { Self(self.0 ^ #all) }
        }
        #(#operators)*
        #traits
    }
}

fn implement(
    name: &Ident,
    matches: TokenStream,
    lift: TokenStream,
    lower: TokenStream,
) -> TokenStream {
    let component = quote!(::updraft::component);
    let context = quote! {
        cx: &mut #component::generated::Context<'_>, ty: &#component::Type, at: #component::generated::Place
    };
    quote! {
        impl #component::ComponentType for #name {
            fn matches(ty: &#component::Type) -> bool { #matches }
        }
        impl #component::Lift for #name {
            fn lift(#context) -> ::updraft::Result<Self> { #lift }
        }
        impl #component::Lower for #name {
            fn lower(&self, #context) -> ::updraft::Result<()> { #lower }
        }
    }
}

pub fn unsupported(what: &str) -> TokenStream {
    let message = format!("{what}: this needs a proposal that is later than WASI 0.2");
    quote!(::core::compile_error! { #message })
}
