//! One operator at a time, of any opcode, with operands that fit it and then with nearly those.
//!
//! Generated programs seldom hold a given rare operator, and an edit seldom meets it. Here wasmparser
//! is asked which immediates and operands make a random opcode valid, so no table of ours has a say.

use std::sync::LazyLock;

use updraft::{Engine, Feature};
use wasm_encoder::{CodeSection, Encode};
use wasmparser::{
    BinaryReader, FuncToValidate, FunctionBody, Parser, ValidPayload, Validator,
    ValidatorResources, WasmFeatures,
};

use super::case::FEATURES;
use super::choices::Choices;
use super::mode::Mode;
use super::operators::{compare_verdicts, compare_verdicts_of};
use super::sections;

const OPERATORS: usize = 8;
const VARIANTS: usize = 8;
const ATTEMPTS: usize = 40;
const MOST_OPERANDS: usize = 5;

const UNREACHABLE: u8 = 0x00;
const END: u8 = 0x0b;
const LOCAL_GET: u8 = 0x20;
const LOCAL_SET: u8 = 0x21;

/// It needs no feature, so any can be off.
const PLAIN: &str = "(module (type (func (param i32))) (type (func (param i32) (result i32)))
    (import \"\" \"\" (func (type 1))) (memory 1) (table 1 funcref) (global (mut i32) (i32.const 0))
    (func (param i32 i64 f32 f64) (result i32) unreachable))";

/// Types 7 and 8 are equal.
const RICH: &str = "(module
    (type (sub (struct (field (mut i32)) (field i8))))
    (type (sub 0 (struct (field (mut i32)) (field i8) (field (mut (ref 0))))))
    (type (array (mut i16))) (type (array (mut (ref null 0)))) (type (array (ref 1)))
    (type (func (param i32 (ref null 0)) (result i64 (ref 1))))
    (type (func (param (ref 1)) (result anyref))) (type (func (param i32))) (type (func (param i32)))
    (import \"\" \"\" (func (type 5))) (import \"\" \"\" (func (type 6)))
    (import \"\" \"\" (func (type 8))) (import \"\" \"\" (func (result (ref 0))))
    (memory i64 1) (memory 1 1 shared) (table 1 funcref) (table i64 1 (ref null 7)) (table 1 anyref)
    (tag (type 7)) (tag) (tag (param (ref 1))) (elem declare func 0 2) (data \"\")
    (global (mut eqref) (ref.null eq)) (global i64 (i64.const 0))
    (func (param i32 i64 f32 f64 v128 funcref externref anyref eqref structref arrayref exnref
                 (ref i31) (ref extern) nullref nullfuncref nullexternref nullexnref (ref 0)
                 (ref null 0) (ref 1) (ref null 1) (ref 2) (ref null 3) (ref 4) (ref 5) (ref 6) (ref 8))
          (result eqref)
      (data.drop 0) unreachable))";

/// Ways into a block. The last ones need the rich module.
const OPENINGS: [&[u8]; 14] = [
    &[0x02, 0x40],
    &[0x02, 0x7f],
    &[0x03, 0x7e],
    &[LOCAL_GET, 0, 0x04, 0x40],
    &[0x06, 0x40],
    &[0x06, 0x7f, UNREACHABLE, 0x19],
    &[0x06, 0x40, 0x07, 0x00],
    &[0x02, 0x69],
    &[0x02, 0x6e],
    &[0x02, 0x64, 0x00],
    &[0x02, 0x63, 0x01],
    &[LOCAL_GET, 0, LOCAL_GET, 20, 0x02, 0x05],
    &[LOCAL_GET, 0, LOCAL_GET, 20, 0x03, 0x05],
    &[LOCAL_GET, 20, LOCAL_GET, 0, 0x04, 0x06],
];

/// A module with one function, whose body is replaced.
struct Host {
    wasm: Vec<u8>,
    function: FuncToValidate<ValidatorResources>,
    /// The declarations of the locals that follow the parameters.
    declarations: &'static [u8],
    locals: usize,
    openings: usize,
}

static HOSTS: LazyLock<[Host; 2]> = LazyLock::new(|| {
    // The rich one's last local is a `(ref 0)`, which starts with no value.
    [Host::new(PLAIN, &[0], 4, 6), Host::new(RICH, &[1, 1, 0x64, 0], 29, OPENINGS.len())]
});

/// Lazy engines with one feature off, and the flags that are left.
static NARROW_ENGINES: LazyLock<Vec<(Engine, WasmFeatures)>> = LazyLock::new(|| {
    use WasmFeatures as Flags;
    let typed_references = Flags::FUNCTION_REFERENCES | Flags::GC;
    let features = [
        (Feature::SaturatingFloatToInt, Flags::SATURATING_FLOAT_TO_INT),
        (Feature::SignExtension, Flags::SIGN_EXTENSION),
        (Feature::MultiValue, Flags::MULTI_VALUE),
        (Feature::BulkMemory, Flags::BULK_MEMORY),
        (Feature::ReferenceTypes, Flags::REFERENCE_TYPES | typed_references),
        (Feature::Simd, Flags::SIMD | Flags::RELAXED_SIMD),
        (Feature::RelaxedSimd, Flags::RELAXED_SIMD),
        (Feature::TailCall, Flags::TAIL_CALL),
        (Feature::FunctionReferences, typed_references),
        (Feature::Gc, Flags::GC),
        (Feature::MultiMemory, Flags::MULTI_MEMORY),
        (Feature::Memory64, Flags::MEMORY64),
        (Feature::Exceptions, Flags::EXCEPTIONS | Flags::LEGACY_EXCEPTIONS),
        (Feature::LegacyExceptions, Flags::LEGACY_EXCEPTIONS),
        (Feature::Threads, Flags::THREADS),
        (Feature::WideArithmetic, Flags::WIDE_ARITHMETIC),
    ];
    let narrow = |(feature, flags)| {
        let mut config = Mode::with(&["lazy"]).config();
        (Engine::new(config.wasm_feature(feature, false)).unwrap(), FEATURES.difference(flags))
    };
    features.map(narrow).into()
});

impl Host {
    fn new(text: &str, declarations: &'static [u8], locals: usize, openings: usize) -> Self {
        let wasm = wat::parse_str(text).unwrap();
        let mut validator = Validator::new_with_features(FEATURES);
        let function = Parser::new(0).parse_all(&wasm).find_map(|payload| {
            match validator.payload(&payload.unwrap()).unwrap() {
                ValidPayload::Func(function, _) => Some(function),
                _ => None,
            }
        });
        Self { function: function.unwrap(), wasm, declarations, locals, openings }
    }

    fn is_valid(&self, body: &Body) -> bool {
        let FuncToValidate { ref resources, index, ty, features } = self.function;
        let function = FuncToValidate { resources, index, ty, features };
        let bytes = body.bytes();
        let body = FunctionBody::new(BinaryReader::new_features(&bytes, 1, features));
        function.into_validator(Default::default()).validate(&body).is_ok()
    }

    fn module(&self, body: &Body) -> Vec<u8> {
        sections::replace(&self.wasm, CodeSection::new().raw(&body.bytes()))
    }

    /// Operators that push one value each.
    fn operands(&self) -> Vec<Vec<u8>> {
        let mut operands: Vec<_> = (0..self.locals).map(|at| vec![LOCAL_GET, at as u8]).collect();
        operands.extend([[&[0xfd, 0x0c][..], &[0; 16]].concat(), vec![0xd0, 0x71]]);
        operands
    }

    /// A valid body around a random opcode.
    fn find_body(&self, choices: &mut Choices<'_>) -> Option<Body> {
        let depth = choices.below(4);
        let mut start = self.declarations.to_vec();
        start.extend((0..depth).flat_map(|_| choices.pick(&OPENINGS[..self.openings])));
        let opcode = opcode(choices);
        let mut body = (0..ATTEMPTS).find_map(|_| {
            let mut operator = opcode.clone();
            operator.extend(
                (0..choices.pick(&[0, 1, 1, 2, 2, 3, 4, 8, 16])).map(|_| immediate(choices)),
            );
            let ends = depth + choices.pick(&[1, 1, 1, 2, 0]);
            let (start, operands) = (start.clone(), vec![vec![UNREACHABLE]]);
            let body = Body { start, operands, operator, uses: Vec::new(), ends };
            self.is_valid(&body).then_some(body)
        })?;
        // The shortest immediates, so that no other operator hides in them.
        body = (opcode.len()..=body.operator.len())
            .map(|length| body.with(|body| body.operator.truncate(length)))
            .find(|body| self.is_valid(body))?;

        // After `unreachable` the operands are checked from the top, so they are found one by one.
        let mut operands = self.operands();
        for _ in 0..MOST_OPERANDS {
            let reachable = body.with(|body| _ = body.operands.remove(0));
            if self.is_valid(&reachable) {
                body = reachable;
                break;
            }
            let first = choices.below(operands.len());
            operands.rotate_left(first);
            body = (operands.iter())
                .map(|operand| body.with(|body| body.operands.insert(1, operand.clone())))
                .find(|body| self.is_valid(body))?;
        }
        let first = choices.below(self.locals);
        let mut used = (0..self.locals).map(|step| {
            body.with(|body| body.uses = vec![LOCAL_SET, ((first + step) % self.locals) as u8])
        });
        Some(used.find(|body| self.is_valid(body)).unwrap_or_else(|| body.clone()))
    }

    fn edit(&self, body: &mut Body, choices: &mut Choices<'_>) {
        let (operand, local) = (choices.pick(&self.operands()), choices.below(self.locals) as u8);
        let at = choices.below(body.operands.len() + 1);
        let byte = choices.below(body.operator.len());
        match choices.below(12) {
            0..3 if at < body.operands.len() => body.operands[at] = operand,
            3 if at < body.operands.len() => _ = body.operands.remove(at),
            4 => body.operands.insert(at, operand),
            5 => body.operator[byte] = body.operator[byte].wrapping_add(choices.pick(&[1, 255])),
            6 => body.operator[byte] = immediate(choices),
            7 => body.uses.extend([LOCAL_SET, local]),
            // The last local, which may have no value in the arm that reads it.
            8 => {
                let last = self.locals as u8 - 1;
                body.operands.insert(0, vec![LOCAL_GET, last.min(20), LOCAL_SET, last]);
                body.uses.extend([LOCAL_GET, last]);
            }
            _ => body.uses = vec![LOCAL_SET, local],
        }
    }
}

#[derive(Clone)]
struct Body {
    start: Vec<u8>,
    operands: Vec<Vec<u8>>,
    operator: Vec<u8>,
    uses: Vec<u8>,
    ends: usize,
}

impl Body {
    fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut changed = self.clone();
        change(&mut changed);
        changed
    }

    fn bytes(&self) -> Vec<u8> {
        let (operands, ends) = (self.operands.concat(), [UNREACHABLE, END].repeat(self.ends));
        [&self.start[..], &operands, &self.operator, &self.uses, &ends].concat()
    }
}

fn opcode(choices: &mut Choices<'_>) -> Vec<u8> {
    let (prefix, count) = match choices.below(12) {
        0..3 => return vec![choices.below(0x28) as u8],
        3 => return vec![0x28 + choices.below(0xa0) as u8],
        4 => return vec![0xd0 + choices.below(8) as u8],
        5..8 => (0xfb, 0x20),
        8 => (0xfc, 0x18),
        9 => (0xfe, 0x50),
        _ => (0xfd, 0x116),
    };
    let mut opcode = vec![prefix];
    choices.below(count).encode(&mut opcode);
    opcode
}

/// A small index, a lane, a type, or a flag of a memory operand or of a long number.
fn immediate(choices: &mut Choices<'_>) -> u8 {
    match choices.below(10) {
        0..6 => choices.pick(&[0, 0, 0, 1, 1, 2, 3]),
        6 => choices.below(10) as u8,
        7 => choices.pick(&[0x40, 0x63, 0x64, 0x7b, 0x7f]),
        8 => 0x68 + choices.below(14) as u8,
        _ => choices.pick(&[15, 16, 31, 32, 0x40, 0x41, 0x42, 0x43, 0x80, 0xc0]),
    }
}

pub fn check(choices: &mut Choices<'_>) {
    for _ in 0..OPERATORS {
        let is_rich = !choices.one_in(4);
        let host = &HOSTS[usize::from(is_rich)];
        let Some(body) = host.find_body(choices) else { continue };
        let wasm = host.module(&body);
        compare_verdicts(&wasm);
        for (engine, features) in NARROW_ENGINES.iter().filter(|_| !is_rich) {
            compare_verdicts_of(&[engine], *features, &wasm);
        }
        // The last immediate is often an index or a lane, and these are just past their ends.
        for last in [1, 2, 3, 4, 8, 16, 32] {
            let edited = body.with(|body| *body.operator.last_mut().unwrap() = last);
            compare_verdicts_of(&[Mode::with(&["lazy"]).engine()], FEATURES, &host.module(&edited));
        }
        for _ in 0..VARIANTS {
            compare_verdicts(&host.module(&body.with(|body| host.edit(body, choices))));
        }
    }
}
