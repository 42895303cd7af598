;; Operators that want particular registers or extensions, with their traps out of line.
(module
  (func $divide (param $a i32) (param $b i32) (result i32)
    (i32.div_s (local.get $a) (local.get $b)))
  (func $rotate (param $x i64) (param $count i64) (result i64)
    (i64.shr_u (i64.rotl (local.get $x) (local.get $count)) (local.get $count)))
  (func $leading_zeros (param $x i32) (result i32)
    (i32.clz (local.get $x))))
