//! Handles: an instance's table of them, and the rules for passing, lending and dropping one.

use super::error::{mismatch, trap};
use super::state::{CallScope, Loan, State, unique_number};
use super::types::{Origin, ResourceType};
use crate::{Error, Result, Trap};

#[derive(Clone, Copy)]
pub(super) struct Handle {
    pub ty: ResourceType,
    pub rep: u32,
    /// The call that it is borrowed for, unless it owns the resource.
    pub borrowed_for: Option<u32>,
    /// How many calls have it on loan.
    pub loans: u32,
}

/// Index 0 is never a handle, and the index that was freed last is used next.
#[derive(Default)]
pub(super) struct HandleTable {
    entries: Vec<Option<Handle>>,
    free: Vec<u32>,
}

impl HandleTable {
    #[inline]
    fn entry(&mut self, index: u32) -> Option<&mut Option<Handle>> {
        self.entries.get_mut(index.wrapping_sub(1) as usize)
    }
}

fn misuse(detail: impl std::fmt::Display) -> Error {
    trap(Trap::InvalidHandle, detail)
}

fn describe(ty: ResourceType) -> &'static str {
    if matches!(ty.0, Origin::Guest { .. }) {
        "guest-defined resource"
    } else {
        "host-defined resource"
    }
}

impl State {
    #[inline]
    pub fn handle(&mut self, instance: u32, ty: ResourceType, index: u32) -> Result<&mut Handle> {
        match self.instance(instance).handles.entry(index) {
            Some(Some(handle)) => {
                let (expected, found) = (describe(ty), describe(handle.ty));
                (handle.ty == ty).then_some(handle).ok_or_else(|| {
                    misuse(format_args!(
                        "handle index {index} used with the wrong type, expected {expected} but found a different {found}"
                    ))
                })
            }
            _ => Err(misuse(format_args!("unknown handle index {index}"))),
        }
    }

    fn check_room(&self) -> Result<()> {
        if self.handle_count + self.host_handles.len() < self.max_handles.min(u32::MAX as usize) {
            return Ok(());
        }
        Err(trap(Trap::HostLimit, format_args!("more than {} handles", self.max_handles)))
    }

    fn add(&mut self, instance: u32, handle: Handle) -> Result<u32> {
        self.check_room()?;
        self.handle_count += 1;
        let table = &mut self.instance(instance).handles;
        let index = table.free.pop().unwrap_or_else(|| {
            table.entries.push(None);
            table.entries.len() as u32
        });
        *table.entry(index).expect("it was free") = Some(handle);
        Ok(index)
    }

    /// Removes a handle of either kind.
    pub fn remove(&mut self, instance: u32, ty: ResourceType, index: u32) -> Result<Handle> {
        let handle = *self.handle(instance, ty, index)?;
        if handle.loans > 0 {
            return Err(misuse("cannot remove owned resource while borrowed"));
        }
        let table = &mut self.instance(instance).handles;
        *table.entry(index).expect("it was found") = None;
        table.free.push(index);
        self.handle_count -= 1;
        if let Some(call) = handle.borrowed_for.and_then(|call| self.calls.get_mut(call as usize)) {
            call.borrows = call.borrows.saturating_sub(1);
        }
        Ok(handle)
    }

    /// Each of these four takes the type as the instance has it, and a handle or a representation.
    pub fn lower_own(&mut self, instance: u32, ty: ResourceType, rep: u32) -> Result<u32> {
        self.add(instance, Handle { ty, rep, borrowed_for: None, loans: 0 })
    }

    pub fn lift_own(&mut self, instance: u32, ty: ResourceType, index: u32) -> Result<u32> {
        if self.handle(instance, ty, index)?.borrowed_for.is_some() {
            return Err(misuse(format_args!(
                "handle index {index} is borrowed, and cannot be given away"
            )));
        }
        Ok(self.remove(instance, ty, index)?.rep)
    }

    /// The instance that implements the type gets the representation itself.
    pub fn lower_borrow(&mut self, instance: u32, ty: ResourceType, rep: u32) -> Result<u32> {
        if self.guest_resource(ty).is_some_and(|resource| resource.instance == instance) {
            return Ok(rep);
        }
        self.current_call().borrows += 1;
        let borrowed_for = Some(self.calls.len() as u32 - 1);
        self.add(instance, Handle { ty, rep, borrowed_for, loans: 0 })
    }

    #[inline]
    pub fn lift_borrow(&mut self, instance: u32, ty: ResourceType, index: u32) -> Result<u32> {
        let handle = self.handle(instance, ty, index)?;
        let (rep, is_first) = (handle.rep, handle.loans == 0);
        // Calls end in the reverse of their order, so an earlier loan outlasts this one.
        if is_first {
            handle.loans = 1;
            self.current_call().loans.push(Loan::FromGuest { instance, index });
        }
        Ok(rep)
    }

    /// Returns the host's number for a new handle. A borrowed one ends with the current call.
    pub fn give_to_host(&mut self, ty: ResourceType, rep: u32, is_owned: bool) -> Result<u64> {
        self.check_room()?;
        let (number, borrowed_for) =
            (unique_number(), (!is_owned).then(|| self.calls.len() as u32 - 1));
        if !is_owned {
            self.current_call().loans.push(Loan::ToHost(number));
        }
        self.host_handles.insert(number, Handle { ty, rep, borrowed_for, loans: 0 });
        Ok(number)
    }

    pub fn host_handle(&mut self, number: u64) -> Result<&mut Handle> {
        let gone =
            || mismatch("the resource has been dropped or given away, or is of another store");
        self.host_handles.get_mut(&number).ok_or_else(gone)
    }

    pub fn take_from_host(&mut self, number: u64) -> Result<Handle> {
        let handle = *self.host_handle(number)?;
        if handle.loans > 0 {
            return Err(mismatch("the resource is on loan to a call"));
        }
        self.host_handles.remove(&number);
        Ok(handle)
    }

    pub fn borrow_from_host(&mut self, number: u64) -> Result<Handle> {
        self.host_handle(number)?.loans += 1;
        self.current_call().loans.push(Loan::FromHost(number));
        self.host_handle(number).copied()
    }

    fn current_call(&mut self) -> &mut CallScope {
        self.calls.last_mut().expect("only a call's parameters have borrows")
    }

    /// Returns what to give to [`Self::close_call`].
    #[inline]
    pub fn open_call(&mut self) -> usize {
        self.calls.push(CallScope::default());
        self.calls.len() - 1
    }

    /// Ends the loans of a call, and of any within it that failed. Fails if its callee kept a borrow.
    #[inline]
    pub fn close_call(&mut self, depth: usize) -> Result<()> {
        let mut borrows = 0;
        while self.calls.len() > depth {
            let call = self.calls.pop().expect("there is one");
            call.loans.into_iter().for_each(|loan| self.end_loan(loan));
            borrows = call.borrows;
        }
        if borrows == 0 { Ok(()) } else { Err(misuse("a borrowed handle outlives its call")) }
    }

    fn end_loan(&mut self, loan: Loan) {
        let lent = match loan {
            Loan::FromGuest { instance, index } => {
                self.instance(instance).handles.entry(index).and_then(Option::as_mut)
            }
            Loan::FromHost(number) => self.host_handles.get_mut(&number),
            Loan::ToHost(number) => {
                self.host_handles.remove(&number);
                None
            }
        };
        if let Some(handle) = lent {
            handle.loans -= 1;
        }
    }
}
