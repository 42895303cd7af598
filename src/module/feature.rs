//! The features that can be turned off, and naming the one that a refused module needs.

use std::fmt;

use wasmparser::{Parser, ValidPayload, Validator, WasmFeatures};

use crate::runtime::{ModuleError, ModuleErrorKind};

/// A part of WebAssembly beyond its first version. All are on unless they are turned off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Feature {
    /// Importing and exporting mutable globals.
    MutableGlobals,
    /// The `trunc_sat` conversions.
    SaturatingFloatToInt,
    /// The `extend8_s` family.
    SignExtension,
    /// Several results, and blocks with parameters.
    MultiValue,
    /// Copying, filling and passive segments.
    BulkMemory,
    /// `funcref` and `externref` values, and several tables.
    ReferenceTypes,
    /// The `v128` type.
    Simd,
    /// SIMD operators whose results depend on the CPU. Builds on `Simd`.
    RelaxedSimd,
    /// `return_call` and its kin.
    TailCall,
    /// Arithmetic in constant expressions.
    ExtendedConst,
    /// Typed and non-null references, and `call_ref`. Builds on `ReferenceTypes`.
    FunctionReferences,
    /// Structs, arrays, `i31`, subtypes and casts. Builds on `FunctionReferences`.
    Gc,
    /// Several memories.
    MultiMemory,
    /// Memories and tables with 64-bit indices.
    Memory64,
    /// Tags, `throw`, `try_table` and `exnref`.
    Exceptions,
    /// `try`, `catch`, `delegate` and `rethrow`. Builds on `Exceptions`.
    LegacyExceptions,
    /// Shared memories and atomics.
    Threads,
    /// Memories with pages of one byte.
    CustomPageSizes,
    /// 128-bit addition, subtraction and multiplication.
    WideArithmetic,
}

impl Feature {
    /// Every feature, each after those that it builds on.
    pub const ALL: &[Self] = &[
        Self::MutableGlobals,
        Self::SaturatingFloatToInt,
        Self::SignExtension,
        Self::MultiValue,
        Self::BulkMemory,
        Self::ReferenceTypes,
        Self::Simd,
        Self::RelaxedSimd,
        Self::TailCall,
        Self::ExtendedConst,
        Self::FunctionReferences,
        Self::Gc,
        Self::MultiMemory,
        Self::Memory64,
        Self::Exceptions,
        Self::LegacyExceptions,
        Self::Threads,
        Self::CustomPageSizes,
        Self::WideArithmetic,
    ];

    /// Its name in messages and flags, such as `relaxed-simd`.
    pub fn name(self) -> &'static str {
        self.describe().0
    }

    fn flags(self) -> WasmFeatures {
        self.describe().1
    }

    fn describe(self) -> (&'static str, WasmFeatures) {
        use WasmFeatures as Flags;
        match self {
            Self::MutableGlobals => ("mutable-globals", Flags::MUTABLE_GLOBAL),
            Self::SaturatingFloatToInt => {
                ("saturating-float-to-int", Flags::SATURATING_FLOAT_TO_INT)
            }
            Self::SignExtension => ("sign-extension", Flags::SIGN_EXTENSION),
            Self::MultiValue => ("multi-value", Flags::MULTI_VALUE),
            Self::BulkMemory => ("bulk-memory", Flags::BULK_MEMORY),
            Self::ReferenceTypes => ("reference-types", Flags::REFERENCE_TYPES),
            Self::Simd => ("simd", Flags::SIMD),
            Self::RelaxedSimd => ("relaxed-simd", Flags::RELAXED_SIMD),
            Self::TailCall => ("tail-call", Flags::TAIL_CALL),
            Self::ExtendedConst => ("extended-const", Flags::EXTENDED_CONST),
            Self::FunctionReferences => ("function-references", Flags::FUNCTION_REFERENCES),
            Self::Gc => ("gc", Flags::GC),
            Self::MultiMemory => ("multi-memory", Flags::MULTI_MEMORY),
            Self::Memory64 => ("memory64", Flags::MEMORY64),
            Self::Exceptions => ("exceptions", Flags::EXCEPTIONS),
            Self::LegacyExceptions => ("legacy-exceptions", Flags::LEGACY_EXCEPTIONS),
            Self::Threads => ("threads", Flags::THREADS),
            Self::CustomPageSizes => ("custom-page-sizes", Flags::CUSTOM_PAGE_SIZES),
            Self::WideArithmetic => ("wide-arithmetic", Flags::WIDE_ARITHMETIC),
        }
    }

    fn builds_on(self) -> Option<Self> {
        match self {
            Self::RelaxedSimd => Some(Self::Simd),
            Self::FunctionReferences => Some(Self::ReferenceTypes),
            Self::Gc => Some(Self::FunctionReferences),
            Self::LegacyExceptions => Some(Self::Exceptions),
            _ => None,
        }
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Which features the host has turned off.
#[derive(Clone, Copy, Debug, Default)]
pub struct FeatureSet {
    /// A bit for each feature.
    off: u32,
    /// Whether SIMD is off whatever the host says.
    cpu_lacks_simd: bool,
}

impl FeatureSet {
    pub fn set(&mut self, feature: Feature, is_on: bool) {
        self.off = self.off & !(1 << feature as u32) | u32::from(!is_on) << feature as u32;
    }

    pub fn rule_out_simd(&mut self) {
        self.set(Feature::Simd, false);
        self.cpu_lacks_simd = true;
    }

    /// The feature whose being turned off keeps `feature` off.
    fn blocker(self, feature: Feature) -> Option<Feature> {
        let mut chain = std::iter::successors(Some(feature), |feature| feature.builds_on());
        chain.find(|&feature| self.off & 1 << feature as u32 != 0)
    }

    /// What the validator is to accept.
    pub fn flags(self) -> WasmFeatures {
        let on = Feature::ALL.iter().filter(|&&feature| self.blocker(feature).is_none());
        on.fold(WasmFeatures::MVP, |flags, feature| flags | feature.flags())
    }

    /// The error for a module that starts with `bytes`, which the validator refused.
    pub fn explain(self, error: &wasmparser::Error, bytes: &[u8]) -> ModuleError {
        let refusal = ModuleError::invalid(error);
        if let Some(feature) = self.blame(error, bytes) {
            let is_impossible = self.cpu_lacks_simd && feature == Feature::Simd;
            let state =
                if is_impossible { "this CPU cannot run, since it has no NEON" } else { "is off" };
            let cause = format_args!("the module needs the `{feature}` feature, which {state}");
            return refusal.explained(ModuleErrorKind::Feature, cause);
        }
        match error.missing_wasm_feature().and_then(|flags| flags.iter_names().next()) {
            Some((flag, _)) => {
                let name = flag.to_lowercase().replace('_', "-");
                let cause = format_args!("the `{name}` proposal is not supported");
                refusal.explained(ModuleErrorKind::Feature, cause)
            }
            None => refusal,
        }
    }

    /// The validator does not always say that a feature is missing (a second memory is just one too
    /// many), so this turns features on, one after another, until the error goes away.
    fn blame(self, error: &wasmparser::Error, bytes: &[u8]) -> Option<Feature> {
        if let Some(missing) = error.missing_wasm_feature() {
            let mut features = Feature::ALL.iter();
            return self.blocker(*features.find(|feature| feature.flags().contains(missing))?);
        }
        let persists = |features: Self| {
            validate_in_order(bytes, features.flags()).is_err_and(|other| {
                (other.offset(), other.message()) == (error.offset(), error.message())
            })
        };
        if self.off == 0 || persists(Self::default()) {
            return None;
        }
        let mut wider = self;
        Feature::ALL.iter().copied().find(|&feature| {
            let was_off = wider.blocker(feature).is_some();
            wider.set(feature, true);
            was_off && !persists(wider)
        })
    }
}

/// Unlike `Validator::validate_all`, this reports a fault in a body before any later one.
fn validate_in_order(bytes: &[u8], flags: WasmFeatures) -> wasmparser::Result<()> {
    let mut validator = Validator::new_with_features(flags);
    let mut parser = Parser::new(0);
    parser.set_features(flags);
    for payload in parser.parse_all(bytes) {
        if let ValidPayload::Func(function, body) = validator.payload(&payload?)? {
            function.into_validator(Default::default()).validate(&body)?;
        }
    }
    Ok(())
}
