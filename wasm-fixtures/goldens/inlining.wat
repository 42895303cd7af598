;; Small callees in a loop, one inside another and one with an early return, and a small recursion.
(module
  (memory 1)
  (func $is_digit (param $c i32) (result i32)
    (i32.lt_u (i32.sub (local.get $c) (i32.const 48)) (i32.const 10)))
  (func $digit_or_zero (param $c i32) (result i32)
    (if (i32.eqz (call $is_digit (local.get $c))) (then (return (i32.const 0))))
    (i32.and (local.get $c) (i32.const 15)))
  (func $sum_digits (param $at i32) (param $end i32) (result i32) (local $sum i32)
    (loop
      (local.set $sum (i32.add (call $digit_or_zero (i32.load8_u (local.get $at))) (local.get $sum)))
      (br_if 0 (i32.ne (local.tee $at (i32.add (local.get $at) (i32.const 1))) (local.get $end))))
    (local.get $sum))
  (func $length (param $node i32) (result i32)
    (if (i32.eqz (local.get $node)) (then (return (i32.const 0))))
    (i32.add (call $length (i32.load (local.get $node))) (i32.const 1))))
