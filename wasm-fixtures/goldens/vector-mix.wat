;; A vector stays in registers as a parameter, through a select and as a result, beside a float.
(module
  (func $scale (param $v v128) (param $by f32) (param $keep i32) (result v128)
    (select (local.get $v) (f32x4.mul (local.get $v) (f32x4.splat (local.get $by))) (local.get $keep))))
