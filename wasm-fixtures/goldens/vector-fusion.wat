;; Vector operators that are compiled together with their neighbours.
(module
  (memory 1)
  ;; A rotation by whole bytes, and one by bits.
  (func (param $x v128) (result v128)
    (v128.or (i32x4.shl (local.get $x) (i32.const 8)) (i32x4.shr_u (local.get $x) (i32.const 24)))
    (local.set $x)
    (v128.or (i32x4.shr_u (local.get $x) (i32.const 7)) (i32x4.shl (local.get $x) (i32.const 25))))
  ;; A load as the first operand, and a mask that a branch tests.
  (func (param $at i32) (param $byte v128) (result i32)
    (loop
      (local.set $at (i32.add (local.get $at) (i32.const 16)))
      (br_if 0 (i32.eqz (v128.any_true (i8x16.eq (v128.load (local.get $at)) (local.get $byte))))))
    (local.get $at))
  ;; A mask that selects.
  (func (param $a v128) (param $b v128) (result v128)
    (v128.bitselect (local.get $a) (local.get $b) (f32x4.lt (local.get $a) (local.get $b))))
  ;; Indices that are a constant in a local, and indices that are in range.
  (func (param $x v128) (result v128) (local $indices v128)
    (i8x16.swizzle (local.get $x) (local.tee $indices (v128.const i64x2 0x0102 0x0304)))
    (i8x16.swizzle (local.get $indices))
    (i8x16.swizzle (i8x16.shr_u (local.get $indices) (i32.const 4)))))
