//! Memory stays flat while JavaScript makes instances and drops them.

use updraft::Store;
use updraft::js::Binding;
use updraft::js::rquickjs::{ArrayBuffer, Context, Function, Runtime};

use super::Outcome;
use super::endurance::stays_flat;

const GUEST: &str = r#"(module (import "" "f" (func $f (result i32))) (memory (export "memory") 1)
    (func (export "run") (result i32) (i32.store (i32.const 0) (call $f)) (i32.load (i32.const 0))))"#;

/// As in real glue, the import leads back to the instance.
const SCRIPT: &str = r#"(binary, count) => {
    const module = new WebAssembly.Module(binary);
    for (let n = 0; n < count; n++) {
        const { exports } = new WebAssembly.Instance(module, { "": { f: () => exports.memory.buffer.byteLength } });
        if (exports.run() !== 65536) throw new Error("the result is wrong");
    }
}"#;

pub fn instances() -> Outcome {
    Context::full(&Runtime::new()?)?.with(|ctx| {
        Binding::install(&ctx, Store::default())?;
        let binary = ArrayBuffer::new(ctx.clone(), wat::parse_str(GUEST)?)?;
        let make: Function<'_> = ctx.eval(SCRIPT)?;
        stays_flat("instances from JavaScript", 100_000, |count| {
            make.call::<_, ()>((binary.clone(), count))?;
            Ok(())
        })
    })
}
