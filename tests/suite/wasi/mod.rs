//! WASI as a guest sees it. Numbers and layouts here come from the specification, not from the
//! implementation.

/// Calls a WASI function and returns its error number. A string is a path.
macro_rules! wasi {
    ($guest:ident . $name:ident ($($argument:expr),*)) => {{
        let arguments = [$($crate::fuzzing::guest::Argument::from($argument)),*];
        $guest.call(stringify!($name), &arguments).unwrap()
    }};
}

mod confinement;
mod descriptors;
mod host_streams;
mod limits;
mod paths;
mod process;
mod read_only;
mod rights;
mod system;
mod threads;
mod waiting;

use std::thread;
use std::time::Duration;

use updraft::Trap;
use updraft::wasi::WasiCtxBuilder;

use crate::fuzzing::guest::{Argument, Guest, ROOT};

const OK: i32 = 0;
const AGAIN: i32 = 6;
const BADF: i32 = 8;
const EXIST: i32 = 20;
const FAULT: i32 = 21;
const INVAL: i32 = 28;
const IO: i32 = 29;
const ISDIR: i32 = 31;
const LOOP: i32 = 32;
const MFILE: i32 = 33;
const MSGSIZE: i32 = 35;
const NAMETOOLONG: i32 = 37;
const NOENT: i32 = 44;
const NOSPC: i32 = 51;
const NOTDIR: i32 = 54;
const NOTEMPTY: i32 = 55;
const NOTSOCK: i32 = 57;
const NOTSUP: i32 = 58;
const NXIO: i32 = 60;
const PERM: i32 = 63;
const ROFS: i32 = 69;
const SPIPE: i32 = 70;
const NOTCAPABLE: i32 = 76;

const FOLLOW: u32 = 1;
const CREAT: u32 = 1;
const DIRECTORY: u32 = 2;
const EXCL: u32 = 4;
const TRUNC: u32 = 8;
const APPEND: u32 = 1;
const NONBLOCK: u32 = 4;

const FD_READ: u64 = 1 << 1;
const FD_SEEK: u64 = 1 << 2;
const FD_TELL: u64 = 1 << 5;
const FD_WRITE: u64 = 1 << 6;
const READ_WRITE: u64 = (1 << 30) - 1;
const READ_ONLY: u64 = READ_WRITE & !FD_WRITE;

/// Places in the guest's memory.
const IOVECS: u32 = 0x10;
const OUT: u32 = 0x100;
const BUFFER: u32 = 0x1000;

macro_rules! arguments_from_numbers {
    ($($ty:ty)*) => {$(
        impl From<$ty> for Argument {
            fn from(number: $ty) -> Self {
                Self::Number(number as i64)
            }
        }
    )*};
}
arguments_from_numbers!(i32 u32 u64 usize);

impl From<&str> for Argument {
    fn from(path: &str) -> Self {
        Self::Path(path.to_owned())
    }
}

/// The arguments of `fd_read` or `fd_write`, for `count` buffers at [`IOVECS`].
fn transfer(fd: u32, count: u32) -> [Argument; 4] {
    [fd, IOVECS, count, OUT].map(Argument::from)
}

fn guest() -> Guest {
    Guest::new(&mut WasiCtxBuilder::new())
}

impl Guest {
    fn bytes(&mut self, address: u32, length: usize) -> &mut [u8] {
        &mut self.memory()[address as usize..][..length]
    }

    /// The little-endian number of `size` bytes at `address`.
    fn number(&mut self, address: u32, size: usize) -> u64 {
        self.bytes(address, size)
            .iter()
            .rev()
            .fold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    fn set_iovecs(&mut self, buffers: &[[u32; 2]]) {
        let bytes: Vec<_> =
            buffers.as_flattened().iter().flat_map(|word| word.to_le_bytes()).collect();
        self.bytes(IOVECS, bytes.len()).copy_from_slice(&bytes);
    }

    fn open_at(&mut self, dir: u32, path: &str, oflags: u32, rights: u64) -> Result<u32, i32> {
        match wasi!(self.path_open(dir, FOLLOW, path, oflags, rights, rights, 0, OUT)) {
            OK => Ok(self.number(OUT, 4) as u32),
            errno => Err(errno),
        }
    }

    fn open(&mut self, path: &str, oflags: u32, rights: u64) -> Result<u32, i32> {
        self.open_at(ROOT, path, oflags, rights)
    }

    /// The text at [`BUFFER`] whose length a call with result `errno` left at [`OUT`].
    fn text(&mut self, errno: i32) -> Result<String, i32> {
        let length = if errno == OK { self.number(OUT, 4) } else { return Err(errno) };
        Ok(String::from_utf8(self.bytes(BUFFER, length as usize).to_vec()).unwrap())
    }

    fn read(&mut self, fd: u32, length: u32) -> Result<String, i32> {
        self.set_iovecs(&[[BUFFER, length]]);
        let errno = wasi!(self.fd_read(fd, IOVECS, 1, OUT));
        self.text(errno)
    }

    /// Returns what was written.
    fn write(&mut self, fd: u32, text: &str) -> Result<String, i32> {
        self.bytes(BUFFER, text.len()).copy_from_slice(text.as_bytes());
        self.set_iovecs(&[[BUFFER, text.len() as u32]]);
        let errno = wasi!(self.fd_write(fd, IOVECS, 1, OUT));
        self.text(errno)
    }

    /// Makes a call that would never end, and checks that an interrupt ends it.
    #[track_caller]
    fn assert_interruptible(&mut self, name: &str, arguments: &[Argument]) {
        let handle = self.store.interrupt_handle();
        let interrupter = thread::spawn(move || {
            thread::sleep(Duration::from_millis(50));
            handle.interrupt();
        });
        let error = self.call(name, arguments).expect_err(name);
        assert_eq!(error.trap(), Some(Trap::Interrupted), "{name}");
        interrupter.join().unwrap();
    }

    fn host_text(&self, path: &str) -> String {
        std::fs::read_to_string(self.host_path(path)).unwrap()
    }
}

/// Imports a function that returns an error number, as `$name`.
fn import(name: &str, params: &str) -> String {
    let module = updraft::wasi::MODULE;
    format!(r#"(import "{module}" "{name}" (func ${name} (param {params}) (result i32)))"#)
}
