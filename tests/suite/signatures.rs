//! Functions of 1 to 40 mixed parameters and results, called in every way that there is.
//!
//! Each returns its arguments in reverse, so that every value changes its register or stack slot.

use updraft::{Func, FuncType, Instance, Module, Val, ValType};

use crate::fuzzing::mode::Mode;

const MAX_VALUES: usize = 40;
const TYPES: [ValType; 5] = [ValType::I32, ValType::I64, ValType::F32, ValType::F64, ValType::V128];

/// The exports that must all do the same. `inner` is another instance's function, or the host's.
const ROUTES: [&str; 12] = [
    "reverse",
    "direct",
    "indirect",
    "by_reference",
    "tail",
    "tail_indirect",
    "tail_to_fewer",
    "tail_to_more",
    "under_pressure",
    "import",
    "import_indirect",
    "import_tail",
];

fn module_text(params: &[ValType]) -> String {
    let list = |types: &mut dyn Iterator<Item = &ValType>| -> String {
        types.map(|ty| format!(" {ty}")).collect()
    };
    let each = |code: &dyn Fn(usize) -> String| (0..params.len()).map(code).collect::<String>();
    let (param, result) = (list(&mut params.iter()), list(&mut params.iter().rev()));
    let arguments = each(&|index| format!("(local.get {index})"));
    let reversed = each(&|index| format!("(local.get {})", params.len() - 1 - index));
    let globals = each(&|index| {
        format!("(global ${index} (mut {}) ({}))", params[index], zero(&params[index]))
    });
    let save = each(&|index| format!("(global.set ${index} (local.get {index}))"));
    let restore = each(&|index| format!("(global.get ${index})"));
    let drops = each(&|_| "(drop)".to_owned());
    let route =
        |name: &str, body: &str| format!(r#"(func ${name} (export "{name}") (type $t) {body})"#);
    [
        format!("(type $t (func (param{param}) (result{result})))"),
        r#"(import "" "inner" (func $inner (type $t))) (table funcref (elem $reverse $inner))"#
            .to_owned(),
        globals,
        route("reverse", &reversed),
        route("direct", &format!("(call $reverse {arguments})")),
        route("indirect", &format!("(call_indirect (type $t) {arguments} (i32.const 0))")),
        route("by_reference", &format!("(call_ref $t {arguments} (ref.func $reverse))")),
        route("tail", &format!("(return_call $reverse {arguments})")),
        route(
            "tail_indirect",
            &format!("(return_call_indirect (type $t) {arguments} (i32.const 0))"),
        ),
        route("tail_to_fewer", &format!("{save} (return_call $none)")),
        format!("(func $none (result{result}) (return_call $reverse {restore}))"),
        route("tail_to_more", &format!("(return_call $twice {arguments} {arguments})")),
        format!(
            "(func $twice (param{param}{param}) (result{result}) (return_call $direct {arguments}))"
        ),
        // The results of the first call wait on the stack while the second runs.
        route(
            "under_pressure",
            &format!("(call $tail_to_more {arguments}) (call $inner {arguments}) {drops}"),
        ),
        route("import", &format!("(call $inner {arguments})")),
        route("import_indirect", &format!("(call_indirect (type $t) {arguments} (i32.const 1))")),
        route("import_tail", &format!("(return_call $inner {arguments})")),
    ]
    .concat()
}

fn zero(ty: &ValType) -> String {
    if *ty == ValType::V128 { "v128.const i64x2 0 0".to_owned() } else { format!("{ty}.const 0") }
}

fn check(params: &[ValType], random: &mut fastrand::Rng) {
    let mode = Mode::from_seed(random.u64(..));
    let engine = mode.engine();
    let module = Module::new(engine, module_text(params)).unwrap();
    let mut store = mode.store(());

    let ty = FuncType::new(engine, params.iter().cloned(), params.iter().rev().cloned());
    let host = Func::new(&mut store, ty, |_, arguments, results| {
        results.clone_from_slice(arguments);
        results.reverse();
        Ok(())
    });
    let over_host = Instance::new(&mut store, &module, &[host.into()]).unwrap();
    let inner = over_host.get_func(&mut store, "tail_to_more").unwrap();
    let over_wasm = Instance::new(&mut store, &module, &[inner.into()]).unwrap();

    for (instance, route) in
        [over_host, over_wasm].into_iter().flat_map(|i| ROUTES.map(|route| (i, route)))
    {
        let mut values: Vec<_> = (params.iter())
            .map(|ty| match ty {
                ValType::I32 => Val::I32(random.i32(..)),
                ValType::I64 => Val::I64(random.i64(..)),
                ValType::F32 => Val::F32(random.u32(..)),
                ValType::F64 => Val::F64(random.u64(..)),
                _ => Val::V128(random.u128(..)),
            })
            .collect();
        let mut results = values.clone();
        let function = instance.get_func(&mut store, route).unwrap();
        function.call(&mut store, &values, &mut results).unwrap();
        values.reverse();
        assert_eq!(
            format!("{results:x?}"),
            format!("{values:x?}"),
            "{route} of {params:?} in mode {mode}"
        );
    }
}

#[test]
fn mixed_types() {
    let mut random = fastrand::Rng::with_seed(1);
    for count in 1..=MAX_VALUES {
        for _ in 0..2 {
            let params: Vec<_> =
                (0..count).map(|_| TYPES[random.usize(..TYPES.len())].clone()).collect();
            check(&params, &mut random);
        }
    }
}

/// A run of one type uses up its registers. A vector after it finds one left, or none.
#[test]
fn a_vector_after_a_run_of_each_type() {
    let mut random = fastrand::Rng::with_seed(2);
    for ty in TYPES {
        for count in (0..=17).chain([MAX_VALUES - 2]) {
            let params = [vec![ty.clone(); count], vec![ValType::V128, ty.clone()]].concat();
            check(&params, &mut random);
        }
    }
}
