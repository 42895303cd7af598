;; Constants are immediates, and a result goes straight to the local that receives it.
(module
  (func $mix (param $x i32) (param $y i64) (result i64)
    (local.set $x (i32.xor (i32.shl (local.get $x) (i32.const 3)) (i32.const 0x55)))
    (local.set $y (i64.add (local.get $y) (i64.const -1)))
    (i64.mul (i64.extend_i32_u (local.get $x)) (local.get $y))))
