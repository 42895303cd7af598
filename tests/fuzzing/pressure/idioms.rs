//! Shapes that toolchains emit and that no rule of the grammar can describe.

use super::{Generator, Type};

impl Generator<'_, '_> {
    /// A loop around a `br_table` that stands for `goto`. Its arms jump forward, and a few times back.
    pub fn dispatcher(&mut self) {
        let (target, turns, arms) = (self.new_name(), self.new_name(), 2 + self.choices.below(4));
        self.body.counters.extend([target, turns]);
        self.body.repeats *= 2;
        emit!(self, "(local.set $count{target} (i32.const {}))", self.choices.below(2));
        emit!(self, "(block $exit{target} (loop $head{target} {}", "(block ".repeat(arms));
        let depths: String = (0..arms).map(|depth| format!(" {depth}")).collect();
        emit!(self, "(br_table{depths} $exit{target} (local.get $count{target}))");
        let go_to =
            |arm| format!("(local.set $count{target} (i32.const {arm})) (br $head{target})");
        for arm in 0..arms {
            self.text += ")";
            self.statement();
            if self.choices.one_in(2) {
                emit!(self, "(local.get $count{target})");
                self.observe(Type::I32);
            }
            let next = self.choices.below(arms + 2);
            if next <= arm {
                let count = format!("(i32.add (local.get $count{turns}) (i32.const 1))");
                emit!(self, "(i32.eq (local.tee $count{turns} {count}) (i32.const 1))");
            } else {
                self.expand("CONDITION");
            }
            emit!(self, "(if (then {}))", go_to(next));
        }
        self.text += "))";
        self.body.repeats /= 2;
    }

    /// A module whose first memory has 64 bits, so that one bounds check can cover another.
    pub fn wide_module(&mut self) {
        self.text +=
            r#"(memory (export "memory") i64 1 3) (data (i64.const 0) "0123456789abcdef")"#;
        emit!(
            self,
            r#"(global $hash (export "hash") (mut i64) (i64.const {}))"#,
            self.choices.word()
        );
        for index in 0..12 {
            emit!(
                self,
                r#"(func (export "run{index}") (local $p i64) (local $q i64) (local $n i32)"#
            );
            for _ in 0..=self.choices.below(8) {
                self.expand("WIDE");
            }
            self.text += ")";
        }
    }
}
