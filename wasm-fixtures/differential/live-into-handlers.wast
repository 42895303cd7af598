;; A local that only a handler reads is live at every call inside the `try`. Both sides of a
;; comparison between modes share the liveness hints, so this needs known values.
(module
  (tag $tag)
  (func $throw (throw $tag))
  ;; Leaves other numbers where the next call's frame will be.
  (func (export "scribble") (param i32) (local i64 i64 i64 i64)
    (local.set 1 (local.tee 2 (local.tee 3 (local.tee 4 (i64.const -1)))))
    (block (try_table (catch_all 0) (call $throw)))
    (drop (i64.add (i64.add (local.get 1) (local.get 2)) (i64.add (local.get 3) (local.get 4)))))

  (func (export "try_table") (param $value i32) (result i32) (local $saved i32) (local $unset i32)
    (block $caught
      (try_table (catch $tag $caught)
        (local.set $saved (i32.add (local.get $value) (i32.const 1)))
        (call $throw)
        (local.set $saved (local.tee $unset (i32.const 7)))))
    (i32.add (local.get $saved) (local.get $unset))))

(invoke "scribble" (i32.const 0))
(assert_return (invoke "try_table" (i32.const 41)) (i32.const 42))

(module
  (tag $tag)
  (func $throw (throw $tag))
  (func (export "delegate") (param $value i32) (result i32) (local $saved i32)
    try (result i32)
      try
        (local.set $saved (i32.mul (local.get $value) (i32.const 3)))
        (call $throw)
      delegate 0
      (i32.const 0)
    catch_all
      (local.get $saved)
    end))

(assert_return (invoke "delegate" (i32.const 33)) (i32.const 99))
