;; Keeps one complete binary tree alive while it builds, counts and drops many others.
;; A node takes 24 bytes: a header and two references.
(module
  (type $node (struct (field $left (mut (ref null $node))) (field $right (mut (ref null $node)))))

  (func $build (param $depth i32) (result (ref $node))
    (if (i32.eqz (local.get $depth)) (then (return (struct.new_default $node))))
    (local.set $depth (i32.sub (local.get $depth) (i32.const 1)))
    (struct.new $node (call $build (local.get $depth)) (call $build (local.get $depth))))

  (func $count (param $tree (ref null $node)) (result i64)
    (if (ref.is_null (struct.get $node $left (local.get $tree))) (then (return (i64.const 1))))
    (i64.add
      (i64.add
        (call $count (struct.get $node $left (local.get $tree)))
        (call $count (struct.get $node $right (local.get $tree))))
      (i64.const 1)))

  ;; For each depth 4, 6, ... up to $max_depth, makes as many nodes as $rounds trees of $max_depth
  ;; have. Returns the nodes counted, those of the long-lived tree included.
  (func (export "run") (param $max_depth i32) (param $rounds i32) (result i64)
    (local $long_lived (ref $node)) (local $depth i32) (local $trees i32) (local $nodes i64)
    (local.set $long_lived (call $build (local.get $max_depth)))
    (local.set $depth (i32.const 4))
    (loop $each_depth
      (local.set $trees
        (i32.shl (local.get $rounds) (i32.sub (local.get $max_depth) (local.get $depth))))
      (loop $each_tree
        (local.set $nodes (i64.add (local.get $nodes) (call $count (call $build (local.get $depth)))))
        (br_if $each_tree (local.tee $trees (i32.sub (local.get $trees) (i32.const 1)))))
      (local.set $depth (i32.add (local.get $depth) (i32.const 2)))
      (br_if $each_depth (i32.le_u (local.get $depth) (local.get $max_depth))))
    (i64.add (local.get $nodes) (call $count (local.get $long_lived)))))
