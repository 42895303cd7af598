;; Each export throws and catches $rounds exceptions, and returns the sum of their values.
(module
  (tag $error (param i32))

  (func $fail (param $value i32) (throw $error (local.get $value)))

  ;; No exception becomes an object.
  (func (export "catch") (param $rounds i32) (result i32) (local $sum i32)
    (loop $again
      (block $caught (result i32)
        (try_table (catch $error $caught) (call $fail (local.get $rounds)))
        (unreachable))
      (local.set $sum (i32.add (local.get $sum)))
      (br_if $again (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))
    (local.get $sum))

  ;; Each is captured, and thrown again from its reference.
  (func (export "catch_ref") (param $rounds i32) (result i32) (local $sum i32)
    (loop $again
      (block $caught (result i32)
        (try_table (catch $error $caught)
          (block $captured (result exnref)
            (try_table (catch_all_ref $captured) (call $fail (local.get $rounds)))
            (unreachable))
          (throw_ref))
        (unreachable))
      (local.set $sum (i32.add (local.get $sum)))
      (br_if $again (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))
    (local.get $sum))

  (func (export "legacy_rethrow") (param $rounds i32) (result i32) (local $sum i32)
    (loop $again
      try (result i32)
        try (call $fail (local.get $rounds)) catch_all (rethrow 0) end
        unreachable
      catch $error
      end
      (local.set $sum (i32.add (local.get $sum)))
      (br_if $again (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))
    (local.get $sum)))
