//! The builtins for tables and element segments.

use super::{Arguments, Outcome};
use crate::runtime::{Instance, Store, Table, Trap};

impl Store {
    pub(super) fn table_of(&mut self, instance: &Instance, table: u64) -> &mut Table {
        &mut self.tables[instance.tables[table as usize] as usize]
    }

    /// Charged after the fact, so that an operator that is out of bounds traps as such.
    fn charge_for_elements(&mut self, count: u64) -> Outcome {
        self.charge_for_bytes(count * size_of::<u64>() as u64)?;
        Ok(0)
    }
}

pub fn get(store: &mut Store, instance: &Instance, [index, table, ..]: Arguments) -> Outcome {
    Ok(store.table_of(instance, table).get(index).ok_or(Trap::TableOutOfBounds)?)
}

pub fn set(
    store: &mut Store,
    instance: &Instance,
    [index, reference, table, ..]: Arguments,
) -> Outcome {
    store.table_of(instance, table).fill(index, 1, reference)?;
    Ok(0)
}

pub fn grow(
    store: &mut Store,
    instance: &Instance,
    [reference, delta, table, ..]: Arguments,
) -> Outcome {
    let table = &mut store.tables[instance.tables[table as usize] as usize];
    let old_size = table.grow(delta, reference, &mut store.budget);
    store.growth_outcome(old_size)
}

pub fn fill(
    store: &mut Store,
    instance: &Instance,
    [destination, reference, length, table, _]: Arguments,
) -> Outcome {
    store.table_of(instance, table).fill(destination, length, reference)?;
    store.charge_for_elements(length)
}

pub fn copy(
    store: &mut Store,
    instance: &Instance,
    [destination, source, length, destination_table, source_table]: Arguments,
) -> Outcome {
    // Two imports can be the same table.
    let places = [destination_table, source_table].map(|t| instance.tables[t as usize] as usize);
    match store.tables.get_disjoint_mut(places) {
        Ok([to, from]) => to.copy_from(destination, from, source, length)?,
        Err(_) => store.tables[places[0]].copy_within(destination, source, length)?,
    }
    store.charge_for_elements(length)
}

pub fn init(
    store: &mut Store,
    instance: &Instance,
    [destination, source, length, table, segment]: Arguments,
) -> Outcome {
    store.table_of(instance, table).init(destination, instance, segment as u32, source, length)?;
    store.charge_for_elements(length)
}

pub fn drop_segment(_: &mut Store, instance: &Instance, [segment, ..]: Arguments) -> Outcome {
    instance.drop_elements(segment as u32);
    Ok(0)
}
