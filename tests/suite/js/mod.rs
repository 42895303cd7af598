//! The JavaScript API, in a context of the host's own. QuickJS aborts if anything is left when a
//! runtime is dropped, so every test also checks for leaks.

mod calls;
mod collection;
mod errors;
mod memory;
mod promises;
mod strings;

use updraft::js::Binding;
use updraft::js::rquickjs::{ArrayBuffer, CatchResultExt, Context, Ctx, Function, Runtime};
use updraft::{Config, Engine, Store, StoreLimits};

const HELPERS: &str = r#"
    const make = (text, imports, options) => new WebAssembly.Instance(new WebAssembly.Module(wat(text), options), imports).exports;
    function same(actual, expected) {
        if (!Object.is(actual, expected)) throw new Error(`expected ${String(expected)}, found ${String(actual)}`);
    }
    const alike = (actual, expected) => same(String(actual), String(expected));
    function thrown(run) {
        try { run(); } catch (error) { return error; }
        throw new Error(`${run} has not thrown`);
    }
    const throws = (type, run) => same(thrown(run).constructor, type);
    const rejection = (promise) => promise.then(() => { throw new Error("it was fulfilled"); }, (reason) => reason);
"#;

fn with_context(store: Store<()>, work: impl for<'js> FnOnce(&Ctx<'js>, Binding<'js>)) {
    let runtime = Runtime::new().unwrap();
    Context::full(&runtime).unwrap().with(|ctx| {
        let binding = Binding::install(&ctx, store).unwrap();
        let wat = |ctx, text: String| ArrayBuffer::new(ctx, wat::parse_str(text).unwrap());
        ctx.globals().set("wat", Function::new(ctx.clone(), wat)).unwrap();
        let gc = |ctx: Ctx<'_>| ctx.userdata::<Binding<'_>>().unwrap().gc();
        ctx.globals().set("gc", Function::new(ctx.clone(), gc)).unwrap();
        ctx.store_userdata(binding.clone()).unwrap();
        ctx.eval::<(), _>(HELPERS).unwrap();
        work(&ctx, binding);
    });
}

/// Runs a script, which may await, to its end.
fn finish(ctx: &Ctx<'_>, script: &str) {
    let outcome = ctx.eval_promise(script).and_then(|promise| promise.finish::<()>());
    outcome.catch(ctx).unwrap_or_else(|error| panic!("{error}"));
}

fn passes_within(limits: StoreLimits, script: &str) {
    let mut store = Store::new(&Engine::new(Config::new().verify_heap(true)).unwrap(), ());
    store.set_limits(limits);
    with_context(store, |ctx, _| finish(ctx, script));
}

/// Also with a collection at every allocation of a guest's, and memories that move when they grow.
fn passes(script: &str) {
    passes_within(StoreLimits::new(), script);
    let mut config = Config::new();
    config.stress_gc(true).verify_heap(true).explicit_bounds_checks(true).lazy_compilation(false);
    with_context(Store::new(&Engine::new(&config).unwrap(), ()), |ctx, _| finish(ctx, script));
}
