//! The native functions for streams, files, processes and random bytes.

use std::cell::{Cell, RefCell};
use std::fs;
use std::io::{self, BufRead};
use std::process::{Command, Stdio};
use std::rc::Rc;

use rquickjs::function::Rest;
use rquickjs::{ArrayBuffer, Ctx, Object, Result, TypedArray};
use updraft::js::Binding;

use super::native::{self, Text, fail, with_bytes};
use crate::flags::Flags;
use crate::output;

pub fn define<'js>(
    host: &Object<'js>,
    flags: &Flags,
    binding: &Binding<'js>,
    exit_status: &Rc<Cell<Option<i32>>>,
) -> Result<()> {
    host.set("arguments", flags.arguments().into_iter().map(String::from).collect::<Vec<_>>())?;
    host.set("version", env!("CARGO_PKG_VERSION"))?;
    host.set("isSeeded", flags.random_seed.is_some())?;
    // QuickJS catches even a stop in a promise's executor, and runs on until it next looks for one.
    let check_running = {
        let exit_status = exit_status.clone();
        move |ctx: &Ctx<'_>| exit_status.get().map_or(Ok(()), |_| Err(native::stop(ctx, "quit")))
    };
    let check = check_running.clone();
    native::define(host, "write", move |ctx: Ctx<'_>, Text(text)| {
        check(&ctx).map(|()| output::write(io::stdout(), &text))
    })?;
    let check = check_running.clone();
    native::define(host, "writeError", move |ctx: Ctx<'_>, Text(text)| {
        check(&ctx).map(|()| output::write(io::stderr(), &text))
    })?;
    native::define(host, "readFile", read_file)?;
    native::define(host, "readText", |ctx: Ctx<'_>, Text(path)| native::read_source(&ctx, &path))?;
    native::define(host, "readLine", read_line)?;
    native::define(host, "load", load)?;

    let seeded = flags.random_seed.map(|seed| RefCell::new(fastrand::Rng::with_seed(seed)));
    native::define(host, "fillRandom", move |ctx: Ctx<'js>, array: TypedArray<'js, u8>| {
        let filled = with_bytes(&array, |bytes| {
            let Some(seeded) = &seeded else {
                return getrandom::fill(bytes).map_err(io::Error::from);
            };
            seeded.borrow_mut().fill(bytes);
            Ok(())
        });
        filled.map_err(|error| fail(&ctx, "getrandom", error))
    })?;
    if !flags.javascript.omit_quit {
        let (exit_status, interrupt) = (exit_status.clone(), binding.interrupt_handle());
        native::define(host, "quit", move |ctx: Ctx<'_>, status: i32| -> Result<()> {
            exit_status.set(exit_status.get().or(Some(status)));
            interrupt.interrupt();
            Err(native::stop(&ctx, "quit"))
        })?;
    }
    if flags.javascript.expose_gc {
        let binding = binding.clone();
        native::define(host, "gc", move || binding.gc())?;
    }
    if flags.javascript.enable_os_system {
        native::define(host, "system", move |ctx: Ctx<'_>, program, arguments| {
            check_running(&ctx).and_then(|()| system(ctx, program, arguments))
        })?;
    }
    Ok(())
}

fn read_file(ctx: Ctx<'_>, Text(path): Text) -> Result<ArrayBuffer<'_>> {
    let bytes = fs::read(&path).map_err(|error| fail(&ctx, &path, error))?;
    ArrayBuffer::new(ctx, bytes)
}

fn read_line(ctx: Ctx<'_>) -> Result<Option<String>> {
    let line = io::stdin().lock().split(b'\n').next().transpose();
    let line = line.map_err(|error| fail(&ctx, "<stdin>", error))?;
    Ok(line.map(|line| String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(&line)).into()))
}

fn load(ctx: Ctx<'_>, Rest(paths): Rest<Text>) -> Result<()> {
    let run =
        |Text(path)| native::script(&ctx, &path, &native::read_source(&ctx, &path)?).map(drop);
    paths.into_iter().try_for_each(run)
}

/// Runs a program, and gives what it has printed.
fn system(ctx: Ctx<'_>, Text(program): Text, arguments: Vec<Text>) -> Result<String> {
    let mut command = Command::new(&program);
    command.args(arguments.into_iter().map(|Text(word)| word)).stderr(Stdio::inherit());
    let output = command.output().map_err(|error| fail(&ctx, &program, error))?;
    if !output.status.success() {
        return Err(fail(&ctx, program, output.status));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
