//! `updraft serve`: a fresh instance of a component for each HTTP request.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;

use updraft::component::{Component, InstancePre, Linker};
use updraft::wasi::WasiCtx;
use updraft::wasi::http::{self, Server};

use crate::compiler::Loaded;
use crate::shell::Shell;
use crate::stop::Stop;
use crate::{components, exit, input, output, program};

const DEFAULT_PORT: u16 = 8080;
/// What one request's memories, tables and heap may take together, unless a flag bounds a memory.
const DEFAULT_MEMORY_BYTES: usize = 1 << 30;

impl Shell {
    pub fn serve(&self, path: &Path) -> Result<(), Stop> {
        let label = input::label(path);
        let component = match self.load(path, true)? {
            Loaded::Component(component) if component.get_export(http::HANDLE).is_some() => {
                component
            }
            _ => {
                return Err(Stop::error(
                    label,
                    "`serve` needs a component that exports wasi:http/incoming-handler@0.2",
                ));
            }
        };
        let component = self.link(&component).map_err(|error| Stop::from(error).at(label))?;
        let mut wasi = program::wasi_builder(&self.flags, path)?;
        wasi.stdin([]);
        let (fuel, mut limits) = (self.flags.limits.fuel, self.watchdog.limits);
        if self.flags.limits.memory_bytes().is_none() {
            limits = limits.total_memory(DEFAULT_MEMORY_BYTES);
        }
        let compiler = &self.compiler;
        self.listen()?.run(|request| {
            let place = format!("{} {}", request.method(), request.path());
            let mut store = compiler.store(component.component().engine(), wasi.build(), limits);
            let fuelled = fuel.map_or(Ok(()), |fuel| store.set_fuel(fuel));
            match fuelled
                .and_then(|()| request.handle(store, &component, |wasi| wasi))
                .map_err(Stop::from)
            {
                Ok(()) | Err(Stop::Exit(0)) => {}
                Err(Stop::Exit(status) | Stop::Quit(status)) => {
                    Stop::error(place, format_args!("the guest exited with status {status}"))
                        .report();
                }
                Err(stop) => stop.at(place).report(),
            }
        });
        Ok(())
    }

    fn link(&self, component: &Component) -> updraft::Result<InstancePre<WasiCtx>> {
        let mut linker = Linker::new(component.engine());
        components::add_wasi(&mut linker)?;
        if self.flags.unknown_imports_trap {
            linker.define_unknown_imports_as_traps(component)?;
        }
        linker.instantiate_pre(component)
    }

    fn listen(&self) -> Result<Server, Stop> {
        let flags = &self.flags;
        let address = flags.serving.addr.unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into());
        let refuse = |error| Stop::error(format_args!("cannot listen on {address}"), error);
        let listener = TcpListener::bind(address).map_err(refuse)?;
        let (bound, mut server) =
            (listener.local_addr().map_err(refuse)?, Server::new(listener).map_err(refuse)?);
        if flags.limits.timeout.is_some() {
            server = server.timeout(flags.limits.timeout);
        }
        if let Some(bytes) = flags.serving.max_request_size {
            server = server.max_body_bytes(bytes);
        }
        if let Some(count) = flags.serving.max_connections {
            server = server.max_connections(count.get());
        }
        if let Some(bytes) = flags.limits.stack_bytes() {
            server = server.stack_size(flags.whole_stack(bytes));
        }
        let mut stopper = Some(server.stopper());
        let on_ctrl_c = move || match stopper.take() {
            Some(stopper) => stopper.stop(),
            None => exit::now(128 + libc::SIGINT),
        };
        ctrlc::set_handler(on_ctrl_c).map_err(|error| Stop::error("cannot catch Ctrl-C", error))?;
        output::message(format_args!("Serving HTTP on http://{bound}/"));
        Ok(server)
    }
}
