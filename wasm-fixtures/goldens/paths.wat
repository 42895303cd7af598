;; A panic goes out of line, a `goto` passes its dispatcher, and a global stays in a register.
(module
  (import "env" "panic" (func $panic (param i32)))
  (global $sp (mut i32) (i32.const 0))
  (func $checked (param $i i32) (param $length i32) (result i32)
    (block
      (br_if 0 (i32.lt_u (local.get $i) (local.get $length)))
      (call $panic (local.get $i))
      (unreachable))
    (i32.add (local.get $i) (i32.const 1)))
  (func $goto (param $pc i32) (param $x i32) (result i32)
    (loop $head
      (block (block (block (br_table 0 1 2 (local.get $pc)))
        (if (local.get $x) (then (local.set $pc (i32.const 2)) (br $head))))
        (return (i32.const 1))))
    (i32.const 2))
  (func $push (result i32)
    (global.set $sp (i32.sub (global.get $sp) (i32.const 16)))
    (i32.add (global.get $sp) (global.get $sp))))
