//! Writes the two headers from the functions' own declarations, and checks those in `include/`.
//! `UPDATE_HEADERS=1 cargo test -p updraft-c-api` accepts a change.

use std::ffi::c_void;
use std::fmt::Write;

use crate::boundary::{Finalizer, Out, Shared, Text};
use crate::function::{Callback, CallbackWithEnv};
use crate::trap::Ending;
use crate::types::kind;
use crate::value::Value;
use crate::vector::{Byte, Element, Vector};
use crate::{store, types};

pub trait CType {
    fn spelling() -> String;
}

type Spelling = fn() -> String;

pub struct Function {
    pub name: &'static str,
    pub docs: &'static [&'static str],
    pub params: &'static [(&'static str, Spelling)],
    pub result: Spelling,
}

pub struct Opaque(pub &'static str);
pub struct VectorOf(pub Spelling);

inventory::collect!(Function);
inventory::collect!(Opaque);
inventory::collect!(VectorOf);

macro_rules! spellings {
    ($([$($generic:tt)*] $ty:ty => $spelling:expr;)*) => {$(
        impl<$($generic)*> CType for $ty {
            fn spelling() -> String {
                $spelling.into()
            }
        }
    )*};
}

fn constant<T: CType>() -> String {
    match T::spelling() {
        pointer if pointer.ends_with('*') => format!("{pointer} const*"),
        plain => format!("const {plain}*"),
    }
}

spellings! {
    [] () => "void";
    [] c_void => "void";
    [] bool => "bool";
    [] u8 => "uint8_t";
    [] i32 => "int32_t";
    [] u32 => "uint32_t";
    [] u64 => "uint64_t";
    [] usize => "size_t";
    [] Byte => "wasm_byte_t";
    [] Text => "const char*";
    [] Value => "wasm_val_t";
    [] Ending => "wasm_trap_t*";
    [] Finalizer => "void (*)(void*)";
    [] Callback => "wasm_func_callback_t";
    [] CallbackWithEnv => "wasm_func_callback_with_env_t";
    [] types::Limits => "wasm_limits_t";
    [] store::Limits => "updraft_limits_t";
    [T: CType] Option<T> => T::spelling();
    [T: CType] &T => constant::<T>();
    [T: CType] *const T => constant::<T>();
    [T: CType] &mut T => T::spelling() + "*";
    [T: CType] *mut T => T::spelling() + "*";
    [T: CType] Box<T> => T::spelling() + "*";
    [T: CType] Out<'_, T> => T::spelling() + "*";
    [T: CType] Shared<'_, T> => T::spelling() + "*";
    [T: CType + Element] Vector<T> => vector_name(&T::spelling());
}

fn vector_name(element: &str) -> String {
    format!("{}_vec_t", element.trim_end_matches('*').trim_end_matches("_t"))
}

fn sorted_lines(lines: impl Iterator<Item = String>) -> String {
    let mut lines: Vec<_> = lines.collect();
    lines.sort();
    lines.concat()
}

fn opaque_types(prefix: &str) -> String {
    let names = inventory::iter::<Opaque>().filter(|ty| ty.0.starts_with(prefix));
    sorted_lines(names.map(|Opaque(name)| format!("typedef struct {name} {name};\n")))
}

fn functions(prefix: &str) -> String {
    let mut functions: Vec<_> =
        inventory::iter::<Function>().filter(|f| f.name.starts_with(prefix)).collect();
    functions.sort_by_key(|function| function.name);
    let (mut text, mut subject) = (String::new(), None);
    for Function { name, docs, params, result } in functions {
        let declare = |(name, spelling): &(&str, Spelling)| match spelling() {
            function if function.contains("(*)") => function.replace("(*)", &format!("(*{name})")),
            ty => format!("{ty} {name}"),
        };
        let params =
            params.iter().map(declare).reduce(|a, b| format!("{a}, {b}")).unwrap_or("void".into());
        if subject.replace(name.split('_').nth(1)) != subject {
            text.push('\n');
        }
        docs.iter().for_each(|line| writeln!(text, "//{line}").unwrap());
        writeln!(text, "{} {name}({params});", result()).unwrap();
    }
    text
}

/// The standard's shorthands, which are no symbols.
fn shorthands() -> String {
    let mut text = String::new();
    for name in ["i32", "i64", "f32", "f64", "externref", "funcref"] {
        let kind = format!("WASM_{}", name.to_uppercase());
        writeln!(text, "static inline wasm_valtype_t* wasm_valtype_new_{name}(void) {{ return wasm_valtype_new({kind}); }}").unwrap();
        if name != "funcref" {
            let field = name.trim_start_matches("extern");
            writeln!(
                text,
                "#define WASM_{}_VAL(value) {{.kind = {kind}, .of = {{.{field} = value}}}}",
                field.to_uppercase()
            )
            .unwrap();
        }
    }
    for (params, results) in (0..4).flat_map(|params| (0..3).map(move |results| (params, results)))
    {
        let names: Vec<_> = ["a", "b", "c", "d", "e"][..params + results].into();
        let declared = names
            .iter()
            .map(|name| format!("wasm_valtype_t* {name}"))
            .reduce(|a, b| format!("{a}, {b}"));
        let list: String = names.iter().map(|name| format!("{name}, ")).collect();
        writeln!(
            text,
            "static inline wasm_functype_t* wasm_functype_new_{params}_{results}({}) {{\n  \
             wasm_valtype_t* types[] = {{{list}NULL}};\n  return updraft_functype_of(types, {params}, {results});\n}}",
            declared.unwrap_or("void".into())
        )
        .unwrap();
    }
    text
}

fn wasm_h() -> String {
    let vector = |VectorOf(element): &VectorOf| {
        format!(
            "typedef struct {0} {{ size_t size; {1}* data; }} {0};\n",
            vector_name(&element()),
            element()
        )
    };
    let kinds = [
        ("I32", kind::I32),
        ("I64", kind::I64),
        ("F32", kind::F32),
        ("F64", kind::F64),
        ("EXTERNREF", kind::EXTERNREF),
        ("FUNCREF", kind::FUNCREF),
    ];
    include_str!("wasm.h.in")
        .replace("@OPAQUE\n", &opaque_types("wasm_"))
        .replace(
            "@KINDS\n",
            &kinds.map(|(name, number)| format!("  WASM_{name} = {number},\n")).concat(),
        )
        .replace("@VECTORS\n", &sorted_lines(inventory::iter::<VectorOf>().map(vector)))
        .replace("@FUNCTIONS\n", &functions("wasm_"))
        .replace("@SHORTHANDS\n", &shorthands())
}

fn updraft_h() -> String {
    include_str!("updraft.h.in")
        .replace("@OPAQUE\n", &opaque_types("updraft_"))
        .replace("@FUNCTIONS\n", &functions("updraft_"))
}

#[test]
fn the_headers_are_current() {
    for (name, text) in [("wasm.h", wasm_h()), ("updraft.h", updraft_h())] {
        let path = format!("{}/include/{name}", env!("CARGO_MANIFEST_DIR"));
        if std::env::var_os("UPDATE_HEADERS").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == text, "{name} is out of date");
    }
}
