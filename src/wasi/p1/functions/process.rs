//! What a guest knows of its process: arguments, environment, clocks, randomness and signals.

use rustix::time::{clock_getres, clock_gettime};

use crate::Error;
use crate::wasi::failure::{Errno, Failure, I32Exit, Outcome, fail};
use crate::wasi::p1::abi;
use crate::wasi::p1::call::Call;
use crate::wasi::p1::memory::GuestMemory;
use crate::wasi::p1::pieces::PIECE_BYTES;

/// A shell reports the end of a process by a signal as this plus the signal's number.
const SIGNALLED_EXIT_CODE: i32 = 128;

impl Call<'_> {
    pub fn args_get(&mut self, pointers: u32, buffer: u32) -> Outcome {
        write_strings(&mut self.memory, &self.ctx.args, pointers, buffer)
    }

    pub fn args_sizes_get(&mut self, count_out: u32, size_out: u32) -> Outcome {
        self.memory.write_size(count_out, self.ctx.args.len())?;
        self.memory.write_size(size_out, total_size(&self.ctx.args))
    }

    pub fn environ_get(&mut self, pointers: u32, buffer: u32) -> Outcome {
        write_strings(&mut self.memory, &self.ctx.environment, pointers, buffer)
    }

    pub fn environ_sizes_get(&mut self, count_out: u32, size_out: u32) -> Outcome {
        self.memory.write_size(count_out, self.ctx.environment.len())?;
        self.memory.write_size(size_out, total_size(&self.ctx.environment))
    }

    pub fn clock_res_get(&mut self, id: u32, out: u32) -> Outcome {
        self.memory.write(out, &abi::nanoseconds(clock_getres(abi::clock(id)?)).to_le_bytes())
    }

    pub fn clock_time_get(&mut self, id: u32, _precision: u64, out: u32) -> Outcome {
        self.memory.write(out, &abi::nanoseconds(clock_gettime(abi::clock(id)?)).to_le_bytes())
    }

    pub fn random_get(&mut self, buffer: u32, length: u32) -> Outcome {
        let buffer = self.memory.buffer(buffer, length)?;
        self.pay_for(length.into())?;
        for done in (0..buffer.bytes()).step_by(PIECE_BYTES) {
            self.waiter.check()?;
            let piece = buffer.part(done, PIECE_BYTES);
            self.memory.scatter(&piece, |slices| {
                slices.iter_mut().try_for_each(|slice| self.ctx.random.fill(slice))?;
                Ok(piece.bytes())
            })?;
        }
        Ok(())
    }

    pub fn sched_yield(&mut self) -> Outcome {
        std::thread::yield_now();
        Ok(())
    }

    /// Takes the action that the specification gives the signal. None is sent to the host.
    pub fn proc_raise(&mut self, signal: u32) -> Outcome {
        match signal {
            // None, `pipe`, `chld`, `cont`, `urg` and `winch` are ignored.
            0 | 13 | 16 | 17 | 22 | 27 => Ok(()),
            // These stop the process, and nothing could continue it.
            18..=21 => fail(Errno::NOTSUP),
            31.. => fail(Errno::INVAL),
            _ => Err(Failure::Stop(Error::new(I32Exit(SIGNALLED_EXIT_CODE + signal as i32)))),
        }
    }
}

fn total_size(strings: &[Vec<u8>]) -> usize {
    strings.iter().map(|string| string.len() + 1).sum()
}

/// Writes `strings` at `buffer`, each with a terminator, and their addresses at `pointers`.
fn write_strings(
    memory: &mut GuestMemory<'_>,
    strings: &[Vec<u8>],
    pointers: u32,
    buffer: u32,
) -> Outcome {
    let (mut addresses, mut text) = (Vec::new(), Vec::new());
    for string in strings {
        let address =
            u32::try_from(u64::from(buffer) + text.len() as u64).or(fail(Errno::FAULT))?;
        addresses.extend(address.to_le_bytes());
        text.extend(string);
        text.push(0);
    }
    memory.write(buffer, &text)?;
    memory.write(pointers, &addresses)
}
