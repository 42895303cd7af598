//! What RISC-V code looks like. It is compiled on any host.

use super::listing;

/// The lines of the listing with an instruction whose mnemonic starts so.
fn count(listing: &str, mnemonic: &str) -> usize {
    let is_instance = |line: &&str| line.split_whitespace().any(|word| word.starts_with(mnemonic));
    listing.lines().filter(is_instance).count()
}

#[test]
fn twenty_eight_floats_and_twenty_four_vectors_stay_in_registers() {
    let types: Vec<_> = [["f64"; 28].as_slice(), &["v128"; 24]].concat();
    let each = |code: &dyn Fn(usize, &str, usize) -> String| -> String {
        types.iter().enumerate().map(|(i, ty)| code(i + 1, ty, 16 * i)).collect()
    };
    let add = |ty: &str| if ty == "f64" { "f64.add" } else { "f32x4.add" };
    let text = format!(
        "(memory 1) (func (param $n i32) (local {locals}) {loads}
           (loop $again {updates} (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
           {stores})",
        locals = types.join(" "),
        loads = each(&|i, ty, at| format!("(local.set {i} ({ty}.load (i32.const {at})))")),
        updates = each(&|i, ty, _| format!("(local.set {i} ({} (local.get {i}) (local.get {i})))", add(ty))),
        stores = each(&|i, ty, at| format!("({ty}.store (i32.const {at}) (local.get {i}))")),
    );
    let listing = listing("rv64gcv", &text);
    let counts =
        ["fld", "fadd.d", "fsd", "vle", "vfadd.vv", "vse8", "vse32"].map(|m| count(&listing, m));
    assert_eq!(counts, [28, 28, 28, 24, 24, 24, 0], "{listing}");
}

#[test]
fn a_run_of_one_lane_shape_sets_it_once() {
    let run = "local.get 0 local.get 1 i32x4.add local.get 1 f32x4.mul local.get 0 v128.xor
               i32.const 3 i32x4.shl local.get 1 i32x4.min_s";
    let settings = |body: &str| {
        let text = format!("(func (param v128 v128) (result v128) {body})");
        count(&listing("rva23", &text), "vsetivli")
    };
    assert_eq!(settings(run), 1);
    assert_eq!(settings(&format!("{run} i16x8.neg i16x8.abs")), 2);
    // Neither a callee nor another edge into a label can be trusted to leave it set.
    assert_eq!(settings("local.get 0 i32x4.neg local.get 1 call 0 i32x4.neg"), 2);
    let in_loop = "local.get 0 i32x4.neg
                   loop (param v128) (result v128) i32x4.neg local.get 1 i8x16.all_true br_if 0 end";
    assert_eq!(settings(in_loop), 3);
}

#[test]
#[cfg(target_arch = "riscv64")]
fn the_probe_agrees_with_the_standard_library() {
    use std::arch::is_riscv_feature_detected as detected;
    use updraft::{Config, diagnostics};
    let engine = updraft::Engine::new(&Config::new()).unwrap();
    let (_, features) = diagnostics::describe_target(&engine);
    assert_eq!(
        ["Zba", "Zbb", "Zbs", "Zicond"].map(|name| features.contains(&name)),
        [detected!("zba"), detected!("zbb"), detected!("zbs"), detected!("zicond")],
    );
    // Naming a set that the CPU lacks is an error, not an illegal instruction.
    let with_vectors = updraft::Engine::new(Config::new().cpu("rv64gcv"));
    assert_eq!(with_vectors.is_ok(), features.contains(&"V"));
}

#[test]
fn a_store_that_could_tear_first_loads_its_last_byte() {
    let probes = |body: &str| {
        let text = format!("(memory 1) (func (param i32 i64 v128) {body})");
        ["rva23", "rv64gc"].map(|cpu| -> Vec<i32> {
            let listing = listing(cpu, &text);
            let probes = listing.lines().filter_map(|line| line.split_once("lb zero, "));
            probes.map(|(_, rest)| rest.split('(').next().unwrap().parse().unwrap()).collect()
        })
    };
    let store = |offset| format!("(i64.store offset={offset} (local.get 0) (local.get 1))");
    let cases: [(&str, &[i32]); 8] = [
        (&store(8), &[15]),
        ("(v128.store (local.get 0) (local.get 2))", &[15]),
        ("(v128.store16_lane 1 (local.get 0) (local.get 2))", &[1]),
        ("(i32.store (i32.const 6) (local.get 0))", &[9]),
        // One byte, an aligned address, and bytes that an earlier access has shown to be there.
        ("(i32.store8 (local.get 0) (local.get 0))", &[]),
        ("(i32.store (i32.const 8) (local.get 0))", &[]),
        ("(i32.store (local.get 0) (i32.load (local.get 0)))", &[]),
        (&[store(8), store(0), store(9)].concat(), &[15, 16]),
    ];
    for (body, expected) in cases {
        assert_eq!(probes(body), [expected.to_vec(), expected.to_vec()], "{body}");
    }
}
