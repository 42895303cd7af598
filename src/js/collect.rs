//! One collection for both languages.
//!
//! Between collections the realm holds every value that WebAssembly's side has, so neither collector
//! frees what the other uses. For a collection, each part of the store's [`Ownership`] becomes a
//! JavaScript object that holds its own values and the parts that it leads to, and each wrapper holds
//! its part. QuickJS's collector then sees all cycles, and the store frees the parts that it has freed.

use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::rc::{Rc, Weak};

use foldhash::HashMap;
use rquickjs::class::{Trace, Tracer};
use rquickjs::{Class, Object, Result, Value, qjs};

use super::quickjs::{self, hidden_class};
use super::realm::{Held, Key, Realm, Slot, trace_cell};
use super::wrapper::Kind;
use crate::{ErrorKind, Ownership, Ref};

/// What a value counts for that WebAssembly's side holds.
pub const HELD_VALUE_BYTES: usize = 128;

/// What an instance or a memory counts for beside its contents: mappings and page tables above all.
pub const ITEM_BYTES: usize = 32 << 10;

/// A collection takes about a millisecond however little there is.
const LEAST_BYTES_BETWEEN: usize = 8 << 20;

struct Part<'js>(Rc<RefCell<Contents<'js>>>);

#[derive(Default)]
struct Contents<'js> {
    parts: Vec<Object<'js>>,
    values: Vec<(Key, Value<'js>)>,
}

hidden_class!(Part);

impl<'js> Trace<'js> for Part<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        trace_cell(&self.0, tracer);
    }
}

impl<'js> Trace<'js> for Contents<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        self.parts.trace(tracer);
        self.values.iter().for_each(|(_, value)| value.trace(tracer));
    }
}

impl<'js> Realm<'js> {
    pub fn owe(&self, bytes: usize) {
        self.pace.debt.set(self.pace.debt.get().saturating_add(bytes));
    }

    /// About how much both languages have. QuickJS's threshold follows the size of its heap.
    fn weight(&self) -> usize {
        // SAFETY: the runtime is alive.
        let script_bytes = unsafe { qjs::JS_GetGCThreshold(quickjs::runtime(&self.ctx)) } as usize;
        script_bytes.saturating_add(self.store().used_bytes()).saturating_add(self.pace.debt.get())
    }

    /// The next collection is due when the weight has doubled, and pays for `work` too.
    pub fn set_pace(&self, work: usize) {
        self.pace.debt.set(0);
        let weight = self.weight();
        self.pace
            .due_at
            .set(weight.saturating_add(weight.saturating_add(work).max(LEAST_BYTES_BETWEEN)));
    }

    /// Call this only where each item that Rust has a handle to has a wrapper in use, or is running.
    pub fn collect_if_due(&self) {
        if self.weight() > self.pace.due_at.get() {
            self.collect();
        }
    }

    /// Runs `make`, and if there was no room for that, once more after a collection.
    pub fn allocate<T>(&self, make: impl Fn() -> Result<crate::Result<T>>) -> Result<T> {
        let lacks_room = |error: &crate::Error| {
            matches!(error.kind(), ErrorKind::Limit(_) | ErrorKind::OutOfMemory { .. })
                && error.backtrace().is_none()
        };
        self.owe(ITEM_BYTES);
        self.collect_if_due();
        let mut made = make()?;
        if made.as_ref().is_err_and(lacks_room) {
            self.collect();
            made = make()?;
        }
        self.notice_growth();
        self.or_raise(made)
    }

    #[cold]
    pub fn collect(&self) {
        self.lasting.abandoned.take();
        self.last_thrown.take();
        let (indices, objects) = self.wrapped_objects();
        let mut work = 0;
        let keep = |ownership: &Ownership<'_>| {
            work = ownership.traced_bytes() + ownership.parts() * HELD_VALUE_BYTES;
            self.parts_in_use(ownership, &indices).unwrap_or_else(|_| {
                // There was no memory for the parts, and nothing has been given to them.
                self.ctx.catch();
                (0..ownership.parts()).collect()
            })
        };
        self.pace.is_collecting.set(true);
        // SAFETY: every handle is in a wrapper or a key, which go with their parts.
        unsafe { self.store().free_unused(objects, keep) };
        self.pace.is_collecting.set(false);
        self.reset_script_threshold();
        self.set_pace(work);
    }

    /// The objects that have wrappers, and the index among those of each id.
    fn wrapped_objects(&self) -> (HashMap<u64, usize>, Vec<Ref>) {
        let held = self.held.borrow();
        let objects = held.by_key.iter().filter_map(|(&key, value)| {
            let Key::Object(id) = key else { return None };
            match self.kind_of(value)? {
                Kind::Object(object) => Some((id, Ref::from(object))),
                Kind::Exception(exception, _) => Some((id, exception.into())),
                _ => None,
            }
        });
        objects.enumerate().map(|(index, (id, object))| ((id, index), object)).unzip()
    }

    fn parts_in_use(
        &self,
        ownership: &Ownership<'_>,
        indices: &HashMap<u64, usize>,
    ) -> Result<Vec<usize>> {
        let new_part = |_| Class::instance(self.ctx.clone(), Part(Rc::default()));
        let mut parts: Vec<_> = (0..ownership.parts()).map(new_part).collect::<Result<_>>()?;
        let slots = self.hand_over(ownership, indices, &parts);
        let survivors: Vec<_> = parts.iter().map(|part| Rc::downgrade(&part.borrow().0)).collect();
        parts.truncate(Ownership::ROOT + 1);
        self.ctx.run_gc();

        let survivors: Vec<_> = survivors.iter().map(Weak::upgrade).collect();
        self.take_back(
            slots,
            survivors.iter().flatten().flat_map(|contents| contents.take().values),
        );
        let mut kept: Vec<_> =
            (0..survivors.len()).filter(|&part| survivors[part].is_some()).collect();
        self.loans.borrow_mut().retain(|&memory, loan| {
            let part = ownership.part_of(memory.into());
            let is_lent = Rc::strong_count(loan) > 1;
            kept.extend(is_lent.then_some(part));
            is_lent || survivors[part].is_some()
        });
        Ok(kept)
    }

    /// Gives each held value to its part. Returns how many slots there are.
    fn hand_over(
        &self,
        ownership: &Ownership<'_>,
        indices: &HashMap<u64, usize>,
        parts: &[Class<'js, Part<'js>>],
    ) -> usize {
        let object = |part: usize| parts[part].clone().into_inner();
        let give =
            |part: usize, key, value| parts[part].borrow().0.borrow_mut().values.push((key, value));
        for (from, to) in ownership.edges() {
            parts[from].borrow().0.borrow_mut().parts.push(object(to));
        }
        let Held { by_key, mut slots, .. } = self.held.take();
        for (key, value) in by_key {
            let part = match key {
                Key::Item(item) => ownership.part_of(item),
                Key::Object(id) => ownership.part_of_object(indices[&id]),
                Key::Buffer(memory) => ownership.part_of(memory.into()),
                Key::Callee(func) | Key::ImportIndex(func) => ownership.part_of(func.into()),
                Key::Slot(_) => unreachable!("slots are not in the map"),
            };
            self.set_part(key, &value, Some(object(part)));
            give(part, key, value);
        }
        for (part, &slot) in ownership
            .host_data()
            .filter_map(|(part, data)| Some((part, data.downcast_ref::<Slot>()?)))
        {
            give(part, Key::Slot(slot), slots[slot.0].take().expect("one reference has each slot"));
        }
        slots.len()
    }

    fn take_back(&self, slots: usize, values: impl Iterator<Item = (Key, Value<'js>)>) {
        let mut held = Held { slots: vec![None; slots], ..Held::default() };
        for (key, value) in values {
            self.set_part(key, &value, None);
            drop(match key {
                Key::Slot(Slot(slot)) => held.slots[slot].replace(value),
                _ => held.by_key.insert(key, value),
            });
        }
        held.slots
            .truncate(held.slots.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        let places = (0..held.slots.len()).rev();
        held.vacant_slots = places.filter(|&slot| held.slots[slot].is_none()).collect();
        self.held.replace(held);
    }

    fn set_part(&self, key: Key, value: &Value<'js>, part: Option<Object<'js>>) {
        if let Key::Item(_) | Key::Object(_) = key {
            self.wrapper_of(value).expect("it stands for the key").borrow().part.replace(part);
        }
    }

    /// As QuickJS does after a collection of its own.
    fn reset_script_threshold(&self) {
        let (runtime, mut usage) = (quickjs::runtime(&self.ctx), MaybeUninit::uninit());
        // SAFETY: the runtime is alive, and fills in the whole record.
        unsafe {
            qjs::JS_ComputeMemoryUsage(runtime, usage.as_mut_ptr());
            qjs::JS_SetGCThreshold(runtime, (usage.assume_init().malloc_size / 2 * 3) as _);
        }
    }
}
