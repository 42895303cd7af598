;; Allocation's fast path and field access are inline.
(module
  (type $node (struct (field $value i32) (field $next (ref null $node))))
  (func $push (param $list (ref null $node)) (result (ref $node))
    (struct.new $node (struct.get $node $value (local.get $list)) (local.get $list))))
