//! Code that pushes values, and code that takes them off the stack.

use super::grammar::{Piece, RULES, Rule};
use super::{Generator, TYPES, Type, type_list};

/// How many locals are in favour at a time.
const HOT_LOCALS: usize = 6;

impl Generator<'_, '_> {
    /// Pushes one value.
    pub fn expression(&mut self, ty: Type) {
        if !self.has_budget() || self.choices.below(16) < 3 + self.body.depth.min(9) {
            return self.leaf(ty);
        }
        self.nested(|this| match this.choices.below(32) {
            0..18 => this.expand(ty.rule()),
            18..22 => {
                this.expression(ty);
                if let Some(local) = this.local_of(ty) {
                    emit!(this, "(local.tee {local})");
                }
            }
            22..24 => {
                this.expression(ty);
                this.expression(ty);
                this.expand("CONDITION");
                if matches!(ty, Type::Func | Type::Node | Type::Any) || this.choices.one_in(8) {
                    emit!(this, "(select {})", type_list("result", &[ty]));
                } else {
                    this.text += "(select)";
                }
            }
            // The value waits on the stack, as a local that is then written or as anything else.
            24 if let Some(local) = this.local_of(ty) => {
                emit!(this, "(local.get {local})");
                this.expression(ty);
                emit!(this, "(local.set {local})");
            }
            24..27 => {
                this.expression(ty);
                this.statement();
            }
            27 => {
                this.expression(ty);
                this.branch_if_carrying(ty);
            }
            28 if let Some(callee) =
                this.affordable_callee(|results| results.first() == Some(&ty)) =>
            {
                let results = this.call(callee, "call");
                this.consume(&results[1..]);
            }
            _ => this.structure(&[ty]),
        });
    }

    /// Pushes several values.
    pub fn values(&mut self, types: &[Type]) {
        if types.len() > 1 && self.has_budget() && self.choices.one_in(6) {
            self.nested(|this| this.structure(types));
        } else {
            types.iter().for_each(|&ty| self.expression(ty));
        }
    }

    /// Takes `types` off the stack.
    pub fn consume(&mut self, types: &[Type]) {
        for &ty in types.iter().rev() {
            match (self.choices.below(8), self.local_of(ty)) {
                (0..=5, Some(local)) => emit!(self, "(local.set {local})"),
                (7, _) => self.text += "(drop)",
                _ => self.observe(ty),
            }
        }
    }

    pub fn observe(&mut self, ty: Type) {
        self.expand(&format!("OBSERVE_{}", ty.rule()));
    }

    pub fn leaf(&mut self, ty: Type) {
        match self.local_of(ty) {
            Some(local) if !self.choices.one_in(4) => emit!(self, "(local.get {local})"),
            _ => self.constant(ty),
        }
    }

    /// Any local, with the odds on those in favour.
    pub fn any_local(&mut self) -> Option<usize> {
        let count = self.body.locals.len();
        let spread = self.choices.pick(&[HOT_LOCALS, count]);
        (count != 0).then(|| (self.body.hot_locals + self.choices.below(spread)) % count)
    }

    pub fn local_of(&mut self, ty: Type) -> Option<usize> {
        let (start, locals) = (self.any_local()?, &self.body.locals);
        (start..locals.len()).chain(0..start).find(|&local| locals[local] == ty)
    }

    fn constant(&mut self, ty: Type) {
        let choices = &mut *self.choices;
        let mut floats = |count| (0..count).map(|_| choices.float()).collect::<Vec<_>>();
        let singles = |floats: Vec<f64>| -> String {
            floats.iter().map(|&float| format!(" {:?}", float as f32)).collect()
        };
        let doubles = |floats: Vec<f64>| -> String {
            floats.iter().map(|float| format!(" {float:?}")).collect()
        };
        let text = match ty {
            Type::F32 => format!("f32.const{}", singles(floats(1))),
            Type::F64 => format!("f64.const{}", doubles(floats(1))),
            Type::F32x4 => format!("v128.const f32x4{}", singles(floats(4))),
            Type::F64x2 => format!("v128.const f64x2{}", doubles(floats(2))),
            Type::I32 => format!("i32.const {}", choices.integer() as i32),
            Type::Pointer => format!("i32.const {}", choices.below(256)),
            Type::I64 => format!("i64.const {}", choices.integer()),
            Type::V128 if choices.one_in(6) => {
                format!("v128.const i32x4 {0} {0} {0} {0}", choices.pick(&[0, -1, 1, 0x0101_0101]))
            }
            Type::V128 => {
                format!("v128.const i64x2 {} {}", choices.word() as i64, choices.integer())
            }
            Type::Func => choices.pick(&["ref.null func", "ref.func $triple"]).to_owned(),
            Type::Node | Type::Any if choices.one_in(3) => "ref.null none".to_owned(),
            Type::Node | Type::Any => format!(
                "struct.new $node (i32.const 200) (i64.const {}) (f64.const 1) (ref.null none)",
                choices.integer()
            ),
        };
        emit!(self, "({text})");
    }

    /// Writes one of the grammar's rules for `name`.
    pub fn expand(&mut self, name: &str) {
        let enabled = |rule: &&Rule| rule.features.iter().all(|feature| self.has(feature));
        let rules: Vec<_> = RULES[name].iter().filter(enabled).collect();
        let mut ticket = self.choices.below(rules.iter().map(|rule| rule.weight).sum());
        for rule in rules {
            match ticket.checked_sub(rule.weight) {
                Some(rest) => ticket = rest,
                None => return self.fill_in(&rule.template),
            }
        }
    }

    fn fill_in(&mut self, template: &[Piece]) {
        for piece in template {
            match piece {
                Piece::Text(text) => self.text += text,
                Piece::NumberBelow(bound) => emit!(self, "{}", self.choices.below(*bound)),
                Piece::Choice(options) => {
                    let chosen = self.choices.below(options.len());
                    self.fill_in(&options[chosen]);
                }
                Piece::Name("SHUFFLE") => self.shuffle(),
                Piece::Name("ROTATION") => self.rotation(),
                Piece::Name(name) => match TYPES.iter().find(|(_, rule, ..)| rule == name) {
                    Some(&(ty, ..)) => self.expression(ty),
                    None => self.expand(name),
                },
            }
        }
    }
}
