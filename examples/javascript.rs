//! Gives a QuickJS context `WebAssembly`, with a limit on its memories, and runs a script that uses it.

use updraft::js::Binding;
use updraft::js::rquickjs::{ArrayBuffer, CatchResultExt, Context, Function, Runtime};
use updraft::{Engine, Store, StoreLimits};

const GUEST: &str = r#"(module
    (import "host" "report" (func $report (param i32)))
    (memory (export "memory") 1)
    (func (export "add") (call $report (i32.add (i32.load (i32.const 0)) (i32.load (i32.const 4))))))"#;

const SCRIPT: &str = r"
    const { exports } = new WebAssembly.Instance(new WebAssembly.Module(binary), { host: { report } });
    new Int32Array(exports.memory.buffer).set([40, 2]);
    exports.add();
    try { exports.memory.grow(1000); } catch (error) { report(String(error)); }
";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut store = Store::new(&Engine::default(), ());
    store.set_limits(StoreLimits::new().total_memory(16 << 20));
    let binary = wat::parse_str(GUEST)?;

    Context::full(&Runtime::new()?)?.with(|ctx| {
        Binding::install(&ctx, store)?;
        let report = |text: updraft::js::rquickjs::Coerced<String>| println!("{}", text.0);
        ctx.globals().set("report", Function::new(ctx.clone(), report)?)?;
        ctx.globals().set("binary", ArrayBuffer::new(ctx.clone(), binary)?)?;
        Ok(ctx.eval::<(), _>(SCRIPT).catch(&ctx).map_err(|error| error.to_string())?)
    })
}
