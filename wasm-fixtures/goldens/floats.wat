;; Float constants, NaN handling and a conversion that can trap.
(module
  (func $scale (param $x f32) (param $limit f32) (result i32)
    (i32.trunc_f32_s (f32.min (f32.mul (local.get $x) (f32.const 2.5)) (local.get $limit)))))
