;; A register that was stored for one call is not stored again for the next.
(module
  (import "host" "log" (func $log (param i32)))
  (table 1 funcref)
  (func $swap (param i32 f64) (result f64 i32) (local.get 1) (local.get 0))
  (func $twice (param $x i32) (result f64 i32)
    (call $log (local.get $x))
    (call $swap (local.get $x) (f64.const 1.5))
    (i32.add (local.get $x)))
  (func $indirect (param $x i32) (result i32)
    (call_indirect (param i32) (result i32) (local.get $x) (i32.const 0)))
  (func $tail (param $x i32) (result f64 i32)
    (return_call $twice (i32.add (local.get $x) (i32.const 1))))
  ;; A jump to itself is what a call looks like before it is linked, and is not shown as one.
  (func $spin (call $spin) (loop (br 0))))
