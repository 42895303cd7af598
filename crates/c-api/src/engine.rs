//! Engines, and their settings.

use updraft::{Config, Engine, Feature, format_err};

use crate::boundary::Text;

opaque! {
    Config => [wasm_config],
    Engine => [wasm_engine],
}

macro_rules! settings {
    ($($(#[doc = $doc:literal])* $name:ident($ty:ty);)*) => {
        exports! {$(
            $(#[doc = $doc])*
            fn [updraft_config_set_ $name](config: &mut Config, value: $ty) {
                config.$name(value);
                Ok(())
            }
        )*}
    };
}

exports! {
    fn [wasm_config_new]() -> Box<Config> {
        Ok(Box::default())
    }

    fn [wasm_engine_new]() -> Box<Engine> {
        Engine::new(&Config::new()).map(Box::new)
    }

    fn [wasm_engine_new_with_config](config: Box<Config>) -> Box<Engine> {
        Engine::new(&config).map(Box::new)
    }

    /// Turns a feature, such as "simd" or "gc", on or off. All are on at first.
    fn [updraft_config_set_feature](config: &mut Config, name: Text, enable: bool) -> bool {
        let name = name.get()?;
        let feature = Feature::ALL.iter().find(|feature| feature.name() == name);
        config.wasm_feature(*feature.ok_or_else(|| format_err!("no feature is named {name:?}"))?, enable);
        Ok(true)
    }

    /// Compiles for a set of extensions, such as "x86-64-v2", and not for all that the machine has.
    fn [updraft_config_set_cpu](config: &mut Config, name: Text) -> bool {
        config.cpu(name.get()?);
        Ok(true)
    }
}

settings! {
    /// Makes every NaN that arithmetic produces the canonical one.
    canonicalize_nans(bool);
    /// How many threads validate and compile a module. Zero is one for each core.
    compile_threads(usize);
    /// Makes guests use fuel. A store has none until updraft_store_set_fuel.
    consume_fuel(bool);
    /// Checks each access in code, with small reservations and no signal handler.
    explicit_bounds_checks(bool);
    /// Lets updraft_interrupter_interrupt stop a guest that computes.
    interruptible(bool);
    /// Compiles each function at its first call. It is on at first.
    lazy_compilation(bool);
    /// Refuses a module of more bytes.
    max_module_size(usize);
    /// The bytes of stack that a guest may use.
    max_wasm_stack(usize);
}
