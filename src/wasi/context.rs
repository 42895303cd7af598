//! What a host grants to a guest, and the state that WASI keeps for it.

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::{env, fmt, io};

use cap_std::fs::Dir;
use rustix::fs::{FileType, Mode, OFlags};
use rustix::stdio;

use super::capture::CapturedOutput;
use super::p1::Table;
#[cfg(feature = "component")]
use super::p2;
use super::random::Random;
use super::relay::{Reader, Writer};
use super::resource::{Access, Kind, Resource};

/// One guest's arguments, environment and open files. It lives in the data of a
/// [`Store`](crate::Store), and is made by a [`WasiCtxBuilder`].
pub struct WasiCtx {
    pub(super) args: Vec<Vec<u8>>,
    /// Each is `NAME=VALUE`.
    pub(super) environment: Vec<Vec<u8>>,
    pub(super) table: Table,
    pub(super) random: Random,
    #[cfg(feature = "component")]
    pub(super) p2: p2::State,
}

impl WasiCtx {
    /// The context of another thread of the same guest.
    pub(super) fn share(&mut self) -> Self {
        Self {
            args: self.args.clone(),
            environment: self.environment.clone(),
            table: self.table.share(),
            random: self.random.clone(),
            #[cfg(feature = "component")]
            p2: p2::State::new(self.p2.network.rules.clone()),
        }
    }
}

impl fmt::Debug for WasiCtx {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WasiCtx").finish_non_exhaustive()
    }
}

/// Chooses what a guest may reach. At first that is the clocks and random numbers: it has no
/// arguments, environment, directories or network, its input is empty and its output is discarded.
#[derive(Clone, Debug, Default)]
pub struct WasiCtxBuilder {
    args: Vec<Vec<u8>>,
    environment: Vec<Vec<u8>>,
    stdin: Input,
    stdout: Output,
    stderr: Output,
    preopens: Vec<(Arc<Dir>, String, Access)>,
    random_seed: Option<u64>,
    #[cfg(feature = "component")]
    pub(super) network: p2::Rules,
}

#[derive(Clone, Debug)]
enum Input {
    Bytes(Vec<u8>),
    Reader(Arc<Reader>),
    Inherited,
}

impl Default for Input {
    fn default() -> Self {
        Self::Bytes(Vec::new())
    }
}

#[derive(Clone, Debug, Default)]
enum Output {
    #[default]
    Discarded,
    Captured(CapturedOutput),
    Writer(Arc<Writer>),
    Inherited,
}

impl Input {
    fn open(&self) -> Resource {
        let kind = match self {
            Self::Bytes(bytes) => Kind::Bytes(Mutex::new(io::Cursor::new(bytes.clone()))),
            Self::Reader(reader) => Kind::Reader(Arc::clone(reader)),
            Self::Inherited => Kind::inherited(stdio::stdin()),
        };
        Resource::standard_stream(kind)
    }
}

impl Output {
    fn open(&self, host: BorrowedFd<'static>) -> Resource {
        let kind = match self {
            Self::Discarded => Kind::Discarded,
            Self::Captured(output) => Kind::Captured(output.clone()),
            Self::Writer(writer) => Kind::Writer(Arc::clone(writer)),
            Self::Inherited => Kind::inherited(host),
        };
        Resource::standard_stream(kind)
    }
}

impl WasiCtxBuilder {
    /// Starts with nothing granted.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends an argument. The first is the program's name.
    pub fn arg(&mut self, arg: impl AsRef<OsStr>) -> &mut Self {
        self.args.push(arg.as_ref().as_bytes().to_vec());
        self
    }

    /// Appends several arguments.
    pub fn args(&mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> &mut Self {
        args.into_iter().fold(self, Self::arg)
    }

    /// Sets an environment variable, in place of any earlier value.
    pub fn env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Self {
        let prefix = [name.as_ref().as_bytes(), b"="].concat();
        self.environment.retain(|variable| !variable.starts_with(&prefix));
        self.environment.push([&prefix, value.as_ref().as_bytes()].concat());
        self
    }

    /// Appends this process's arguments, its name first.
    pub fn inherit_args(&mut self) -> &mut Self {
        self.args(env::args_os())
    }

    /// Sets every variable of this process's environment, as it is now.
    pub fn inherit_env(&mut self) -> &mut Self {
        env::vars_os().fold(self, |builder, (name, value)| builder.env(name, value))
    }

    /// Gives the guest these bytes as its standard input.
    pub fn stdin(&mut self, bytes: impl Into<Vec<u8>>) -> &mut Self {
        self.stdin = Input::Bytes(bytes.into());
        self
    }

    /// Collects the guest's standard output.
    pub fn stdout(&mut self, output: CapturedOutput) -> &mut Self {
        self.stdout = Output::Captured(output);
        self
    }

    /// Collects the guest's standard error.
    pub fn stderr(&mut self, output: CapturedOutput) -> &mut Self {
        self.stderr = Output::Captured(output);
        self
    }

    /// Gives the guest `reader` as its standard input. Contexts from one builder share it.
    ///
    /// It is read on a thread of its own, so that a guest that waits for it can be interrupted,
    /// and up to 64 KiB ahead of the guest.
    pub fn stdin_reader(&mut self, reader: impl Read + Send + 'static) -> &mut Self {
        self.stdin = Input::Reader(Arc::new(Reader::new(reader)));
        self
    }

    /// Gives the guest `writer` as its standard output. Contexts from one builder share it.
    ///
    /// It is written on a thread of its own, so that a guest that waits for it can be interrupted.
    /// Each of the guest's writes is flushed before it returns.
    pub fn stdout_writer(&mut self, writer: impl Write + Send + 'static) -> &mut Self {
        self.stdout = Output::Writer(Arc::new(Writer::new(writer)));
        self
    }

    /// As [`Self::stdout_writer`], for standard error.
    pub fn stderr_writer(&mut self, writer: impl Write + Send + 'static) -> &mut Self {
        self.stderr = Output::Writer(Arc::new(Writer::new(writer)));
        self
    }

    /// Lets the guest read this process's standard input, past the buffer of [`std::io::stdin`].
    pub fn inherit_stdin(&mut self) -> &mut Self {
        self.stdin = Input::Inherited;
        self
    }

    /// Lets the guest write to this process's standard output, past the buffer of
    /// [`std::io::stdout`].
    pub fn inherit_stdout(&mut self) -> &mut Self {
        self.stdout = Output::Inherited;
        self
    }

    /// Lets the guest write to this process's standard error.
    pub fn inherit_stderr(&mut self) -> &mut Self {
        self.stderr = Output::Inherited;
        self
    }

    /// Inherits all three standard streams.
    pub fn inherit_stdio(&mut self) -> &mut Self {
        self.inherit_stdin().inherit_stdout().inherit_stderr()
    }

    /// Lets the guest read and change everything under the directory `host`, which it knows by
    /// the name `guest`. Fails if `host` cannot be opened as a directory.
    pub fn preopened_dir(
        &mut self,
        host: impl AsRef<Path>,
        guest: impl AsRef<str>,
    ) -> io::Result<&mut Self> {
        self.preopen(host.as_ref(), guest.as_ref(), Access::ReadWrite)
    }

    /// As [`Self::preopened_dir`], but the guest can only read. To it, the directory is on a
    /// read-only file system.
    pub fn preopened_dir_read_only(
        &mut self,
        host: impl AsRef<Path>,
        guest: impl AsRef<str>,
    ) -> io::Result<&mut Self> {
        self.preopen(host.as_ref(), guest.as_ref(), Access::ReadOnly)
    }

    fn preopen(&mut self, host: &Path, guest: &str, access: Access) -> io::Result<&mut Self> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let dir = Dir::from(rustix::fs::open(host, flags, Mode::empty())?);
        self.preopens.push((Arc::new(dir), guest.to_owned(), access));
        Ok(self)
    }

    /// Makes the random bytes repeat from run to run. They are then not fit for secrets.
    pub fn random_seed(&mut self, seed: u64) -> &mut Self {
        self.random_seed = Some(seed);
        self
    }

    /// Makes a context. One builder can make any number of them.
    pub fn build(&self) -> WasiCtx {
        let streams = [
            self.stdin.open(),
            self.stdout.open(stdio::stdout()),
            self.stderr.open(stdio::stderr()),
        ];
        let preopens = self.preopens.iter().map(|(dir, name, access)| {
            let kind = Kind::directory(Arc::clone(dir), Some(name.clone()));
            Resource::new(kind, FileType::Directory, *access)
        });
        WasiCtx {
            args: self.args.clone(),
            environment: self.environment.clone(),
            table: Table::new(streams, preopens),
            random: Random::new(self.random_seed),
            #[cfg(feature = "component")]
            p2: p2::State::new(self.network.clone()),
        }
    }
}
