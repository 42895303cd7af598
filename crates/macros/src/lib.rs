//! The macro that is used as `updraft::component::bindgen!`.

mod exports;
mod generator;
mod imports;
mod options;
mod types;
mod world;

use proc_macro::TokenStream;

/// Makes Rust types, traits for the imports and methods for the exports of a WIT world.
///
/// `bindgen!()` reads the only world in the package's `wit` folder, `bindgen!("name")` one of several,
/// and `bindgen!("name" in "path")` one from elsewhere. In braces it takes these:
///
/// | option | meaning |
/// |---|---|
/// | `world: "name"` | the world |
/// | `path: "wit"` | a file or a folder, from the package's root, or a list of them with dependencies first |
/// | `inline: "package a:b; ..."` | the WIT itself |
/// | `imports: { default: async \| trappable, "a:b/c": trappable }` | which host functions are async, and which return a `Result` that can end the guest's call. A key is an interface, or `interface.function`. |
/// | `exports: { default: async }` | which calls are async |
/// | `with: { "a:b/c.file": MyFile, "a:b/d": other::a::b::d }` | the Rust type of an imported resource, or the module that already has an interface's bindings |
/// | `trappable_error_type: { "a:b/c.error": MyError }` | a `result` with that error has this one instead. `TryFrom` makes it the guest's error, or an `updraft::Error` that ends the call. |
/// | `additional_derives: [PartialEq]` | more traits for each record, variant and enum |
///
/// `docs/components.md` shows what it makes.
#[proc_macro]
pub fn bindgen(input: TokenStream) -> TokenStream {
    let options = syn::parse_macro_input!(input as options::Options);
    let refuse =
        |message| syn::Error::new(proc_macro2::Span::call_site(), message).into_compile_error();
    world::generate(&options).unwrap_or_else(refuse).into()
}
