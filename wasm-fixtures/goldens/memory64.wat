;; A 64-bit memory has no guard region, so each access is checked.
(module
  (memory i64 1)
  (global $total (mut i32) (i32.const 0))
  (func $accumulate (param $at i64)
    (global.set $total (i32.add (global.get $total) (i32.load offset=4 (local.get $at))))))
