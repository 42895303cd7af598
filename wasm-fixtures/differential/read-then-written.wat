;; An operand that still stands for a local's slot keeps its value when the local is written.
(module
  ;; A call leaves every local in its slot.
  (func $call)
  (func (export "alone") (param $x i32) (result i32)
    (call $call)
    (local.get $x)
    (local.set $x (i32.const 5))
    (i32.sub (local.get $x)))
  (func (export "not wanted") (param $x i64) (result i64)
    (call $call)
    (local.get $x)
    (local.set $x (i64.const 5))
    (call $call)
    (i64.sub (local.get $x)))
  (func (export "twice") (param $x f64) (result f64 f64 f64)
    (call $call)
    (local.get $x) (local.get $x)
    (local.tee $x (f64.const 5))))
