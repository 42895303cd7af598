;; A jump table, and a value that is merged from its arms.
(module
  (func $step (param $opcode i32) (param $x i32) (result i32)
    (block $done (result i32)
      (block $negate
        (block $double
          (block $keep
            (br_table $keep $double $negate $double $keep $negate (local.get $opcode)))
          (br $done (local.get $x)))
        (br $done (i32.shl (local.get $x) (i32.const 1))))
      (i32.sub (i32.const 0) (local.get $x)))))
