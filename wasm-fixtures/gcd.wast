;; A script: updraft wasm-fixtures/gcd.wast
(module
  (func $gcd (export "gcd") (param $a i32) (param $b i32) (result i32)
    (loop $step
      (local.get $b)
      (local.set $b (i32.rem_u (local.get $a) (local.get $b)))
      (local.set $a)
      (br_if $step (local.get $b)))
    (local.get $a)))

(assert_return (invoke "gcd" (i32.const 1071) (i32.const 462)) (i32.const 21))
(assert_return (invoke "gcd" (i32.const 17) (i32.const 5)) (i32.const 1))
(assert_trap (invoke "gcd" (i32.const 1) (i32.const 0)) "integer divide by zero")
