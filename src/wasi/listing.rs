//! A directory's entries by position. They are read as far as the guest has asked, and kept, so
//! a position stays valid while entries are removed.

use cap_std::fs::Dir;
use rustix::fs::DirEntry;

use super::failure::Outcome;
use super::wait::Waiter;

/// The entries read between two checks for an interrupt. Most directories have fewer, and so hold
/// no second descriptor between calls.
const BATCH: usize = 1024;

#[derive(Default)]
pub(super) struct Listing {
    entries: Vec<DirEntry>,
    rest: Rest,
}

#[derive(Default)]
enum Rest {
    #[default]
    All,
    Unread(rustix::fs::Dir),
    None,
}

impl Listing {
    /// How many entries have been read so far.
    pub fn known(&self) -> usize {
        self.entries.len()
    }

    pub fn get(&mut self, dir: &Dir, index: usize, waiter: &Waiter) -> Outcome<Option<&DirEntry>> {
        waiter.check()?;
        while index >= self.entries.len() {
            match &mut self.rest {
                Rest::All => self.rest = Rest::Unread(rustix::fs::Dir::read_from(dir)?),
                Rest::Unread(reader) => {
                    let batch: Result<Vec<_>, _> = reader.take(BATCH).collect();
                    // After an error the reader is silent, as if the directory had ended.
                    let batch = batch.inspect_err(|_| *self = Self::default())?;
                    if batch.len() < BATCH {
                        self.rest = Rest::None;
                    }
                    self.entries.extend(batch);
                    waiter.check()?;
                }
                Rest::None => break,
            }
        }
        Ok(self.entries.get(index))
    }
}
