//! Values of random types go from the host through two guests to a host function, and all the way back.
//! The test flattens each type itself, and validation checks that against the canonical ABI.

use std::fmt::Write;

use fastrand::Rng;
use updraft::component::{Type, Val};

use super::*;

const SCALARS: [(&str, &[&str]); 13] = [
    ("bool", &["i32"]),
    ("s8", &["i32"]),
    ("u8", &["i32"]),
    ("s16", &["i32"]),
    ("u16", &["i32"]),
    ("s32", &["i32"]),
    ("u32", &["i32"]),
    ("s64", &["i64"]),
    ("u64", &["i64"]),
    ("f32", &["f32"]),
    ("f64", &["f64"]),
    ("char", &["i32"]),
    ("string", &["i32", "i32"]),
];
const ENCODINGS: [&str; 3] = ["utf8", "utf16", "latin1+utf16"];

type Flat = Vec<&'static str>;

/// The definitions of some types. Each is also imported, since only a named type may cross.
struct Types {
    rng: Rng,
    text: String,
    count: usize,
}

impl Types {
    fn random(&mut self, depth: u32) -> (String, Flat) {
        let (kind, width) =
            (if depth == 0 { 0 } else { self.rng.u32(0..10) }, self.rng.usize(1..6));
        let labels = |count| (0..count).map(|index| format!(r#" "n{index}""#)).collect::<String>();
        let (definition, flat) = match kind {
            0 | 1 => {
                let (name, flat) = self.rng.choice(SCALARS).unwrap();
                return (name.into(), flat.into());
            }
            2 => (format!("list {}", self.random(depth - 1).0), vec!["i32"; 2]),
            3 => {
                (format!("enum{}", labels(self.rng.choice([1, 3, 256, 257]).unwrap())), vec!["i32"])
            }
            4 => (
                format!("flags{}", labels(self.rng.choice([1, 8, 9, 16, 17, 32]).unwrap())),
                vec!["i32"],
            ),
            5 | 6 => {
                let (names, flat): (Vec<_>, Vec<_>) =
                    (0..width).map(|_| self.random(depth - 1)).unzip();
                let fields =
                    names.iter().zip(0..).map(|(ty, index)| format!(r#" (field "n{index}" {ty})"#));
                let record = format!("record{}", fields.collect::<String>());
                (
                    if kind == 5 { record } else { format!("tuple {}", names.join(" ")) },
                    flat.concat(),
                )
            }
            7 => {
                let payload = self.random(depth - 1);
                (format!("option {}", payload.0), join(&[payload.1]))
            }
            8 => {
                let ((ok, ok_flat), (error, error_flat)) =
                    (self.payload(depth), self.payload(depth));
                let error = if error.is_empty() { error } else { format!("(error {error})") };
                (format!("result {ok} {error}"), join(&[ok_flat, error_flat]))
            }
            _ => {
                let (names, flat): (Vec<_>, Vec<_>) =
                    (0..width).map(|_| self.payload(depth)).unzip();
                let cases =
                    names.iter().zip(0..).map(|(ty, index)| format!(r#" (case "n{index}" {ty})"#));
                (format!("variant{}", cases.collect::<String>()), join(&flat))
            }
        };
        let index = self.count;
        self.count += 1;
        writeln!(
            self.text,
            r#"(type $d{index} ({definition})) (import "t{index}" (type $t{index} (eq $d{index})))"#
        )
        .unwrap();
        (format!("$t{index}"), flat)
    }

    fn payload(&mut self, depth: u32) -> (String, Flat) {
        if self.rng.u32(0..4) == 0 { Default::default() } else { self.random(depth - 1) }
    }
}

fn join(cases: &[Flat]) -> Flat {
    let joined = (0..cases.iter().map(Vec::len).max().unwrap()).map(|index| {
        let column = cases.iter().filter_map(|case| case.get(index).copied());
        column.reduce(|a, b| {
            if a == b {
                a
            } else if a.ends_with("32") && b.ends_with("32") {
                "i32"
            } else {
                "i64"
            }
        })
    });
    ["i32"].into_iter().chain(joined.flatten()).collect()
}

/// A component that exports `f`, and passes its values to and from the `f` that it imports.
fn relay(types: &str, signature: &str, params: &Flat, results: &Flat, encoding: &str) -> String {
    let params = if params.len() > 16 { vec!["i32"] } else { params.clone() };
    let passed: String = (0..params.len()).map(|index| format!("(local.get {index})")).collect();
    let params = format!("(param {})", params.join(" "));
    let (imported, returned, body) = match results[..] {
        [only] => (format!("{params} (result {only})"), only, format!("(call $f {passed})")),
        _ => (
            format!("{params} (param i32)"),
            "i32",
            format!("(call $f {passed} (i32.const 524288)) (i32.const 524288)"),
        ),
    };
    format!(
        r#"{types} (import "f" (func $f {signature}))
        (core module $libc {ALLOCATOR}) (core instance $libc (instantiate $libc))
        (core func $f (canon lower (func $f) {OPTIONS} string-encoding={encoding}))
        (core module $m (import "" "f" (func $f {imported})) (func (export "f") {params} (result {returned}) {body}))
        (core instance $m (instantiate $m (with "" (instance (export "f" (func $f))))))
        (func (export "f") {signature} (canon lift (core func $m "f") {OPTIONS} string-encoding={encoding}))"#
    )
}

fn value(rng: &mut Rng, ty: &Type) -> Val {
    let (bits, length) = (rng.u64(..) >> rng.choice([0, 0, 57]).unwrap(), rng.usize(0..5));
    let mut case = |cases: &updraft::component::Cases| {
        let index = rng
            .choice([0, rng.clone().usize(..cases.iter().len()), cases.iter().len() - 1])
            .unwrap();
        let (name, payload) = cases.iter().nth(index).unwrap();
        (name.to_owned(), payload.map(|ty| Box::new(value(rng, ty))))
    };
    match ty {
        Type::Bool => Val::Bool(bits % 2 == 1),
        Type::S8 => Val::S8(bits as _),
        Type::U8 => Val::U8(bits as _),
        Type::S16 => Val::S16(bits as _),
        Type::U16 => Val::U16(bits as _),
        Type::S32 => Val::S32(bits as _),
        Type::U32 => Val::U32(bits as _),
        Type::S64 => Val::S64(bits as _),
        Type::U64 => Val::U64(bits),
        Type::Float32 => Val::Float32(bits as i64 as f32 / 7.0),
        Type::Float64 => Val::Float64(bits as i64 as f64 / 7.0),
        Type::Variant(cases) => {
            let (name, payload) = case(cases);
            Val::Variant(name, payload)
        }
        Type::Enum(cases) => Val::Enum(case(cases).0),
        Type::Option(cases) => Val::Option(case(cases).1),
        Type::Result(cases) => match case(cases) {
            (name, payload) if name == "ok" => Val::Result(Ok(payload)),
            (_, payload) => Val::Result(Err(payload)),
        },
        Type::Char => Val::Char(rng.char(..)),
        Type::String => {
            let last = rng.choice(['~', 'ÿ', '€', char::MAX]).unwrap();
            Val::String((0..3 * length).map(|_| rng.char(..=last)).collect())
        }
        Type::List(element) => Val::List((0..length).map(|_| value(rng, element)).collect()),
        Type::Tuple(fields) => Val::Tuple(fields.iter().map(|(_, ty)| value(rng, ty)).collect()),
        Type::Record(fields) => {
            Val::Record(fields.iter().map(|(name, ty)| (name.into(), value(rng, ty))).collect())
        }
        Type::Flags(names) => Val::Flags(names.iter().filter(|_| rng.bool()).cloned().collect()),
        _ => unreachable!("no other type is made"),
    }
}

#[test]
fn values_of_random_types_come_back_as_they_went() {
    let mut linker = linker::<(Vec<Val>, Val)>();
    let exchange = |mut store: updraft::StoreContextMut<'_, (Vec<Val>, Val)>,
                    _,
                    params: &[Val],
                    results: &mut [Val]| {
        store.data_mut().0 = params.to_vec();
        results[0] = store.data().1.clone();
        Ok(())
    };
    linker.root().func_new("f", exchange).unwrap();
    for seed in 0..300 {
        let mut types = Types { rng: Rng::with_seed(seed), text: String::new(), count: 0 };
        let (params, flat): (Vec<_>, Vec<_>) = (0..seed % 4).map(|_| types.random(3)).unzip();
        let (result, flat_result) = types.random(3);
        let params: String = params
            .iter()
            .zip(0..)
            .map(|(ty, index)| format!(r#"(param "p{index}" {ty})"#))
            .collect();
        let (signature, Types { mut rng, text, count }) =
            (format!("{params} (result {result})"), types);
        let [first, second] = [(); 2].map(|()| {
            relay(&text, &signature, &flat.concat(), &flat_result, rng.choice(ENCODINGS).unwrap())
        });
        let with: String =
            (0..count).map(|index| format!(r#"(with "t{index}" (type $t{index}))"#)).collect();
        let whole = format!(
            r#"(component {text} (import "f" (func $f {signature}))
            (component $first {first}) (component $second {second})
            (instance $second (instantiate $second {with} (with "f" (func $f))))
            (instance $first (instantiate $first {with} (with "f" (func $second "f"))))
            (export "f" (func $first "f")))"#
        );
        let (mut store, instance) = instantiate(&linker, (Vec::new(), Val::Bool(false)), &whole);
        let function = instance.get_func(&mut store, "f").unwrap();
        let ty = function.ty(&store);
        for _ in 0..8 {
            let sent: Vec<_> = ty.params().map(|(_, ty)| value(&mut rng, ty)).collect();
            let (result, mut results) = (ty.results().next().unwrap(), [Val::Bool(false)]);
            store.data_mut().1 = value(&mut rng, result);
            function.call(&mut store, &sent, &mut results).unwrap();
            assert_eq!(
                (&store.data().0, &results[0]),
                (&sent, &store.data().1),
                "seed {seed}: {ty}"
            );
            assert_eq!(
                Val::from_wave(result, &results[0].to_wave().unwrap()).unwrap(),
                results[0],
                "seed {seed}"
            );
        }
    }
}
