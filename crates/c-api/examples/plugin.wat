;; A plug-in that logs a line, and sums the squares up to a number.
(module
  (import "host" "log" (func $log (param i32 i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "summing")
  (func (export "run") (param $n i64) (result i64) (local $sum i64)
    (call $log (i32.const 0) (i32.const 7))
    (loop $next
      (local.set $sum (i64.add (local.get $sum) (i64.mul (local.get $n) (local.get $n))))
      (br_if $next (i64.gt_s (local.tee $n (i64.sub (local.get $n) (i64.const 1))) (i64.const 0))))
    (local.get $sum)))
