//! `wasi:random`. The insecure bytes are as good as the others.

use super::bindings::wasi::random::random::Host as _;
use super::bindings::wasi::random::{insecure, insecure_seed, random};
use super::streams::FILE_PIECE_BYTES;
use crate::wasi::WasiCtx;
use crate::wasi::failure::Failure;
use crate::{Error, Result, Trap};

const MAX_BYTES: u64 = 64 << 20;

impl random::Host for WasiCtx {
    fn get_random_u64(&mut self) -> Result<u64> {
        let mut bytes = [0; 8];
        self.random.fill(&mut bytes).map_err(Failure::into_error)?;
        Ok(u64::from_le_bytes(bytes))
    }

    fn get_random_bytes(&mut self, count: u64) -> Result<Vec<u8>> {
        if count > MAX_BYTES {
            return Err(Error::from(Trap::HostLimit)
                .with_detail(format_args!("more than {MAX_BYTES} random bytes")));
        }
        let mut bytes = vec![0; count as usize];
        for piece in bytes.chunks_mut(FILE_PIECE_BYTES) {
            self.p2
                .events
                .waiter()
                .check()
                .and_then(|()| self.random.fill(piece))
                .map_err(Failure::into_error)?;
        }
        Ok(bytes)
    }
}

impl insecure::Host for WasiCtx {
    fn get_insecure_random_u64(&mut self) -> Result<u64> {
        self.get_random_u64()
    }

    fn get_insecure_random_bytes(&mut self, count: u64) -> Result<Vec<u8>> {
        self.get_random_bytes(count)
    }
}

impl insecure_seed::Host for WasiCtx {
    fn insecure_seed(&mut self) -> Result<(u64, u64)> {
        Ok((self.get_random_u64()?, self.get_random_u64()?))
    }
}
