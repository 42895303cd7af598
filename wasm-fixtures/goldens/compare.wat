;; A comparison is fused with the branch or the select that uses it.
(module
  (func $min (param $a i32) (param $b i32) (result i32)
    (select (local.get $a) (local.get $b) (i32.lt_s (local.get $a) (local.get $b))))
  (func $sign (param $x f64) (result i32)
    (if (f64.lt (local.get $x) (f64.const 0)) (then (return (i32.const -1))))
    (f64.gt (local.get $x) (f64.const 0))))
