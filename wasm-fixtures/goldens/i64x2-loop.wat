;; Without a vector unit, this loop works on pairs of integer registers and touches only its input.
(module
  (memory 1)
  (func $checksum (param $at i32) (param $end i32) (param $key v128) (result v128)
    (local $sum v128)
    (loop $next
      (local.set $sum
        (i64x2.add
          (i64x2.shl (local.get $sum) (i32.const 5))
          (v128.xor (local.get $key) (v128.load (local.get $at)))))
      (br_if $next (i32.ne (local.tee $at (i32.add (local.get $at) (i32.const 16))) (local.get $end))))
    (local.get $sum)))
