;; updraft wasm-fixtures/vectors.wat -e 'dot(f32x4 1 2 3 4, f32x4 5 6 7 8)'
(module
  (func $dot (export "dot") (param $a v128) (param $b v128) (result f32)
    (local $products v128)
    (local.set $products (f32x4.mul (local.get $a) (local.get $b)))
    (f32.add
      (f32.add (f32x4.extract_lane 0 (local.get $products)) (f32x4.extract_lane 1 (local.get $products)))
      (f32.add (f32x4.extract_lane 2 (local.get $products)) (f32x4.extract_lane 3 (local.get $products))))))
