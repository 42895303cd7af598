//! The builtins for tables and element segments.

use super::Outcome;
use crate::runtime::interrupt::Pace;
use crate::runtime::table::ELEMENT_BYTES;
use crate::runtime::{Instance, Store, Table, Trap};

impl Store {
    /// Takes the fuel for writing elements of a table, unless they are out of bounds.
    fn pay_to_write(
        &mut self,
        place: u32,
        start: u64,
        length: u64,
    ) -> Result<(&mut Table, Pace<'_>), Trap> {
        self.items.table(place).range(start, length)?;
        self.charge_for_bytes(length * ELEMENT_BYTES as u64)?;
        Ok((self.items.table_mut(place), Pace::guest(&self.interrupt)))
    }
}

pub fn get(store: &mut Store, instance: &Instance, index: u64, table: u32) -> Outcome<u64> {
    let table = store.items.table_mut(instance.tables[table as usize]);
    Ok(table.get(index).ok_or(Trap::TableOutOfBounds)?)
}

pub unsafe fn set(
    store: &mut Store,
    instance: &Instance,
    index: u64,
    reference: u64,
    table: u32,
) -> Outcome {
    // SAFETY: the reference has the elements' type.
    Ok(unsafe { store.set_element(instance.tables[table as usize], index, reference) }?)
}

pub unsafe fn grow(
    store: &mut Store,
    instance: &Instance,
    reference: u64,
    delta: u64,
    table: u32,
) -> Outcome<u64> {
    let table = store.items.table_mut(instance.tables[table as usize]);
    // SAFETY: the reference has the elements' type.
    let old_size =
        unsafe { table.grow(delta, reference, &mut store.budget, Pace::guest(&store.interrupt)) };
    // Growth that is refused costs nothing, so this alone is paid for afterwards.
    if old_size.is_ok() {
        store.charge_for_bytes(delta * ELEMENT_BYTES as u64)?;
    }
    store.growth_outcome(old_size)
}

pub unsafe fn fill(
    store: &mut Store,
    instance: &Instance,
    to: u64,
    reference: u64,
    length: u64,
    table: u32,
) -> Outcome {
    let (table, pace) = store.pay_to_write(instance.tables[table as usize], to, length)?;
    // SAFETY: the reference has the elements' type.
    Ok(unsafe { table.fill(to, length, reference, pace) }?)
}

pub unsafe fn copy(
    store: &mut Store,
    instance: &Instance,
    to: u64,
    from: u64,
    length: u64,
    to_table: u32,
    from_table: u32,
) -> Outcome {
    let places = [to_table, from_table].map(|table| instance.tables[table as usize]);
    store.items.table(places[1]).range(from, length)?;
    store.pay_to_write(places[0], to, length)?;
    let pace = Pace::guest(&store.interrupt);
    Ok(match store.items.two_tables(places) {
        // SAFETY: the source's elements match the destination's.
        Some([table, source]) => unsafe { table.copy_from(to, (source, from), length, pace) },
        None => store.items.table_mut(places[0]).copy_within(to, from, length, pace),
    }?)
}

pub unsafe fn init(
    store: &mut Store,
    instance: &Instance,
    to: u64,
    from: u64,
    length: u64,
    table: u32,
    segment: u32,
) -> Outcome {
    let from = instance.element_range(segment, from, length)?;
    let (table, pace) = store.pay_to_write(instance.tables[table as usize], to, length)?;
    // SAFETY: the segment's type matches the table's.
    Ok(unsafe { table.init(to, (instance, segment), from, pace) }?)
}

pub fn drop_segment(_: &mut Store, instance: &Instance, segment: u32) -> Outcome {
    instance.drop_elements(segment);
    Ok(())
}
