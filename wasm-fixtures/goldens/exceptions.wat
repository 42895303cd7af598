;; Entering a try costs only the spills that its handler needs.
(module
  (tag $failure (param i32))
  (func $fail (throw $failure (i32.const 7)))
  (func $recover (param $x i32) (result i32)
    (block $caught (result i32)
      (try_table (catch $failure $caught) (call $fail))
      (i32.const 0))
    (i32.add (local.get $x))))
