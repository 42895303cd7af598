//! Modules that run out of registers: many live locals of every type and deep operand stacks,
//! through nested loops, branches, `try` and calls.
//!
//! Some locals are read before they are written, some are written on only some paths, and some are
//! never read again. Every module ends by itself: loops count, and a function calls only itself, to
//! a fixed depth, and earlier ones, within a budget. The text is folded, but an operand may be any
//! run of instructions.

/// Appends to the generator's text.
macro_rules! emit {
    ($generator:expr, $($format:tt)*) => {{
        use std::fmt::Write;
        write!($generator.text, $($format)*).unwrap()
    }};
}

mod control;
mod expression;
mod grammar;
mod idioms;
mod inlining;
mod vectors;

use super::choices::Choices;

/// The types of values. A pointer is an i32 that is safe to use as an address. A vector of floats
/// has a type of its own because it may hold any NaN.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    I32,
    Pointer,
    I64,
    F32,
    F64,
    V128,
    F32x4,
    F64x2,
    Func,
    Node,
    Any,
}

/// Each type with its name in the grammar and in the text format, and the feature that it needs.
const TYPES: [(Type, &str, &str, Option<&str>); 11] = [
    (Type::I32, "I32", "i32", None),
    (Type::Pointer, "POINTER", "i32", None),
    (Type::I64, "I64", "i64", None),
    (Type::F32, "F32", "f32", None),
    (Type::F64, "F64", "f64", None),
    (Type::V128, "V128", "v128", Some("simd")),
    (Type::F32x4, "F32X4", "v128", Some("simd")),
    (Type::F64x2, "F64X2", "v128", Some("simd")),
    (Type::Func, "FUNC", "funcref", None),
    (Type::Node, "NODE", "(ref null $node)", Some("extended")),
    (Type::Any, "ANY", "anyref", Some("extended")),
];

impl Type {
    fn rule(self) -> &'static str {
        TYPES[self as usize].1
    }

    fn text(self) -> &'static str {
        TYPES[self as usize].2
    }
}

/// `(keyword type...)`.
fn type_list(keyword: &str, types: &[Type]) -> String {
    types.iter().fold(format!("({keyword}"), |list, ty| list + " " + ty.text()) + ")"
}

#[derive(Clone, Default)]
struct Function {
    params: Vec<Type>,
    results: Vec<Type>,
    /// A bound on the expressions and statements that a call runs.
    cost: usize,
}

struct Generator<'c, 'a> {
    choices: &'c mut Choices<'a>,
    text: String,
    features: Vec<&'static str>,
    /// The types to choose from, with the module's favourites repeated.
    palette: Vec<Type>,
    /// The parameters of each exception tag.
    tags: Vec<Vec<Type>>,
    /// The functions that are finished, and so may be called.
    functions: Vec<Function>,
    /// How many of them, from the first, are small.
    small_functions: usize,
    body: Body,
}

/// The function that is being written.
#[derive(Default)]
struct Body {
    function: Function,
    locals: Vec<Type>,
    /// Where the locals in favour start. They change as the function goes on.
    hot_locals: usize,
    labels: Vec<control::Label>,
    names_used: usize,
    /// The names of the loop counters, which nothing else writes.
    counters: Vec<usize>,
    /// How often the code being written can run in one call.
    repeats: usize,
    /// How many more expressions and statements may be written.
    budget: usize,
    depth: usize,
}

const DECLARATIONS: &str = r#"
    (type $unary (func (param i32) (result i32)))
    (memory $memory (export "memory") 1 1) (memory $wide (export "wide") i64 1 1)
    (table $unary funcref (elem $triple $negate))
    (table $refs (export "refs") 4 6 funcref)
    (global $hash (export "hash") (mut i64) (i64.const 1))
    (global $i32 (export "i32") (mut i32) (i32.const -5))
    (global $f64 (export "f64") (mut f64) (f64.const 2.5))
    (data $passive "0123456789ab")
    (func $triple (type $unary) (i32.mul (local.get 0) (i32.const 3)))
    (func $bump (result i32) (global.set $i32 (i32.add (global.get $i32) (i32.const 9))) (global.get $i32))
    (func $negate (type $unary) (i32.sub (i32.const 0) (local.get 0)))"#;

const SIMD_DECLARATIONS: &str = r#"
    (global $vector (mut v128) (v128.const i32x4 1 2 3 4))
    (global $is_odd (mut i32) (i32.const 0))
    (func $alternate (result i32)
      (global.set $is_odd (i32.eqz (global.get $is_odd))) (global.get $is_odd))
    (func $lanes (export "vector") (result i64 i64)
      (i64x2.extract_lane 0 (global.get $vector)) (i64x2.extract_lane 1 (global.get $vector)))"#;

const GC_DECLARATIONS: &str = r#"
    (type $node (struct (field $byte (mut i8)) (field $long (mut i64)) (field $double f64)
                        (field $next (mut (ref null $node)))))
    (type $shorts (array (mut i16)))
    (global $node (mut (ref null $node)) (ref.null $node))
    (func $weigh (param anyref) (result i64)
      (if (ref.test (ref $node) (local.get 0))
        (then (return (struct.get $node $long (ref.cast (ref $node) (local.get 0))))))
      (if (ref.test (ref i31) (local.get 0))
        (then (return (i64.extend_i32_s (i31.get_s (ref.cast (ref i31) (local.get 0)))))))
      (i64.extend_i32_u (ref.is_null (local.get 0))))"#;

/// `extended` turns on what wasmi lacks (exceptions, GC, atomics), and turns off what V8 lacks.
pub fn generate(choices: &mut Choices<'_>, extended: bool, has_simd: bool) -> Vec<u8> {
    let mut features = vec![if extended { "extended" } else { "wide" }];
    for (feature, odds) in [("simd", 2), ("traps", 6), ("legacy", 2)] {
        features.extend(choices.one_in(odds).then_some(feature));
    }
    features.retain(|&feature| has_simd || feature != "simd");
    let mut palette = vec![Type::I32];
    for (ty, _, _, needs) in TYPES {
        if needs.is_none_or(|feature| features.contains(&feature)) {
            let weight =
                if ty == Type::Func { choices.below(2) } else { choices.pick(&[1, 0, 2, 8]) };
            palette.extend(vec![ty; weight]);
        }
    }
    let (text, tags, functions, small_functions, body) = Default::default();
    let mut generator =
        Generator { choices, text, features, palette, tags, functions, small_functions, body };
    if generator.choices.below(12) == 11 {
        generator.wide_module()
    } else {
        generator.module()
    }
    wat::parse_str(&generator.text).unwrap_or_else(|error| panic!("{error}\n{}", generator.text))
}

impl Generator<'_, '_> {
    fn has(&self, feature: &str) -> bool {
        self.features.contains(&feature)
    }

    fn any_type(&mut self) -> Type {
        self.choices.pick(&self.palette)
    }

    /// Mostly a few types, and at times more than there are registers.
    fn any_types(&mut self) -> Vec<Type> {
        let bound = self.choices.pick(&[1, 2, 2, 3, 3, 4, 6, 20]);
        (0..self.choices.below(bound)).map(|_| self.any_type()).collect()
    }

    fn module(&mut self) {
        self.text += DECLARATIONS;
        for memory in ["$memory) (i32", "$wide) (i64"] {
            emit!(self, "(data (memory {memory}.const 0) (i64");
            let mut word = self.choices.word();
            for _ in 0..40 {
                word = word.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
                emit!(self, " {}", word as i64);
            }
            self.text += "))";
        }
        if self.has("extended") {
            self.text += GC_DECLARATIONS;
            for index in 0..2 {
                let params = self.any_types();
                emit!(self, "(tag $tag{index} {})", type_list("param", &params));
                self.tags.push(params);
            }
        }

        let start = self.text.len();
        self.small_functions();
        // A callee may come after its callers.
        let later = if self.choices.one_in(3) { self.text.split_off(start) } else { String::new() };
        for _ in 0..=self.choices.below(3) {
            let params = [self.any_types(), self.any_types()].concat();
            // The same results make a tail call possible.
            let results = match self.functions.last() {
                Some(last) if self.choices.one_in(2) => last.results.clone(),
                _ => self.any_types(),
            };
            self.function(Function { params, results, cost: 0 }, "", Self::busy_body);
        }
        self.text += &later;
        let callable = self.functions.len();
        for callee in 0..callable {
            let params = vec![Type::I32, Type::I64, Type::F32, Type::F64];
            let export = format!("(export \"run{callee}\")");
            self.function(Function { params, ..Function::default() }, &export, |this| {
                let results = this.call(callee, "call");
                results.iter().rev().for_each(|&ty| this.observe(ty));
            });
        }
        let names: String = (0..callable).map(|index| format!(" $f{index}")).collect();
        emit!(self, "(table $functions funcref (elem{names}))");
        // Last, so that its export is called after the others.
        if self.has("simd") {
            self.text += SIMD_DECLARATIONS;
        }
    }

    fn function(&mut self, function: Function, export: &str, write_body: impl FnOnce(&mut Self)) {
        let before = std::mem::take(&mut self.text);
        self.body =
            Body { locals: function.params.clone(), function, repeats: 1, ..Body::default() };
        write_body(self);
        let code = std::mem::replace(&mut self.text, before);

        let Body { function, locals, counters, .. } = std::mem::take(&mut self.body);
        emit!(self, "\n(func $f{} {export}", self.functions.len());
        self.text += &type_list("param", &function.params);
        self.text += &type_list("result", &function.results);
        self.text += &type_list("local", &locals[function.params.len()..]);
        self.text += "(local $pointer i32) (local $f32 f32) (local $f64 f64) (local $other f64)";
        self.text += "(local $long i64)";
        if self.has("simd") {
            self.text += "(local $v128 v128) (local $held v128)";
        }
        for counter in counters {
            emit!(self, "(local $count{counter} i32)");
        }
        emit!(self, "{code})");
        self.functions.push(function);
    }

    fn busy_body(&mut self) {
        let params = self.body.locals.len();
        for _ in 0..self.choices.pick(&[3, 6, 10, 16, 24, 40, 100]) {
            let ty = self.any_type();
            self.body.locals.push(ty);
        }
        let unset_odds = self.choices.pick(&[2, 4, 16]);
        for local in params..self.body.locals.len() {
            if !self.choices.one_in(unset_odds) {
                self.leaf(self.body.locals[local]);
                emit!(self, "(local.set {local})");
            }
        }

        self.body.budget = self.choices.pick(&[20, 60, 120, 250]);
        let results = self.body.function.results.clone();
        self.body.labels.push(control::Label::of_function(results.clone()));
        // A block around the work, so that a branch out of it still shows the locals.
        self.text += "(block";
        self.labelled(Vec::new(), None, "", |this| {
            while this.has_budget() {
                this.statement();
            }
        });
        self.text += ")";
        let shown_odds = self.choices.pick(&[1, 2, 4]);
        for local in 0..self.body.locals.len() {
            if self.choices.one_in(shown_odds) {
                emit!(self, "(local.get {local})");
                self.observe(self.body.locals[local]);
            }
        }
        self.values(&results);
    }

    fn has_budget(&self) -> bool {
        self.body.budget > 0 && !self.choices.is_exhausted()
    }

    /// Writes something that may have parts, and counts it.
    fn nested(&mut self, write: impl FnOnce(&mut Self)) {
        self.body.budget = self.body.budget.saturating_sub(1);
        self.body.function.cost += self.body.repeats;
        self.body.depth += 1;
        write(self);
        self.body.depth -= 1;
    }
}
