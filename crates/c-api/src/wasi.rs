//! What a store's guests get through WASI.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;

use updraft::wasi::{CapturedOutput, WasiCtxBuilder};
use updraft::{Result, format_err};

use crate::boundary::{Out, Text};
use crate::store::Store;
use crate::vector::Bytes;

fn word(text: &Text) -> Result<&OsStr> {
    text.bytes().map(OsStr::from_bytes)
}

opaque! {
    WasiCtxBuilder => [updraft_wasi],
    CapturedOutput => [updraft_output],
}

exports! {
    /// Starts with no arguments, variables or directories, an empty input, and output that is discarded.
    fn [updraft_wasi_new]() -> Box<WasiCtxBuilder> {
        Ok(Box::default())
    }

    /// Appends an argument. The first is the program's name.
    fn [updraft_wasi_add_arg](wasi: &mut WasiCtxBuilder, argument: Text) {
        wasi.arg(word(&argument)?);
        Ok(())
    }

    /// Sets an environment variable.
    fn [updraft_wasi_set_env](wasi: &mut WasiCtxBuilder, name: Text, value: Text) {
        wasi.env(word(&name)?, word(&value)?);
        Ok(())
    }

    /// Lets the guest use the directory `host`, which it knows as `guest`.
    fn [updraft_wasi_add_dir](wasi: &mut WasiCtxBuilder, host: Text, guest: Text, writable: bool) -> bool {
        let (host, guest) = (word(&host)?, guest.get()?);
        let opened = if writable { wasi.preopened_dir(host, guest) } else { wasi.preopened_dir_read_only(host, guest) };
        opened.map(|_| true).map_err(|error: io::Error| format_err!("cannot open {}: {error}", host.display()))
    }

    /// Gives the guest the process's three standard streams.
    fn [updraft_wasi_inherit_stdio](wasi: &mut WasiCtxBuilder) {
        wasi.inherit_stdio();
        Ok(())
    }

    /// Gives the guest a copy of these bytes as its input.
    fn [updraft_wasi_set_stdin](wasi: &mut WasiCtxBuilder, input: &Bytes) {
        wasi.stdin(input.bytes());
        Ok(())
    }

    /// Collects up to `limit` bytes of the guest's standard output.
    fn [updraft_wasi_capture_stdout](wasi: &mut WasiCtxBuilder, limit: usize) -> Box<CapturedOutput> {
        let output = CapturedOutput::new(limit);
        wasi.stdout(output.clone());
        Ok(Box::new(output))
    }

    /// The same for its standard error.
    fn [updraft_wasi_capture_stderr](wasi: &mut WasiCtxBuilder, limit: usize) -> Box<CapturedOutput> {
        let output = CapturedOutput::new(limit);
        wasi.stderr(output.clone());
        Ok(Box::new(output))
    }

    /// Gives all that has been written so far.
    fn [updraft_output_contents](output: &CapturedOutput, out: Out<'_, Bytes>) {
        out.set(Bytes::copied(&output.contents())?)
    }

    /// Gives these to the store's guests, in place of what they had. `wasi` stays the caller's.
    fn [updraft_store_set_wasi](store: &Store, wasi: &WasiCtxBuilder) {
        *store.0.context()?.data_mut() = wasi.build();
        Ok(())
    }
}
