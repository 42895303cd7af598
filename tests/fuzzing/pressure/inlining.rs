//! Functions that are small enough to be inlined, and tight loops that call them.

use super::control::Label;
use super::{Function, Generator, Type};

/// A recursion goes at most this deep. It is a mask too.
const MAX_DEPTH: usize = 3;

impl Generator<'_, '_> {
    /// Writes the first functions of the module.
    pub fn small_functions(&mut self) {
        for _ in 0..self.choices.below(5) {
            let is_recursive = self.choices.one_in(4);
            let mut params = self.numbers(4);
            params.splice(..0, is_recursive.then_some(Type::I32));
            let function = Function { params, results: self.numbers(3), cost: 0 };
            self.function(function, "", |this| this.small_body(is_recursive));
            self.small_functions += 1;
        }
    }

    fn numbers(&mut self, bound: usize) -> Vec<Type> {
        let number = |ty| if let Type::Func | Type::Node | Type::Any = ty { Type::I32 } else { ty };
        (0..self.choices.below(bound)).map(|_| number(self.any_type())).collect()
    }

    fn small_body(&mut self, is_recursive: bool) {
        let locals = [self.numbers(3), vec![Type::I32]].concat();
        self.body.locals.extend(locals);
        let results = self.body.function.results.clone();
        self.body.labels.push(Label::of_function(results.clone()));
        self.body.budget = self.choices.pick(&[1, 2, 3, 5]);
        let copies = if is_recursive { self.recursion() } else { 1 };
        for _ in 0..self.choices.below(3) {
            match self.choices.below(6) {
                0 => self.statement(),
                1 => self.call_small_function(),
                2 => {
                    // From under an operand, which the return must drop.
                    self.leaf(Type::I32);
                    self.leaf(Type::I32);
                    self.text += "(if (then ";
                    self.values(&results);
                    emit!(self, "{})) (drop)", self.choices.pick(&["(return)", "(br 1)"]));
                }
                // Each call must find the local cleared, and leave its argument as it was.
                _ => {
                    let local = self.any_local().expect("a body has locals");
                    let ty = self.body.locals[local];
                    emit!(self, "(local.get {local})");
                    self.observe(ty);
                    self.expression(ty);
                    emit!(self, "(local.set {local})");
                }
            }
        }
        self.values(&results);
        self.body.function.cost = (self.body.function.cost + 1) * copies;
    }

    /// Calls the function itself with a lower first argument. Returns a bound on the calls in all.
    fn recursion(&mut self) -> usize {
        let Function { params, results, .. } = self.body.function.clone();
        let (depth, calls) = (self.new_counter(), 1 + self.choices.below(2));
        emit!(
            self,
            "(if (local.tee $count{depth} (i32.and (local.get 0) (i32.const {MAX_DEPTH})))"
        );
        self.text += "(then ";
        for _ in 0..calls {
            emit!(self, "(i32.sub (local.get $count{depth}) (i32.const 1))");
            params[1..].iter().for_each(|&ty| self.leaf(ty));
            emit!(self, "(call $f{})", self.functions.len());
            self.consume(&results);
        }
        self.text += "))";
        (MAX_DEPTH + 1) * calls.pow(MAX_DEPTH as u32)
    }

    fn call_small_function(&mut self) {
        let index = self.choices.below(self.small_functions.max(1));
        if index < self.small_functions && self.pay_for_call(index) {
            let Function { params, results, .. } = self.functions[index].clone();
            match self.choices.one_in(3) {
                true => params.iter().for_each(|&ty| self.clashing_argument(ty)),
                false => self.values(&params),
            }
            emit!(self, "(call $f{index})");
            self.consume(&results);
        }
    }

    /// Reads or writes the first local of a type, as the call's other arguments may too.
    fn clashing_argument(&mut self, ty: Type) {
        match self.body.locals.iter().position(|&local| local == ty) {
            Some(local) if self.choices.one_in(2) => emit!(self, "(local.get {local})"),
            Some(local) => {
                self.leaf(ty);
                emit!(self, "(local.tee {local})");
            }
            None => self.leaf(ty),
        }
    }

    /// Two rounds of a few calls, at times above operands that wait.
    pub fn calling_loop(&mut self) {
        let (counter, budget) = (self.new_counter(), self.body.budget);
        self.body.budget = budget.min(4);
        self.body.repeats *= 2;
        emit!(self, "(local.set $count{counter} (i32.const 2)) (loop ");
        let waiting = self.numbers(3);
        waiting.iter().for_each(|&ty| self.leaf(ty));
        (0..=self.choices.below(3)).for_each(|_| self.call_small_function());
        self.consume(&waiting);
        emit!(
            self,
            "(local.tee $count{counter} (i32.sub (local.get $count{counter}) (i32.const 1)))"
        );
        self.text += "(br_if 0))";
        self.body.repeats /= 2;
        self.body.budget = budget.saturating_sub(4);
    }
}
