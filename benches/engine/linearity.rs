//! Compile time on the shapes that make other compilers quadratic. Ten times the size should take
//! about ten times as long, and not a hundred.

use criterion::{Criterion, Throughput};
use updraft::Module;

use crate::{ARCHITECTURES, eager_engine, measure, print_ratio};

const SIZES: [usize; 2] = [4_000, 40_000];

/// Each shape is a name and parts that are each repeated `size` times, with `#` counting up. A part
/// that declares locals must come first.
const SHAPES: [(&str, &[&str]); 10] = [
    ("nested blocks", &["block local.get 0 br_if #", "end"]),
    ("nested loops", &["loop local.get 0 br_if #", "end"]),
    ("nested ifs", &["local.get 0 if", "else call $nothing end"]),
    ("nested tries", &["try_table (catch_all 0) call $nothing", "end"]),
    (
        "locals by merges",
        &["(local i32)", "local.get 0 if i32.const # local.set # end", "local.get # drop"],
    ),
    ("locals by loops", &["(local i32)", "loop local.get # local.tee 0 br_if 0 end"]),
    ("stack by calls", &["local.get 0", "call $nothing", "drop"]),
    ("stack by sets", &["local.get 0 local.get 1", "i32.const # local.set 0", "drop drop"]),
    ("stack by blocks", &["local.get 0", "block local.get 0 br_if 0 end", "drop"]),
    ("references by calls", &["call $reference", "call $nothing", "drop"]),
];

pub fn run(criterion: &mut Criterion) {
    for architecture in ARCHITECTURES {
        let engine = eager_engine(architecture);
        let mut group = criterion.benchmark_group(format!("linearity/{architecture}"));
        let in_one_function = SHAPES.map(|(name, parts)| (name, Some(parts)));
        for (name, parts) in in_one_function.into_iter().chain([("inlined calls", None)]) {
            let [small, large] = SIZES.map(|size| {
                let wasm = std::cell::LazyCell::new(|| match parts {
                    Some(parts) => module(parts, size),
                    None => inlined_calls(size),
                });
                group.throughput(Throughput::Elements(size as u64));
                measure(&mut group, &format!("{name}/{size}"), || {
                    Module::new(&engine, &*wasm).unwrap()
                })
            });
            print_ratio(&format!("{name}, growth for ten times the size"), large, small);
        }
    }
}

/// Inlining stops at a fixed size of function, so this shape has many: each calls a small callee
/// from a loop, and a chain of wrappers that is as long as the module so far.
fn inlined_calls(size: usize) -> Vec<u8> {
    let functions = (0..size).map(|index| {
        let next = index + 1;
        format!(
            "(func $f{next} (param i32) (result i32) local.get 0 call $f{index})
             (func (param i32) loop local.get 0 call $f{next} call $f1 br_if 0 end)"
        )
    });
    let functions: String = functions.collect();
    wat::parse_str(format!("(func $f0 (param i32) (result i32) local.get 0) {functions}")).unwrap()
}

fn module(parts: &[&str], size: usize) -> Vec<u8> {
    let copies =
        parts.iter().flat_map(|part| (0..size).map(|index| part.replace('#', &index.to_string())));
    let body = copies.collect::<Vec<_>>().join(" ");
    let callees = "(func $nothing) (func $reference (result anyref) ref.null any)";
    wat::parse_str(format!("{callees} (func (param i32 i32) {body})")).unwrap()
}
