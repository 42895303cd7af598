//! Output that the host keeps in memory.

use std::io::IoSlice;
use std::sync::{Arc, Mutex};

use super::failure::{Errno, Outcome, fail};
use super::lock;

/// A buffer that collects what a guest writes to a standard stream. Clones share the buffer.
#[derive(Clone, Debug)]
pub struct CapturedOutput {
    bytes: Arc<Mutex<Vec<u8>>>,
    limit: usize,
}

impl CapturedOutput {
    /// Makes a buffer that takes up to `limit` bytes. Past that, the guest sees a full disk.
    pub fn new(limit: usize) -> Self {
        Self { bytes: Arc::default(), limit }
    }

    /// A copy of all that was written so far.
    pub fn contents(&self) -> Vec<u8> {
        lock(&self.bytes).clone()
    }

    pub(super) fn write(&self, buffers: &[IoSlice<'_>]) -> Outcome<usize> {
        let mut bytes = lock(&self.bytes);
        let before = bytes.len();
        if before == self.limit && !buffers.is_empty() {
            return fail(Errno::NOSPC);
        }
        for buffer in buffers {
            let room = self.limit - bytes.len();
            bytes.extend_from_slice(&buffer[..buffer.len().min(room)]);
        }
        Ok(bytes.len() - before)
    }
}
