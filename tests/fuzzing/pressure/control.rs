//! Statements, structured control, calls and exceptions.

use super::{Generator, Type, type_list};

/// The most that one call of a function may run.
const MAX_COST: usize = 20_000;
/// Loops stop nesting when their body would run this often.
const MAX_REPEATS: usize = 40;

/// More operands than the compiler searches.
const DEEP_STACK: usize = 70;

#[derive(Clone)]
pub struct Label {
    name: usize,
    types: Vec<Type>,
    /// For a loop that does not count at its head: the condition that a branch to it must test.
    guard: Option<String>,
}

impl Label {
    /// The function's own label, which the text format can name only by its depth.
    pub fn of_function(types: Vec<Type>) -> Self {
        Self { name: 0, types, guard: None }
    }
}

impl Generator<'_, '_> {
    /// Leaves the stack as it was.
    pub fn statement(&mut self) {
        self.nested(|this| match this.choices.below(35) {
            0..11 => this.assignment(),
            11..14 => {
                let ty = this.any_type();
                this.expression(ty);
                this.observe(ty);
            }
            14..17 | 26 => this.expand("EFFECT"),
            17..19 => {
                let mut types = this.any_types();
                if this.choices.one_in(40) {
                    types.resize_with(DEEP_STACK, || this.any_type());
                }
                this.values(&types);
                this.statements();
                this.consume(&types);
            }
            19..22 => {
                let label = this.any_label(|_| true).expect("a body is inside a block");
                this.values(&label.types);
                this.branch_if(&label);
                this.consume(&label.types);
            }
            22..24 => {
                if let Some(callee) = this.affordable_callee(|_| true) {
                    let results = this.call(callee, "call");
                    this.consume(&results);
                }
            }
            24 => this.body.hot_locals = this.choices.below(this.body.locals.len()),
            32.. if this.body.repeats < MAX_REPEATS => this.calling_loop(),
            25 if this.body.repeats < MAX_REPEATS && this.has_budget() => this.dispatcher(),
            _ => this.structure(&[]),
        });
    }

    fn statements(&mut self) {
        for _ in 0..self.choices.below(5) {
            if self.has_budget() {
                self.statement();
            }
        }
    }

    fn assignment(&mut self) {
        let local = self.any_local().expect("a body has locals");
        self.expression(self.body.locals[local]);
        emit!(self, "(local.set {local})");
    }

    /// A block, `if`, loop, switch or `try` that pushes `results`.
    pub fn structure(&mut self, results: &[Type]) {
        let kind = self.choices.below(if self.has("extended") { 14 } else { 10 });
        match kind {
            0..4 => self.conditional(results),
            4..7 if self.body.repeats < MAX_REPEATS => self.counted_loop(results),
            4..9 => {
                let params = self.push_params(results);
                self.text += "(block";
                self.labelled(results.to_vec(), None, &signature(&params, results), |this| {
                    this.arm(&params, results);
                });
                self.text += ")";
            }
            9 => self.switch(results),
            _ if self.has("legacy") => self.legacy_try(results),
            _ => self.try_table(results),
        }
    }

    /// Pushes the parameters for a block: mostly none, at times its results or anything.
    fn push_params(&mut self, results: &[Type]) -> Vec<Type> {
        let params = match self.choices.below(6) {
            4 => results.to_vec(),
            5 => self.any_types(),
            _ => Vec::new(),
        };
        params.iter().for_each(|&ty| self.expression(ty));
        params
    }

    /// Writes a new label's name and `signature`, then the code that can branch to it.
    pub fn labelled(
        &mut self,
        types: Vec<Type>,
        guard: Option<String>,
        signature: &str,
        inside: impl FnOnce(&mut Self),
    ) {
        let name = self.new_name();
        emit!(self, " $label{name} {signature}");
        self.body.labels.push(Label { name, types, guard });
        inside(self);
        self.body.labels.pop();
    }

    pub fn new_name(&mut self) -> usize {
        self.body.names_used += 1;
        self.body.names_used
    }

    pub fn new_counter(&mut self) -> usize {
        let name = self.new_name();
        self.body.counters.push(name);
        name
    }

    /// The inside of a block: from `params` on the stack to `results`, or to a jump.
    fn arm(&mut self, params: &[Type], results: &[Type]) {
        let matching = params.iter().zip(results).take_while(|(param, result)| param == result);
        let kept = self.choices.below(matching.count() + 1);
        self.consume(&params[kept..]);
        self.statements();
        if self.has_budget() && self.choices.one_in(6) {
            self.jump();
            // Otherwise dead code follows.
            if !self.choices.one_in(4) {
                return;
            }
        }
        self.values(&results[kept..]);
    }

    fn conditional(&mut self, results: &[Type]) {
        let params = self.push_params(results);
        self.expand("CONDITION");
        self.text += "(if";
        self.labelled(results.to_vec(), None, &signature(&params, results), |this| {
            let arms = if params == results && this.choices.one_in(2) { 1 } else { 2 };
            for keyword in &["then", "else"][..arms] {
                emit!(this, "({keyword} ");
                this.arm(&params, results);
                this.text += ")";
            }
        });
        self.text += ")";
    }

    /// A loop that counts either at its head, so that anything may branch to it, or in each branch.
    fn counted_loop(&mut self, results: &[Type]) {
        let (counter, limit) = (self.new_counter(), 2 + self.choices.below(3));
        if !self.choices.one_in(4) {
            emit!(self, "(local.set $count{counter} (i32.const 0))");
        }
        let goes_on = format!(
            "(i32.lt_u (local.tee $count{counter} (i32.add (local.get $count{counter}) (i32.const 1)))
               (i32.const {limit}))"
        );
        let counts_at_head = self.choices.one_in(2);
        let params = self.push_params(&[]);
        self.body.repeats *= limit;

        // The results come from inside the loop, unless it is left at its head.
        let inner = signature(&params, if counts_at_head { &[] } else { results });
        emit!(self, "(block $exit{counter} {inner} (loop");
        let guard = (!counts_at_head).then(|| goes_on.clone());
        self.labelled(params.clone(), guard, &inner, |this| {
            let name = this.body.names_used;
            if counts_at_head {
                emit!(this, "(br_if $exit{counter} (i32.eqz {goes_on}))");
            }
            this.consume(&params);
            this.statement();
            this.statements();
            this.values(&params);
            if counts_at_head {
                emit!(this, "(br $label{name})");
            } else {
                emit!(this, "(br_if $label{name} {goes_on})");
                this.arm(&params, results);
            }
        });
        self.text += "))";
        self.body.repeats /= limit;
        if counts_at_head {
            self.values(results);
        }
    }

    /// Nested blocks around a `br_table`, as compilers emit for a `switch` or an interpreter.
    fn switch(&mut self, results: &[Type]) {
        let cases = 1 + self.choices.below(4);
        self.switch_case(cases, results);
    }

    fn switch_case(&mut self, cases: usize, results: &[Type]) {
        self.text += "(block";
        self.labelled(results.to_vec(), None, &signature(&[], results), |this| {
            if cases == 0 {
                return this.branch_table(results);
            }
            let carried = if this.choices.one_in(4) { results } else { &[] };
            this.switch_case(cases - 1, carried);
            this.arm(carried, results);
        });
        self.text += ")";
    }

    /// A label that `accept` likes, with the odds on the innermost.
    fn any_label(&mut self, accept: impl Fn(&Label) -> bool) -> Option<Label> {
        let labels: Vec<_> = self.body.labels.iter().rev().filter(|label| accept(label)).collect();
        let reach = self.choices.pick(&[1, 2, 4, usize::MAX]).min(labels.len());
        (reach != 0).then(|| labels[self.choices.below(reach)].clone())
    }

    fn target(&self, label: &Label) -> String {
        if label.name != 0 {
            return format!("$label{}", label.name);
        }
        let mut open = Vec::new();
        for (at, parenthesis) in self.text.match_indices(['(', ')']) {
            match parenthesis {
                "(" => open.push(&self.text[at + 1..]),
                _ => drop(open.pop()),
            }
        }
        // The block around a legacy `try` counts twice.
        let openers = ["block", "loop", "if", "try_table", "block $try"];
        let labels = |list: &str| openers.iter().filter(|opener| list.starts_with(*opener)).count();
        open.into_iter().map(labels).sum::<usize>().to_string()
    }

    fn branch_if(&mut self, label: &Label) {
        self.expand("CONDITION");
        if let Some(guard) = &label.guard {
            emit!(self, "(i32.and {guard})");
        }
        let target = self.target(label);
        emit!(self, "(br_if {target})");
    }

    /// May branch with the value of type `ty` that is on the stack, and leaves it there.
    pub fn branch_if_carrying(&mut self, ty: Type) {
        if let Some(label) = self.any_label(|label| label.types == [ty]) {
            self.branch_if(&label);
        }
    }

    fn branch_table(&mut self, types: &[Type]) {
        self.values(types);
        self.expression(Type::I32);
        let targets = 1 + self.choices.below(7);
        emit!(self, "(i32.and (i32.const {})) (br_table", self.choices.pick(&[3, 7, -1]));
        for _ in 0..targets {
            let label = self.any_label(|label| label.guard.is_none() && label.types == types);
            let target = self.target(&label.expect("the caller knows of one"));
            emit!(self, " {target}");
        }
        self.text += ")";
    }

    /// Code that does not fall through.
    fn jump(&mut self) {
        let label =
            self.any_label(|label| label.guard.is_none()).expect("a body is inside a block");
        let results = self.body.function.results.clone();
        match self.choices.below(16) {
            8..11 => self.branch_table(&label.types),
            11 => {
                self.values(&results);
                self.text += "(return)";
            }
            12 if let Some(callee) = self.affordable_callee(|callee| callee == results) => {
                self.call(callee, "return_call");
            }
            13.. if self.has("extended") => self.throw(),
            _ => {
                self.values(&label.types);
                let target = self.target(&label);
                emit!(self, "(br {target})");
            }
        }
    }

    pub fn affordable_callee(&mut self, accept_results: impl Fn(&[Type]) -> bool) -> Option<usize> {
        let index = self.choices.below(self.functions.len().max(1));
        (accept_results(&self.functions.get(index)?.results) && self.pay_for_call(index))
            .then_some(index)
    }

    /// Adds a call to the function's cost, if that stays within its bound.
    pub fn pay_for_call(&mut self, callee: usize) -> bool {
        let cost = self.body.function.cost + self.functions[callee].cost * self.body.repeats;
        if cost <= MAX_COST {
            self.body.function.cost = cost;
        }
        cost <= MAX_COST
    }

    /// Calls directly or through the table, with `call` or `return_call`. Returns the results.
    pub fn call(&mut self, index: usize, operator: &str) -> Vec<Type> {
        let callee = self.functions[index].clone();
        self.values(&callee.params);
        if self.choices.one_in(3) {
            let signature = signature(&callee.params, &callee.results);
            emit!(self, "({operator}_indirect $functions {signature} (i32.const {index}))");
        } else {
            emit!(self, "({operator} $f{index})");
        }
        callee.results
    }

    fn throw(&mut self) {
        let tag = self.choices.below(self.tags.len());
        self.values(&self.tags[tag].clone());
        emit!(self, "(throw $tag{tag})");
    }

    /// The inside of a `try`, which throws more often than other code.
    fn protected(&mut self, results: &[Type]) {
        self.statements();
        if !self.choices.one_in(3) {
            self.expand("CONDITION");
            self.text += "(if (then ";
            self.throw();
            self.text += "))";
        }
        self.arm(&[], results);
    }

    fn try_table(&mut self, results: &[Type]) {
        let (name, tag) = (self.new_name(), self.choices.below(self.tags.len()));
        let (payload, by_reference) = (self.tags[tag].clone(), self.choices.one_in(3));
        let (clause, exnref) = if by_reference { ("catch_ref", "exnref") } else { ("catch", "") };
        emit!(self, "(block $done{name} {}", signature(&[], results));
        emit!(
            self,
            "(block $caught{name} {} (result {exnref}) (try_table",
            signature(&[], &payload)
        );
        let mut header = format!("{} ({clause} $tag{tag} $caught{name})", signature(&[], results));
        let is_catchable =
            |label: &Label| label.name != 0 && label.guard.is_none() && label.types.is_empty();
        if let Some(label) = self.any_label(is_catchable)
            && !self.choices.one_in(4)
        {
            header += &format!("(catch_all $label{})", label.name);
        }
        self.labelled(results.to_vec(), None, &header, |this| this.protected(results));
        emit!(self, ") (br $done{name}))");
        if by_reference {
            self.statements();
            self.text += if self.choices.one_in(4) { "(throw_ref)" } else { "(drop)" };
        }
        self.arm(&payload, results);
        self.text += ")";
    }

    fn legacy_try(&mut self, results: &[Type]) {
        let signature = signature(&[], results);
        emit!(self, "(block $try {signature} try");
        self.labelled(results.to_vec(), None, &signature, |this| {
            let name = this.body.names_used;
            this.protected(results);
            if this.choices.one_in(8) {
                return emit!(this, " delegate {}", this.choices.below(2));
            }
            for (tag, payload) in this.tags.clone().iter().enumerate() {
                if this.choices.one_in(2) {
                    emit!(this, " catch $tag{tag} ");
                    this.arm(payload, results);
                }
            }
            if !this.choices.one_in(4) {
                this.text += " catch_all ";
                this.arm(&[], results);
                if this.choices.one_in(6) {
                    emit!(this, "(rethrow $label{name})");
                }
            }
            this.text += " end";
        });
        self.text += ")";
    }
}

fn signature(params: &[Type], results: &[Type]) -> String {
    type_list("param", params) + &type_list("result", results)
}
