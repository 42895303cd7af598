//! Offers the WASI functions to a [`Linker`].

use super::call::Call;
use super::errno::{NOT_CAPABLE, code_of};
use super::memory::GuestMemory;
use crate::wasi::context::WasiCtx;
use crate::wasi::failure::{Failure, I32Exit, Outcome};
use crate::wasi::wait::Waiter;
use crate::{Caller, Error, Linker, Result, Trap};

/// The module name under which guests import WASI preview 1.
pub const MODULE: &str = "wasi_snapshot_preview1";

/// Defines all 46 functions of WASI preview 1. `get` finds the [`WasiCtx`] in a store's data.
///
/// Pointers refer to the memory that the calling instance exports as `memory`. A guest that exits
/// ends the host's call with the error [`I32Exit`].
///
/// # Errors
///
/// If the linker already has one of the names and does not allow shadowing.
pub fn add_to_linker<T: 'static>(
    linker: &mut Linker<T>,
    get: impl Fn(&mut T) -> &mut WasiCtx + Copy + Send + Sync + 'static,
) -> Result<()> {
    macro_rules! define {
        ($($name:ident($($param:ident: $ty:ty),*);)*) => {$(
            let function = move |caller: Caller<'_, T>, $($param: $ty),*| {
                dispatch(caller, get, |call| call.$name($($param),*))
            };
            linker.func_wrap(MODULE, stringify!($name), function)?;
        )*};
    }
    define! {
        args_get(pointers: u32, buffer: u32);
        args_sizes_get(count_out: u32, size_out: u32);
        environ_get(pointers: u32, buffer: u32);
        environ_sizes_get(count_out: u32, size_out: u32);
        clock_res_get(id: u32, out: u32);
        clock_time_get(id: u32, precision: u64, out: u32);
        fd_advise(fd: u32, offset: u64, length: u64, advice: u32);
        fd_allocate(fd: u32, offset: u64, length: u64);
        fd_close(fd: u32);
        fd_datasync(fd: u32);
        fd_fdstat_get(fd: u32, out: u32);
        fd_fdstat_set_flags(fd: u32, flags: u32);
        fd_fdstat_set_rights(fd: u32, base: u64, inheriting: u64);
        fd_filestat_get(fd: u32, out: u32);
        fd_filestat_set_size(fd: u32, size: u64);
        fd_filestat_set_times(fd: u32, accessed: u64, modified: u64, flags: u32);
        fd_pread(fd: u32, iovecs: u32, count: u32, offset: u64, out: u32);
        fd_prestat_get(fd: u32, out: u32);
        fd_prestat_dir_name(fd: u32, buffer: u32, length: u32);
        fd_pwrite(fd: u32, iovecs: u32, count: u32, offset: u64, out: u32);
        fd_read(fd: u32, iovecs: u32, count: u32, out: u32);
        fd_readdir(fd: u32, buffer: u32, length: u32, cookie: u64, out: u32);
        fd_renumber(from: u32, to: u32);
        fd_seek(fd: u32, offset: i64, whence: u32, out: u32);
        fd_sync(fd: u32);
        fd_tell(fd: u32, out: u32);
        fd_write(fd: u32, iovecs: u32, count: u32, out: u32);
        poll_oneoff(subscriptions: u32, events: u32, count: u32, out: u32);
        proc_raise(signal: u32);
        sched_yield();
        random_get(buffer: u32, length: u32);
        sock_accept(fd: u32, flags: u32, out: u32);
        sock_recv(fd: u32, iovecs: u32, count: u32, flags: u32, size_out: u32, flags_out: u32);
        sock_send(fd: u32, iovecs: u32, count: u32, flags: u32, out: u32);
        sock_shutdown(fd: u32, how: u32);
        path_create_directory(fd: u32, path: u32, length: u32);
        path_filestat_get(fd: u32, lookup: u32, path: u32, length: u32, out: u32);
        path_filestat_set_times(
            fd: u32, lookup: u32, path: u32, length: u32, accessed: u64, modified: u64, flags: u32
        );
        path_link(
            old_fd: u32, lookup: u32, old: u32, old_length: u32, new_fd: u32, new: u32, new_length: u32
        );
        path_open(
            fd: u32, lookup: u32, path: u32, length: u32,
            oflags: u32, base: u64, inheriting: u64, fdflags: u32, out: u32
        );
        path_readlink(fd: u32, path: u32, length: u32, buffer: u32, room: u32, out: u32);
        path_remove_directory(fd: u32, path: u32, length: u32);
        path_rename(old_fd: u32, old: u32, old_length: u32, new_fd: u32, new: u32, new_length: u32);
        path_symlink(target: u32, target_length: u32, fd: u32, path: u32, length: u32);
        path_unlink_file(fd: u32, path: u32, length: u32);
    }
    linker.func_wrap(MODULE, "proc_exit", |caller: Caller<'_, T>, code: i32| -> Result<()> {
        let is_interrupted = caller.interrupt_handle().is_pending();
        Err(if is_interrupted { Trap::Interrupted.into() } else { Error::new(I32Exit(code)) })
    })?;
    Ok(())
}

/// Runs one function, and returns its error number or 0.
fn dispatch<T>(
    mut caller: Caller<'_, T>,
    get: impl Fn(&mut T) -> &mut WasiCtx,
    function: impl Fn(&mut Call<'_>) -> Outcome,
) -> Result<u32> {
    let Some(exported) = caller.memory() else {
        return Err(Error::msg("a module that calls WASI must export its memory as `memory`"));
    };
    let mut paid = 0;
    loop {
        let waiter = Waiter(caller.interrupt_handle());
        let (memory, data) = match exported.try_data_and_store_mut(&mut caller) {
            Ok((bytes, data)) => (GuestMemory::Own(bytes), data),
            Err(error) => {
                (GuestMemory::Shared(exported.shared(&caller).ok_or(error)?), caller.data_mut())
            }
        };
        let mut call = Call { ctx: get(data), memory, waiter, paid };
        let outcome = call.waiter.check().and_then(|()| function(&mut call));
        let Err(failure) = outcome else { return Ok(0) };
        match failure {
            Failure::Unpaid(units) => {
                caller.consume_fuel(units)?;
                paid += units;
            }
            Failure::Stop(error) => return Err(error),
            Failure::Errno(errno) => return Ok(code_of(errno).into()),
            Failure::NotCapable => return Ok(NOT_CAPABLE.into()),
        }
    }
}
