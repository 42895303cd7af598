//! A memory as one store has it. Whatever its type, its bytes are plain ones until it is shared.

use std::cell::Cell;
use std::io;
use std::sync::Arc;

use super::LinearMemory;
use super::pool::Lease;

pub struct StoredMemory {
    memory: Arc<LinearMemory>,
    users: Cell<Users>,
    /// The host wants to hear of its next growth.
    pub is_watched: Cell<bool>,
    /// The pages that a slice may still point at, if the memory has had to leave them.
    left_behind: Cell<Option<Lease>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Users {
    Store,
    /// The host may also hold a slice that it got with a shared borrow of the store.
    StoreAndSlice,
    /// Other threads can reach it, or once could.
    Any,
}

impl std::ops::Deref for StoredMemory {
    type Target = LinearMemory;

    #[inline]
    fn deref(&self) -> &LinearMemory {
        &self.memory
    }
}

impl StoredMemory {
    pub(super) fn private(memory: LinearMemory) -> Self {
        Self::new(memory.into(), Users::Store)
    }

    pub(super) fn shared(memory: Arc<LinearMemory>) -> Self {
        Self::new(memory, Users::Any)
    }

    fn new(memory: Arc<LinearMemory>, users: Users) -> Self {
        Self { memory, users: users.into(), is_watched: false.into(), left_behind: None.into() }
    }

    /// The bytes, unless another thread may be using them.
    #[inline]
    pub fn private_bytes(&self) -> Option<*mut [u8]> {
        (self.users.get() != Users::Any).then(|| self.memory.bytes())
    }

    /// The same, for as long as the store is borrowed.
    #[inline]
    pub fn lend(&self) -> Option<&[u8]> {
        let bytes = self.private_bytes()?;
        self.users.set(Users::StoreAndSlice);
        // SAFETY: changing or moving them takes the whole store, and `share` leaves them alone.
        Some(unsafe { &*bytes })
    }

    /// Gives a memory of a shared type another owner. A slice that was lent must not change under
    /// its holder, so the memory then first moves on to a copy of its pages.
    pub fn share(&self) -> io::Result<Arc<LinearMemory>> {
        assert!(self.memory.is_shared());
        if self.users.get() == Users::StoreAndSlice {
            // SAFETY: no other thread has the memory yet, and the store keeps the old pages.
            self.left_behind.set(Some(unsafe { self.memory.move_to_copy() }?));
        }
        self.users.set(Users::Any);
        Ok(self.memory.clone())
    }
}
