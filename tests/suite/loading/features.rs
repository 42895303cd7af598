//! A feature that is off is refused by name.

use updraft::{Feature, ModuleErrorKind};

use super::*;

/// The fields of modules that need the feature, in each of the places where it can show.
fn uses_of(feature: Feature) -> &'static [&'static str] {
    match feature {
        Feature::MutableGlobals => &[
            r#"(import "" "" (global (mut i32)))"#,
            r#"(global (export "") (mut i32) (i32.const 0))"#,
        ],
        Feature::SaturatingFloatToInt => &["(func (drop (i32.trunc_sat_f32_s (f32.const 0))))"],
        Feature::SignExtension => &["(func (drop (i32.extend8_s (i32.const 0))))"],
        Feature::MultiValue => {
            &["(type (func (result i32 i32)))", "(func (i32.const 0) (block (param i32) drop))"]
        }
        Feature::BulkMemory => &[
            r#"(data "passive")"#,
            "(memory 1) (func (memory.fill (i32.const 0) (i32.const 0) (i32.const 0)))",
            r#"(memory 1) (data (i32.const 0) "") (func (data.drop 0))"#,
        ],
        Feature::ReferenceTypes => &[
            "(func (param externref))",
            "(table 1 funcref) (table 1 funcref)",
            "(func (param (ref func)))",
            "(func (drop (ref.null func)))",
        ],
        Feature::Simd => &["(func (local v128))", "(func (drop (i8x16.splat (i32.const 0))))"],
        Feature::RelaxedSimd => {
            &["(func (param v128) (drop (i8x16.relaxed_swizzle (local.get 0) (local.get 0))))"]
        }
        Feature::TailCall => &["(func (return_call 0))"],
        Feature::ExtendedConst => &["(global i32 (i32.add (i32.const 1) (i32.const 2)))"],
        Feature::FunctionReferences => &[
            "(type (func)) (func (param (ref 0)))",
            "(func (param funcref) (drop (ref.as_non_null (local.get 0))))",
            "(type (struct))",
        ],
        Feature::Gc => &[
            "(type (struct))",
            "(type (array i8))",
            "(rec (type (func)) (type (func)))",
            "(type (sub (func)))",
            "(type (func (param (ref null 0))))",
            "(func (drop (ref.i31 (i32.const 0))))",
            "(func (local anyref))",
        ],
        Feature::MultiMemory => {
            &["(memory 1) (memory 1)", r#"(import "" "" (memory 1)) (import "" "" (memory 1))"#]
        }
        Feature::Memory64 => {
            &["(memory i64 1)", "(memory i64 0x1_0000_0000)", "(table i64 1 funcref)"]
        }
        Feature::Exceptions => {
            &["(tag)", "(func (try_table))", "(func (local exnref))", "(func try end)"]
        }
        Feature::LegacyExceptions => &["(func try catch_all end)", "(func try delegate 0)"],
        Feature::Threads => &["(memory 1 1 shared)", "(func atomic.fence)"],
        Feature::CustomPageSizes => &["(memory 1 (pagesize 1))"],
        Feature::WideArithmetic => {
            &["(func (i64.mul_wide_u (i64.const 1) (i64.const 2)) drop drop)"]
        }
        _ => panic!("{feature} has no test"),
    }
}

#[test]
fn each_feature_is_on_by_default_and_refused_by_name_when_off() {
    let default = Engine::default();
    for &feature in Feature::ALL {
        let lazy = engine(Config::new().wasm_feature(feature, false));
        for fields in uses_of(feature) {
            let binary = binary(&format!("(module {fields})"));
            assert_eq!(verdict(Module::validate(&default, &binary)), None, "{fields}");
            let error = refusal(Module::new(&lazy, &binary));
            assert_eq!(error.kind(), ModuleErrorKind::Feature, "{fields}: {error}");
            assert!(error.message().contains(&format!("`{feature}`")), "{fields}: {error}");
            assert_eq!(refusal(stream(&lazy, &binary, 1)), error, "{fields}");
        }
    }
}

#[test]
fn a_feature_can_be_turned_on_again() {
    let mut config = Config::new();
    config.wasm_feature(Feature::Simd, false).wasm_feature(Feature::Simd, true);
    let fields = uses_of(Feature::RelaxedSimd)[0];
    assert_eq!(verdict(Module::new(&engine(&config), format!("(module {fields})"))), None);
}

#[test]
fn an_invalid_module_is_not_blamed_on_a_feature() {
    let mut config = Config::new();
    Feature::ALL.iter().for_each(|&feature| _ = config.wasm_feature(feature, false));
    let error = refusal(Module::new(&engine(&config), "(module (func i32.add))"));
    assert_eq!(error.kind(), ModuleErrorKind::Invalid, "{error}");
}

#[test]
fn a_proposal_that_updraft_lacks_is_named() {
    let error = refusal(Module::new(&Engine::default(), "(module (type (func)) (type (cont 0)))"));
    assert_eq!(error.kind(), ModuleErrorKind::Feature);
    assert!(error.message().contains("`stack-switching` proposal is not supported"), "{error}");
}
