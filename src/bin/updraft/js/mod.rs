//! JavaScript in the shell: one QuickJS context with `WebAssembly`, d8's globals and some of the web's.
//!
//! The globals are written in JavaScript, over the native functions of a `host` object. The process
//! ends without dropping any of this, so those functions may keep values for good.

mod encoding;
mod events;
mod modules;
mod native;
mod shared;
mod system;
mod url;

use std::cell::Cell;
use std::mem;
use std::path::Path;
use std::rc::Rc;

use rquickjs::{Context, Ctx, Error, Function, Object, Persistent, Runtime, Value, qjs};
use updraft::js::Binding;
use updraft::{InterruptHandle, Store};

use crate::compiler::Compiler;
use crate::flags::Flags;
use crate::stop::Stop;
use crate::{input, output};
use events::Events;
use native::script;

type Result<T, E = Error> = std::result::Result<T, E>;

/// Each evaluates to a function that takes `host`, and defines its globals.
const GLOBALS: [(&str, &str); 5] = [
    ("updraft:d8", include_str!("d8.js")),
    ("updraft:inspect", include_str!("inspect.js")),
    ("updraft:language", include_str!("language.js")),
    ("updraft:url", include_str!("url.js")),
    ("updraft:web", include_str!("web.js")),
];

#[derive(Clone)]
pub struct JavaScript {
    context: Context,
    binding: Persistent<Binding<'static>>,
    host: Persistent<Object<'static>>,
    events: Rc<Events>,
    /// What a script has passed to `quit`.
    exit_status: Rc<Cell<Option<i32>>>,
    interrupt: InterruptHandle,
}

impl JavaScript {
    pub fn new(flags: &Flags, compiler: &Compiler, store: Store<()>) -> Result<Self, Stop> {
        let this = Self::start(flags, compiler.clone(), store);
        let this = this.map_err(|error| Stop::error("cannot start JavaScript", error))?;
        mem::forget(this.clone());
        Ok(this)
    }

    fn start(flags: &Flags, compiler: Compiler, store: Store<()>) -> Result<Self> {
        let (runtime, interrupt) = (Runtime::new()?, store.interrupt_handle());
        let (events, exit_status) = (Events::new(&runtime, interrupt.clone()), Rc::default());
        let watched = interrupt.clone();
        runtime.set_interrupt_handler(Some(Box::new(move || watched.is_pending())));
        runtime.set_loader(modules::Files, modules::Files);
        let context = Context::full(&runtime)?;
        let (binding, host) = context.with(|ctx| -> Result<_> {
            let (binding, host) = (Binding::install(&ctx, store)?, Object::new(ctx.clone())?);
            binding.compile_with(move |binary| compiler.binary(binary));
            shared::allow_growable_buffers(&ctx);
            system::define(&host, flags, &binding, &exit_status)?;
            events.define(&host)?;
            encoding::define(&host)?;
            url::define(&host)?;
            for (name, source) in GLOBALS {
                script(&ctx, name, source)?
                    .get::<Function<'_>>()?
                    .call::<_, ()>((host.clone(),))?;
            }
            let stack = flags.limits.stack_bytes().unwrap_or_default();
            // SAFETY: the runtime is alive. `rquickjs` would take a large size for none.
            unsafe {
                qjs::JS_SetMaxStackSize(qjs::JS_GetRuntime(ctx.as_raw().as_ptr()), stack as _)
            };
            Ok((Persistent::save(&ctx, binding), Persistent::save(&ctx, host)))
        })?;
        Ok(Self { context, binding, host, events, exit_status, interrupt })
    }

    /// Sets the fuel, if there is any, and gives the handle that stops both languages.
    pub fn prepare(&self, fuel: Option<u64>) -> Result<InterruptHandle, Stop> {
        if let Some(fuel) = fuel {
            self.enter(|ctx| Ok(self.binding.clone().restore(ctx)?.set_fuel(fuel)))??;
        }
        Ok(self.interrupt.clone())
    }

    /// Runs a script, and the promise jobs that it leaves. The prompt also gets its value, and its rejections.
    pub fn run_script(&self, label: &str, source: &str, is_typed: bool) -> Result<(), Stop> {
        self.enter(|ctx| {
            let value = script(ctx, label, source)?;
            self.events.run_due(ctx)?;
            if is_typed && !value.is_undefined() {
                output::line(self.ask(ctx, "inspect", [value])?);
            }
            if is_typed { self.events.check_rejections(ctx) } else { Ok(()) }
        })
    }

    /// Runs a module to its end, whatever it awaits.
    pub fn run_module(&self, path: &Path, source: &str) -> Result<(), Stop> {
        let has_ended = self.enter(|ctx| {
            let (_, promise) = modules::declare(ctx, &modules::name_of(path), source)?.eval()?;
            self.events.wait_for(&promise)
        })?;
        let stuck = || {
            Stop::error(input::label(path), "the module awaits a promise that nothing will settle")
        };
        has_ended.then_some(()).ok_or_else(stuck)
    }

    /// Waits for the timers, and fails if a promise was rejected and has no handler.
    pub fn finish(&self) -> Result<(), Stop> {
        self.enter(|ctx| self.events.finish(ctx))
    }

    /// Whether `source` has a syntax error that more lines could mend.
    pub fn is_unfinished(&self, source: &str) -> bool {
        let ask = |ctx: &Ctx<'_>| -> Result<bool> {
            let (text, length) = ([source, "\n\0"].concat(), source.len() + 1);
            let (raw, flags) = (ctx.as_raw().as_ptr(), qjs::JS_EVAL_FLAG_COMPILE_ONLY as i32);
            // SAFETY: the text ends with a zero, and the result is ours.
            let code = unsafe {
                Value::from_raw(
                    ctx.clone(),
                    qjs::JS_Eval(raw, text.as_ptr().cast(), length as _, c"input".as_ptr(), flags),
                )
            };
            let is_unfinished: Function<'_> =
                self.host.clone().restore(ctx)?.get("isUnfinished")?;
            Ok(code.is_exception() && is_unfinished.call((ctx.catch(), source))?)
        };
        self.interrupt.clear();
        self.enter(ask).unwrap_or(false)
    }

    pub fn global_names(&self) -> Vec<String> {
        let names =
            |ctx: &Ctx<'_>| ctx.globals().own_keys(rquickjs::Filter::new().string()).collect();
        self.enter(names).unwrap_or_default()
    }

    /// Runs `work` in the context, and describes what it throws.
    fn enter<R>(&self, work: impl FnOnce(&Ctx<'_>) -> Result<R>) -> Result<R, Stop> {
        self.context.with(|ctx| {
            let outcome = work(&ctx);
            if let Some(status) = self.exit_status.take() {
                return Err(Stop::Quit(status));
            }
            outcome.map_err(|error| match error {
                Error::Exception => self.describe(&ctx, ctx.catch()),
                error => Stop::Error(error.to_string()),
            })
        })
    }

    fn describe<'js>(&self, ctx: &Ctx<'js>, thrown: Value<'js>) -> Stop {
        // Describing runs scripts. A stop has only an error of our own, so that cannot take long.
        let is_stop = thrown.is_uncatchable_error();
        if is_stop {
            self.interrupt.clear();
        }
        let described = || {
            let stack = self.binding.clone().restore(ctx)?.stack_of(&thrown)?;
            self.ask(
                ctx,
                if is_stop { "describeStop" } else { "describe" },
                [thrown.clone(), stack],
            )
        };
        let text = described().unwrap_or_else(|_| {
            ctx.catch();
            "uncaught exception, which throws when it is printed".into()
        });
        if is_stop { Stop::Trap(text) } else { Stop::Error(text) }
    }

    /// Calls a function that the globals have added to `host`, for some text.
    fn ask<'js, const N: usize>(
        &self,
        ctx: &Ctx<'js>,
        name: &str,
        values: [Value<'js>; N],
    ) -> Result<String> {
        let function: Function<'js> = self.host.clone().restore(ctx)?.get(name)?;
        let arguments = rquickjs::function::Rest(values.to_vec());
        function.call::<_, rquickjs::String<'js>>((arguments,))?.to_string_lossy()
    }
}
