//! Function bodies with operators changed, moved or dropped. Updraft accepts nearly all valid bodies
//! without asking wasmparser, and must still refuse just what wasmparser alone does, at the same byte.

use updraft::{Engine, ErrorKind, Module};
use wasm_encoder::CodeSection;
use wasmparser::{FunctionBody, Parser, Payload, Validator, WasmFeatures};

use super::Generator;
use super::case::FEATURES;
use super::choices::Choices;
use super::mode::Mode;
use super::sections;

/// Editing a module is much cheaper than making one.
const VARIANTS: usize = 16;
const INPUT_BYTES_FOR_EDITS: usize = VARIANTS * 24;

/// The bytes of each operator. The declarations of locals count as the first.
type Operators = Vec<Vec<u8>>;

pub fn check(choices: &mut Choices<'_>) {
    let generator = Generator { pressure: choices.one_in(4), extended: choices.one_in(2) };
    let input = choices.0.peek_bytes(choices.0.len()).unwrap();
    let Some(case) = input.get(INPUT_BYTES_FOR_EDITS..).and_then(|rest| generator.case(rest))
    else {
        return;
    };
    let payloads = Parser::new(0).parse_all(&case.wasm);
    let bodies: Vec<_> = (payloads.filter_map(|payload| match payload.unwrap() {
        Payload::CodeSectionEntry(body) => Some(body),
        _ => None,
    }))
    .collect();
    let sizes: Vec<_> = bodies.iter().map(|body| body.as_bytes().len()).collect();
    let Some(longest) = (0..bodies.len()).max_by_key(|&index| sizes[index]) else { return };
    let operators = split(&bodies[longest], &case.wasm);

    for _ in 0..VARIANTS {
        let mut edited = operators.clone();
        // A second edit close by can make up for the first.
        let place = choices.below(edited.len());
        for _ in 0..choices.pick(&[1, 1, 2]) {
            let at = (place + choices.below(3)).min(edited.len() - 1);
            edit(&mut edited, at, choices);
        }
        let (mut code, edited) = (CodeSection::new(), edited.concat());
        for (index, body) in bodies.iter().enumerate() {
            code.raw(if index == longest { &edited } else { body.as_bytes() });
        }
        compare_verdicts(&sections::replace(&case.wasm, &code));
    }
}

fn split(body: &FunctionBody<'_>, wasm: &[u8]) -> Operators {
    let starts = body.get_operators_reader().unwrap().into_iter_with_offsets();
    let mut edges = vec![body.range().start];
    edges.extend(starts.map(|operator| operator.unwrap().1));
    edges.push(body.range().end);
    edges.windows(2).map(|pair| wasm[pair[0] as usize..pair[1] as usize].to_vec()).collect()
}

fn edit(operators: &mut Operators, at: usize, choices: &mut Choices<'_>) {
    let next = (at + 1).min(operators.len() - 1);
    let other = choices.pick(operators);
    let operator = &mut operators[at];
    let Some(last) = operator.len().checked_sub(1) else { return };
    match choices.below(12) {
        0 => operator.clear(),
        1 => operator.extend(other),
        2 => *operator = other,
        3 => operators.swap(at, next),
        4 => operator[0] = operator[0].wrapping_add(choices.pick(&[1, 255, 2, 254])),
        5 => operator[0] = choices.below(0x100) as u8,
        // `unreachable`, `nop`, `else`, `end`, `return`, `drop`, `select`, a block's start,
        // `catch_all`, `delegate`, `rethrow` or `ref.as_non_null`.
        6 => operator.extend(choices.pick::<&[u8]>(&[
            &[0x00],
            &[0x01],
            &[0x05],
            &[0x0b],
            &[0x0f],
            &[0x1a],
            &[0x1b],
            &[0x02, 0x40],
            &[0x04, 0x40],
            &[0x06, 0x40],
            &[0x19],
            &[0x18, 0x00],
            &[0x09, 0x00],
            &[0xd4],
        ])),
        7 | 8 => operator[choices.pick(&[last, last.min(1)])] = choices.below(8) as u8,
        9 => operator[choices.below(last + 1)] ^= 1 << choices.below(8),
        // The last number, padded up to and past the longest that it may be, with any bits on top.
        _ => {
            let filler = if operator[last] & 0x40 == 0 { 0x00 } else { 0x7f };
            operator[last] |= 0x80;
            operator.extend(vec![filler | 0x80; choices.pick(&[0, 1, 2, 3, 3, 4, 6, 7, 8, 9])]);
            operator.push(filler ^ choices.pick(&[0, 0, 0, 1, 0x08, 0x10, 0x40]));
        }
    }
}

pub fn compare_verdicts(wasm: &[u8]) {
    let modes = [Mode::with(&["lazy"]), Mode::with(&["slow-asserts"])];
    compare_verdicts_of(&modes.map(Mode::engine), FEATURES, wasm);
}

/// `features` are those of the engines.
pub fn compare_verdicts_of(engines: &[&Engine], features: WasmFeatures, wasm: &[u8]) {
    let expected = Validator::new_with_features(features).validate_all(wasm).err();
    for engine in engines {
        let actual = Module::new(engine, wasm).err();
        let offset = actual.as_ref().map(|error| match error.kind() {
            ErrorKind::Module(cause) => cause.offset(),
            _ => None,
        });
        let expected_offset = expected.as_ref().map(|error| Some(error.offset()));
        assert_eq!(offset, expected_offset, "{actual:?} against {expected:?} for {wasm:02x?}");
    }
}
