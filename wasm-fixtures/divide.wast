;; x86-64 divides in rax and rdx. A value that is in one of them must outlive the division.
(module
  (func $divide_add (export "divide_add") (param $a i32) (param $b i32) (param $c i32) (result i32)
    (i32.add (i32.div_u (local.get $a) (local.get $b)) (local.get $c))))

(assert_return (invoke "divide_add" (i32.const 20) (i32.const 3) (i32.const 100)) (i32.const 106))
