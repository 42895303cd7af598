//! Code at the limits of the encodings: immediates, offsets, frames and branches just inside and
//! just outside each form. The limits are RISC-V's and Arm's, but the tests hold on every host.

#[cfg(feature = "shell")]
mod aarch64;
#[cfg(feature = "shell")]
mod arm;
mod atomics;
mod distances;
mod immediates;
#[cfg(feature = "shell")]
mod riscv64;
mod terms;

use updraft::{Config, Engine, Instance, Module, Store, Trap};

/// An instance whose exported functions are all of type `[i64 i64] -> [i64]`.
struct Program {
    store: Store<()>,
    instance: Instance,
}

impl Program {
    /// The module as compiled for all that the host has, and for the least CPU of its kind with the
    /// other ways of calling and of checking bounds.
    fn each(text: &str) -> [Self; 2] {
        let least = cfg_select! {
                target_arch = "x86_64" => "x86-64-v2",
                target_arch = "aarch64" => "armv8-a",
                target_arch = "riscv64" => "rv64gc",
        target_arch = "arm" => if text.contains("v128") { "armv7-a+simd" } else { "armv7-a" },
               };
        let mut other = Config::new();
        other.cpu(least).lazy_compilation(false).explicit_bounds_checks(true);
        [Config::new(), other].map(|config| {
            let engine = Engine::new(&config).unwrap();
            let module = Module::new(&engine, text).unwrap();
            let mut store = Store::new(&engine, ());
            let instance = Instance::new(&mut store, &module, &[]).unwrap();
            Self { store, instance }
        })
    }

    fn call(&mut self, name: &str, a: i64, b: i64) -> Result<i64, Trap> {
        let function = self.instance.get_typed_func(&mut self.store, name).unwrap();
        function.call(&mut self.store, (a, b)).map_err(|error| error.trap().unwrap())
    }
}

fn function(name: &str, body: &str) -> String {
    format!("(func (export \"{name}\") (param $a i64) (param $b i64) (result i64) {body})\n")
}

#[cfg(feature = "shell")]
fn listing(cpu: &str, text: &str) -> String {
    use updraft::diagnostics;
    let engine = diagnostics::engine_for_target(Config::new().cpu(cpu), None).unwrap();
    diagnostics::listing(&Module::new(&engine, text).unwrap(), 0).unwrap()
}

/// The instructions between a prologue of three and the last epilogue, which has so many before its
/// last. The out-of-line code is left off.
#[cfg(feature = "shell")]
fn instructions(cpu: &str, text: &str, (last, before): (&str, usize)) -> Vec<String> {
    let listing = listing(cpu, text);
    let lines = listing.lines().skip(1).filter(|line| line.starts_with("    "));
    let all: Vec<_> =
        lines.map(|line| line.trim().split_once("  ").unwrap().1.to_owned()).collect();
    all[3..all.iter().rposition(|line| line == last).unwrap() - before].to_vec()
}
