;; The component in each `component-N.cwasm` here. Those files are never written again.
(component
  (import "name" (func $name (result string)))
  (component $inner
    (import "name" (func $name (result string)))
    (core module $libc
      (memory (export "memory") 1)
      (data (i32.const 64) "hello, ")
      ;; The name lands behind the greeting.
      (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 71)))
    (core instance $libc (instantiate $libc))
    (core func $name (canon lower (func $name)
      (memory (core memory $libc "memory")) (realloc (core func $libc "realloc"))))
    (core module $main
      (import "libc" "memory" (memory 1))
      (import "host" "name" (func $name (param i32)))
      (func (export "greet") (result i32)
        (call $name (i32.const 0))
        (i32.store (i32.const 0) (i32.const 64))
        (i32.store (i32.const 4) (i32.add (i32.load (i32.const 4)) (i32.const 7)))
        (i32.const 0)))
    (core instance $main (instantiate $main
      (with "libc" (instance $libc)) (with "host" (instance (export "name" (func $name))))))
    (func (export "greet") (result string)
      (canon lift (core func $main "greet") (memory (core memory $libc "memory")))))
  (instance $inner (instantiate $inner (with "name" (func $name))))
  (export "greet" (func $inner "greet")))
