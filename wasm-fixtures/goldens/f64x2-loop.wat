;; Without a vector unit, loads, a running sum and a parameter all stay in pairs of float registers.
(module
  (memory 1)
  (func $weighted_sum (param $at i32) (param $end i32) (param $weight v128) (result v128)
    (local $sum v128)
    (loop $next
      (local.set $sum
        (f64x2.add (f64x2.mul (v128.load (local.get $at)) (local.get $weight)) (local.get $sum)))
      (v128.store (local.get $at) (local.get $sum))
      (br_if $next (i32.ne (local.tee $at (i32.add (local.get $at) (i32.const 16))) (local.get $end))))
    (local.get $sum)))
