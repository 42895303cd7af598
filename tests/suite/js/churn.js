// Uses the API at random, also from within imports and conversions, with collections in between.
// Each instance keeps a number in its memory, so a call into one that was freed gives a wrong answer.
async function churn(seed, steps) {
  const { Exception, Global, Instance, JSTag, Memory, Module, Suspending, Table, promising } = WebAssembly;
  const module = new Module(wat(`(module
    (type $pass (func (param externref) (result externref)))
    (type $box (struct (field externref) (field funcref)))
    (import "" "pass" (func $pass (type $pass))) (import "" "number" (func $number (param i32) (result i32)))
    (import "" "memory" (memory 1)) (import "" "table" (table 4 funcref)) (import "" "id" (global $id i32))
    (import "" "check" (func $check (param i32 i32))) (import "" "js" (tag (param externref)))
    (memory $own (export "memory") 1 9) (tag $tag (export "tag") (param externref funcref))
    (global $kept (export "kept") (mut anyref) (ref.null any)) (global $caught (mut exnref) (ref.null exn))
    (func $start (i32.store $own (i32.const 8) (global.get $id))) (start $start)
    (func $alive (call $check (i32.load $own (i32.const 8)) (global.get $id)))
    (func $box (export "box") (param externref) (result anyref)
      (struct.new $box (local.get 0) (table.get (i32.const 1))))
    (func (export "open") (param (ref $box)) (result externref funcref)
      (struct.get $box 0 (local.get 0)) (struct.get $box 1 (local.get 0)))
    (func $call (export "call") (type $pass) (local $function funcref)
      (local.set $function (table.get (i32.const 2)))
      (global.set $kept (call $box (call $pass (local.get 0))))
      (table.set (i32.const 3) (local.get $function)) (call $alive) (local.get 0))
    (func $tail (export "tail") (type $pass) (return_call $pass (local.get 0)))
    (func $catch (export "catch") (type $pass)
      (global.set $caught (block (result exnref)
        (try_table (catch_all_ref 0) (return (call $pass (local.get 0)))) (unreachable)))
      (call $alive) (local.get 0))
    (func (export "indirect") (param i32 externref) (result externref)
      (call_indirect (type $pass) (local.get 1) (local.get 0)) (call $alive))
    (func (export "grow") (param i32) (result i32)
      (drop (memory.grow (i32.const 1))) (drop (memory.grow $own (i32.const 1)))
      (call $number (local.get 0)) (call $alive))
    (func (export "throw") (param externref) (throw $tag (local.get 0) (ref.func $call)))
    (func (export "rethrow") (throw_ref (global.get $caught)))
    (elem (i32.const 0) $call $catch $tail))`));

  const below = (count) => ((seed = (Math.imul(seed, 1103515245) + 12345) >>> 0) >>> 8) % count;
  const among = (values) => values[below(values.length)];
  const pool = [];
  const pick = (test = () => true) => among(pool.filter(test));
  function keep(value) {
    if (value instanceof Promise) value.then(keep, keep);
    pool[pool.length < 60 ? pool.length : below(60)] = value;
    return value;
  }
  const anyOf = (type, make) => (below(3) && pick((value) => value instanceof type)) || keep(make());
  const anyFunction = () => pick((value) => typeof value === "function");
  const number = (count) => (below(4) ? below(count) : { valueOf: () => (step(), below(count)) });
  const memory = () => anyOf(Memory, () => new Memory({ initial: 1, maximum: 9 }));
  const table = () => anyOf(Table, () => new Table({ element: "anyfunc", initial: 4 }));
  function pass(value) {
    keep(value);
    step();
    if (!below(6)) throw pick();
    return pick();
  }

  const counts = { checks: 0, wrong: 0 };
  const imports = () => ({
    get pass() {
      step();
      return among([pass, pass, pass, new Suspending(async (value) => pass(await value)), anyFunction()]);
    },
    number: () => (step(), number(9)),
    check: (found, expected) => void counts[found === expected ? "checks" : "wrong"]++,
    memory: memory(),
    table: table(),
    id: 1 + below(1 << 20),
    js: JSTag,
  });
  const actions = [
    () => below(4) || gc(),
    () => Object.values(new Instance(module, { "": imports() }).exports).forEach((item) => below(3) || keep(item)),
    () => keep(anyFunction()(pick())),
    () => keep(anyFunction()(number(4), pick())),
    () => keep(promising(anyFunction())(pick())),
    () => memory().grow(number(2)),
    () => keep(new Uint8Array(memory()[among(["toResizableBuffer", "toFixedLengthBuffer"])]())),
    () => pick((value) => value instanceof Uint8Array).fill(1, -1).buffer.resize(below(9) << 16),
    () => keep(table().get(number(4))),
    () => table().set(number(4), below(3) ? anyFunction() : null),
    () => keep(anyOf(Global, () => new Global({ value: "externref" }, pick())).value),
    () => keep(new Exception(pick((value) => value instanceof WebAssembly.Tag), [pick(), anyFunction()])),
    () => pick((value) => value instanceof Error).stack,
  ];
  let depth = 0;
  function step() {
    try {
      if (depth++ < 4) among(actions)();
    } catch (error) {
      if (!below(4)) keep(error);
    }
    depth--;
  }
  for (let count = 0; count < steps; count++) {
    step();
    if (!below(10)) await 0;
  }
  return counts;
}
globalThis.churn = churn;
