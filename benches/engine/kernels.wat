;; The functions of the kernel benchmarks. They have no names, so that a module can hold many copies.

;; Calls: Fibonacci by recursion.
(func (param $n i32) (result i32)
  (if (i32.lt_u (local.get $n) (i32.const 2)) (then (return (local.get $n))))
  (i32.add (call 0 (i32.sub (local.get $n) (i32.const 1))) (call 0 (i32.sub (local.get $n) (i32.const 2)))))

;; Byte stores: counts the primes below $limit.
(func (param $limit i32) (result i32) (local $n i32) (local $multiple i32) (local $primes i32)
  (memory.fill (i32.const 0) (i32.const 0) (local.get $limit))
  (local.set $n (i32.const 2))
  (loop $numbers
    (if (i32.eqz (i32.load8_u (local.get $n)))
      (then
        (local.set $primes (i32.add (local.get $primes) (i32.const 1)))
        (local.set $multiple (local.get $n))
        (loop $multiples
          (i32.store8 (local.get $multiple) (i32.const 1))
          (br_if $multiples
            (i32.lt_u (local.tee $multiple (i32.add (local.get $multiple) (local.get $n))) (local.get $limit))))))
    (br_if $numbers (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (local.get $limit))))
  (local.get $primes))

;; Integer arithmetic: a CRC-32, bit by bit, of the first $length bytes.
(func (param $length i32) (result i32) (local $at i32) (local $crc i32) (local $bits i32)
  (local.set $crc (i32.const -1))
  (loop $bytes
    (local.set $crc (i32.xor (local.get $crc) (i32.load8_u (local.get $at))))
    (local.set $bits (i32.const 8))
    (loop $bit
      (local.set $crc
        (i32.xor
          (i32.shr_u (local.get $crc) (i32.const 1))
          (select (i32.const 0xedb88320) (i32.const 0) (i32.and (local.get $crc) (i32.const 1)))))
      (br_if $bit (local.tee $bits (i32.sub (local.get $bits) (i32.const 1)))))
    (br_if $bytes (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 1))) (local.get $length))))
  (local.get $crc))

;; Floats in nested loops: sums the elements of the square of an $n by $n matrix.
(func (param $n i32) (result i32)
  (local $stride i32) (local $size i32) (local $row i32) (local $column i32) (local $left i32) (local $right i32)
  (local $sum f64)
  (local.set $size (i32.mul (local.tee $stride (i32.shl (local.get $n) (i32.const 3))) (local.get $n)))
  (loop $fill
    (f64.store (local.get $left) (f64.convert_i32_u (i32.rem_u (local.get $left) (i32.const 7))))
    (br_if $fill (i32.lt_u (local.tee $left (i32.add (local.get $left) (i32.const 8))) (local.get $size))))
  (loop $rows
    (local.set $column (i32.const 0))
    (loop $columns
      (local.set $left (local.get $row))
      (local.set $right (local.get $column))
      (loop $terms
        (local.set $sum
          (f64.add (local.get $sum) (f64.mul (f64.load (local.get $left)) (f64.load (local.get $right)))))
        (local.set $left (i32.add (local.get $left) (i32.const 8)))
        (br_if $terms
          (i32.lt_u (local.tee $right (i32.add (local.get $right) (local.get $stride))) (local.get $size))))
      (br_if $columns
        (i32.lt_u (local.tee $column (i32.add (local.get $column) (i32.const 8))) (local.get $stride))))
    (br_if $rows (i32.lt_u (local.tee $row (i32.add (local.get $row) (local.get $stride))) (local.get $size))))
  (i32.trunc_f64_s (local.get $sum)))

;; A loop around a `br_table`: runs an eight-instruction program $rounds times.
(func (param $rounds i32) (result i32) (local $pc i32) (local $a i32) (local $b i32)
  (i64.store (i32.const 0) (i64.const 0x04_01_00_03_02_01_00_02))
  (loop $next
    (block $repeat
      (block $swap
        (block $increment
          (block $rotate
            (block $add
              (br_table $add $rotate $increment $swap $repeat
                (i32.load8_u (local.get $pc))
                (local.set $pc (i32.add (local.get $pc) (i32.const 1)))))
            (local.set $a (i32.add (local.get $a) (local.get $b)))
            (br $next))
          (local.set $a (i32.rotl (local.get $a) (i32.const 5)))
          (br $next))
        (local.set $b (i32.add (local.get $b) (i32.const 1)))
        (br $next))
      (local.get $a) (local.set $a (local.get $b)) (local.set $b)
      (br $next))
    (local.set $pc (i32.const 0))
    (br_if $next (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))
  (local.get $a))

;; SIMD: $rounds passes that brighten 64 KiB of pixels and sum them.
(func (param $rounds i32) (result i32) (local $at i32) (local $pixels v128) (local $sums v128)
  (loop $passes
    (local.set $at (i32.const 0))
    (loop $vectors
      (v128.store (local.get $at)
        (local.tee $pixels (i8x16.add_sat_u (v128.load (local.get $at)) (i8x16.splat (i32.const 1)))))
      (local.set $sums
        (i32x4.add (local.get $sums)
          (i32x4.extadd_pairwise_i16x8_u (i16x8.extadd_pairwise_i8x16_u (local.get $pixels)))))
      (br_if $vectors (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 16))) (i32.const 65536))))
    (br_if $passes (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))
  (i32x4.extract_lane 3 (local.get $sums)))
