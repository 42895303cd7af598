//! A memory's buffer, which is the memory itself.
//!
//! A buffer keeps its memory alive. After a growth it is detached or resized before any script runs.
//! QuickJS has no detach keys, so the methods that would take the bytes away are guarded here.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::rc::Rc;
use std::slice;

use rquickjs::object::Property;
use rquickjs::{IntoJs, Object, Result, Value, qjs};

use super::idl::{Body, Call};
use super::quickjs;
use super::realm::{Key, Loan, Realm};
use crate::{Extern, Memory};

/// QuickJS's longest buffer.
const MOST_BYTES: usize = i32::MAX as usize;

/// What QuickJS calls to resize a buffer, or with a size of zero to give its bytes back.
unsafe extern "C" fn reallocate(
    _: *mut qjs::JSRuntime,
    loan: *mut c_void,
    _: *mut c_void,
    size: qjs::size_t,
) -> *mut c_void {
    // SAFETY: each buffer has one share in its loan, and gives it back once.
    unsafe {
        let (base, length) = (*loan.cast::<Loan>()).bytes.get();
        if size == 0 {
            drop(Rc::from_raw(loan.cast::<Loan>()));
        }
        if size != 0 && size as usize == length { base.cast() } else { ptr::null_mut() }
    }
}

impl<'js> Realm<'js> {
    /// The memory's present buffer, or with `is_resizable` one that is of that kind.
    pub fn buffer(&self, memory: Memory, is_resizable: Option<bool>) -> Result<Value<'js>> {
        if let Some(buffer) = self.held(Key::Buffer(memory)) {
            if is_resizable.is_none_or(|wanted| wanted == self.loan(memory).is_resizable.get()) {
                return Ok(buffer);
            }
            self.detach(memory);
        }
        let (ty, (base, length)) = (memory.ty(self.store()), self.bytes_of(memory));
        if length > MOST_BYTES {
            return Err(
                self.range_error("the memory is larger than QuickJS's longest buffer, of 2 GiB")
            );
        }
        let most_pages = ty.maximum().filter(|_| is_resizable == Some(true)).unwrap_or(0);
        let most = most_pages.min(MOST_BYTES as u64 / ty.page_size()) * ty.page_size();
        let (ctx, loan) = (quickjs::raw(&self.ctx), self.loan(memory));
        loan.bytes.set((base, length));
        loan.is_resizable.set(is_resizable == Some(true));
        memory.watch_growth(self.store());
        // A shared buffer cannot be transferred, and a host's allocator for those would keep its share.
        let share = (!ty.is_shared()).then_some(loan);
        // SAFETY: the bytes stay for as long as the buffer has its memory's wrapper, or its share.
        let buffer = unsafe {
            let give_back = share.as_ref().map(|_| reallocate as _);
            let opaque = share.as_ref().map_or(ptr::null(), Rc::as_ptr).cast_mut().cast();
            let buffer = qjs::JS_NewArrayBuffer(
                ctx,
                base,
                length as _,
                most as _,
                give_back,
                opaque,
                ty.is_shared(),
            );
            let buffer = quickjs::own(&self.ctx, buffer)?;
            std::mem::forget(share);
            Object::from_value(self.hold(Key::Buffer(memory), buffer))?
        };
        buffer.prop(self.secret.clone(), Property::from(self.wrap_item(memory.into())?))?;
        if ty.is_shared() {
            // SAFETY: the value is borrowed for the call.
            unsafe { qjs::JS_PreventExtensions(ctx, buffer.as_raw()) };
        }
        Ok(buffer.into_value())
    }

    /// QuickJS would take a null pointer for a request to allocate.
    fn bytes_of(&self, memory: Memory) -> (*mut u8, usize) {
        let base = NonNull::new(memory.data_ptr(self.store())).unwrap_or(NonNull::dangling());
        (base.as_ptr(), memory.data_size(self.store()))
    }

    fn loan(&self, memory: Memory) -> Rc<Loan> {
        let new = || {
            let bytes = Cell::new(self.bytes_of(memory));
            Rc::new(Loan { bytes, is_resizable: Cell::new(false), _lasting: self.lasting.clone() })
        };
        self.loans.borrow_mut().entry(memory).or_insert_with(new).clone()
    }

    /// A shared buffer stays as it is, since its memory never moves.
    fn detach(&self, memory: Memory) {
        let buffer = self.held.borrow_mut().by_key.remove(&Key::Buffer(memory));
        // SAFETY: the value is borrowed for the call.
        buffer.inspect(|buffer| unsafe {
            qjs::JS_DetachArrayBuffer(quickjs::raw(&self.ctx), buffer.as_raw())
        });
    }

    /// Must be called after a guest has run, before any script does.
    #[inline(always)]
    pub fn notice_growth(&self) {
        while let Some(memory) = self.store().take_grown_memory() {
            self.follow_growth(memory);
        }
    }

    #[cold]
    fn follow_growth(&self, memory: Memory) {
        let (loan, (base, length)) = (self.loan(memory), self.bytes_of(memory));
        let (old_base, old_length) = loan.bytes.replace((base, length));
        memory.watch_growth(self.store());
        let buffer = self.held(Key::Buffer(memory)).filter(|_| loan.is_resizable.get());
        let is_kept = buffer.is_some_and(|buffer| self.resize(memory, &buffer, old_length));
        if !is_kept {
            self.detach(memory);
        }
        // A host has let a script get at an unguarded `transfer`. There is no way to find that buffer.
        let own_shares = 2 + usize::from(is_kept);
        if base != old_base && Rc::strong_count(&loan) > own_shares {
            eprintln!("a memory has moved from under a buffer that was transferred from it");
            std::process::abort();
        }
    }

    /// QuickJS clears what a buffer gains, where the guest may have written by now.
    fn resize(&self, memory: Memory, buffer: &Value<'js>, old_length: usize) -> bool {
        let (base, length) = self.bytes_of(memory);
        if length == old_length {
            return true;
        }
        let is_shared = memory.is_shared(self.store());
        let method = self.known(if is_shared { "grow" } else { "resize" });
        // SAFETY: these are the memory's new bytes, and nothing else uses them before they are back.
        let added =
            || unsafe { slice::from_raw_parts_mut(base.add(old_length), length - old_length) };
        let Ok(saved) = (!is_shared).then(|| quickjs::copy_of(added())).transpose() else {
            return false;
        };
        let outcome =
            length.into_js(&self.ctx).and_then(|length| quickjs::call(&method, buffer, &[length]));
        saved.inspect(|saved| added().copy_from_slice(saved));
        outcome.inspect_err(|_| drop(self.ctx.catch())).is_ok()
    }

    fn memory_of(&self, buffer: &Value<'js>) -> Option<Memory> {
        self.item_of(&quickjs::own_property(buffer, &self.secret)?).and_then(Extern::into_memory)
    }
}

pub fn guard_methods<'js>(realm: &Realm<'js>) -> Result<()> {
    let guards: [(_, _, _, Body<'js>); _] = [
        ("ArrayBuffer.prototype", "transfer", 0, transfer),
        ("ArrayBuffer.prototype", "transferToFixedLength", 0, transfer),
        ("ArrayBuffer.prototype", "transferToImmutable", 0, transfer),
        ("ArrayBuffer.prototype", "resize", 1, resize),
        ("SharedArrayBuffer.prototype", "grow", 1, resize),
    ];
    for (owner, name, length, guard) in guards {
        let owner = quickjs::global(&realm.ctx, owner)?;
        let original: Object<'js> = owner.get(name)?;
        owner.set(name, realm.native(name, length, guard, vec![original.clone().into_value()])?)?;
        realm.make_known(name, original);
    }
    Ok(())
}

fn transfer<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    if call.memory_of(&call.this()).is_some() {
        return Err(call.refuse("the buffer of a WebAssembly.Memory cannot be detached"));
    }
    quickjs::call(&call.captured[0], &call.this(), &call.arguments())
}

/// Resizing a memory's buffer grows the memory.
fn resize<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let buffer = call.this();
    let Some(memory) = call.memory_of(&buffer) else {
        return quickjs::call(&call.captured[0], &buffer, &call.arguments());
    };
    // SAFETY: the value is borrowed for the call.
    let length = quickjs::answer(|to| unsafe {
        qjs::JS_ToIndex(quickjs::raw(&call.ctx), to, call.argument(0).as_raw())
    });
    let (length, ty) = (length.ok_or(rquickjs::Error::Exception)?, memory.ty(call.store()));
    if call.held(Key::Buffer(memory)) != Some(buffer) || !call.loan(memory).is_resizable.get() {
        return Err(call.refuse("the buffer is detached, or has a fixed length"));
    }
    let pages = (length / ty.page_size()).checked_sub(ty.minimum());
    let pages = pages.filter(|_| length % ty.page_size() == 0 && length <= MOST_BYTES as u64);
    let pages =
        pages.ok_or_else(|| call.range_error("a memory can only grow, and by whole pages"))?;
    call.or_raise(memory.grow(call.store(), pages))?;
    call.notice_growth();
    Ok(call.undefined())
}
