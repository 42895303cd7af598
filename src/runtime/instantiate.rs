//! Making an instance, in the order that the specification gives.
//!
//! A failure to allocate leaves the store as it was. After that the instance stays in the store
//! even if it traps, because its functions may already be in an imported table.

use std::rc::Rc;
use std::sync::Arc;

use super::store::push;
use super::{CompiledModule, Failure, Instance, Item, Limit, LinearMemory, Store, Table, Trap};
use crate::vm::{Context, ElementItems, Entity, SegmentMode};

impl Store {
    /// Does all of instantiation but running the start function.
    ///
    /// # Safety
    /// `this` must point at a store that never moves, with no reference to it. The module must be
    /// of its engine, and `imports` must be items of it that match the module's imports.
    pub unsafe fn instantiate(
        this: *mut Self,
        module: &Arc<CompiledModule>,
        imports: &[Item],
    ) -> Result<Rc<Instance>, Failure> {
        // SAFETY: the caller lends the store.
        let store = unsafe { &mut *this };
        if store.instances.len() >= store.budget.limits.instances {
            return Err(Limit::Instances.into());
        }
        let mut instance = Instance::new(module, store.instances.len() as u32);
        // SAFETY: the caller vouches for the imports.
        unsafe { store.link_imports(&mut instance, imports) }?;
        store.allocate_definitions(&mut instance)?;

        let instance = Rc::new(instance);
        store.instances.push(instance.clone());
        store.code.insert(module);
        store.fill_context(this, &instance);

        store.initialize_globals(&instance)?;
        store.initialize_tables(&instance)?;
        store.initialize_memories(&instance)?;
        Ok(instance)
    }

    unsafe fn link_imports(&self, instance: &mut Instance, items: &[Item]) -> Result<(), Failure> {
        let module = instance.module.clone();
        let layout = &module.info.layout;
        for (import, &item) in module.declarations.imports.iter().zip(items) {
            match (import.entity, item) {
                // SAFETY: the function is of this store, and the layout has a word for its address.
                (Entity::Function(index), Item::Function(function)) => unsafe {
                    self.expose(function.as_ref())?;
                    *instance.slot(layout.imported_function(index)) = function;
                },
                (Entity::Global(index), Item::Global(global)) => {
                    // SAFETY: the layout has a word for an imported global's address.
                    unsafe { *instance.slot(layout.global(index)) = self.global(global).1 };
                    instance.imported_globals.push(global);
                }
                (Entity::Table(_), Item::Table(table)) => instance.tables.push(table),
                (Entity::Memory(_), Item::Memory(memory)) => instance.memories.push(memory),
                (Entity::Tag(_), Item::Tag(tag)) => instance.tags.push(tag),
                _ => unreachable!("the imports were matched"),
            }
        }
        Ok(())
    }

    /// Adds the module's own memories, tables and tags to the store: all of them, or none.
    fn allocate_definitions(&mut self, instance: &mut Instance) -> Result<(), Failure> {
        let module = &instance.module;
        let (info, declarations) = (&module.info, &module.declarations);
        let mut budget = self.budget;
        let memories = (declarations.imported_memories..info.memories.len() as u32)
            .map(|i| LinearMemory::new(module.memory_type(i), &self.engine.settings, &mut budget))
            .collect::<Result<Vec<_>, _>>()?;
        let tables = (declarations.imported_tables..info.tables.len() as u32)
            .map(|i| Table::new(module.table_type(i), &mut budget))
            .collect::<Result<Vec<_>, _>>()?;
        let tags = (declarations.imported_tags..info.tags.len() as u32).map(|i| module.tag_type(i));

        self.budget = budget;
        instance.memories.extend(memories.into_iter().map(|m| push(&mut self.memories, m.into())));
        instance.tables.extend(tables.into_iter().map(|table| push(&mut self.tables, table)));
        instance.tags.extend(tags.map(|tag| push(&mut self.tags, tag)));
        Ok(())
    }

    /// `this` is the pointer that `self` was borrowed from, which outlasts the borrow.
    fn fill_context(&mut self, this: *mut Self, instance: &Rc<Instance>) {
        let head = Context {
            stack_limit: 0.into(),
            store: this.cast(),
            stubs: self.engine.stubs.guest,
            transfer: self.transfer(),
            instance: Rc::as_ptr(instance).cast_mut().cast(),
        };
        // SAFETY: the context has room for its head and for a word for each tag. The store keeps
        // the instance until it is dropped, and detaches it before that.
        unsafe {
            instance.context().write(head);
            self.interrupt.attach(&(*instance.context()).stack_limit);
            for (index, &memory) in (0..).zip(&instance.memories) {
                self.memories[memory as usize].attach(self.id, instance.memory_extent(index));
            }
            for (index, &table) in (0..).zip(&instance.tables) {
                self.tables[table as usize].attach(instance.table_extent(index));
            }
            for (index, &tag) in (0..).zip(&instance.tags) {
                *instance.slot(instance.module.info.layout.tag(index)) = tag as usize;
            }
        }
    }

    fn initialize_globals(&mut self, instance: &Instance) -> Result<(), Failure> {
        let declarations = &instance.module.declarations;
        let defined = (declarations.imported_globals..).zip(&declarations.global_initializers);
        for (index, &initializer) in defined {
            let value = self.evaluate(instance, initializer)?;
            let kind = instance.module.info.globals[index as usize].kind;
            // SAFETY: a global's slot has room for its kind.
            unsafe { value.write(kind, instance.global(index)) };
        }
        Ok(())
    }

    fn initialize_tables(&mut self, instance: &Rc<Instance>) -> Result<(), Failure> {
        let module = &instance.module;
        let defined = &instance.tables[module.declarations.imported_tables as usize..];
        for (&table, &initializer) in defined.iter().zip(&module.declarations.table_initializers) {
            let value = self.evaluate(instance, initializer)?.low;
            self.tables[table as usize].fill_new(value);
        }
        // All of them first: a function that is in a table when a later segment traps can still
        // run, and read any segment.
        for (index, segment) in module.elements().iter().enumerate() {
            if let ElementItems::Expressions(expressions) = &segment.items {
                for &expression in expressions {
                    let value = self.evaluate(instance, expression)?.low;
                    instance.element_values.borrow_mut()[index].push(value);
                }
            }
        }
        for (index, segment) in (0..).zip(module.elements()) {
            if let SegmentMode::Active { target, offset } = segment.mode {
                let offset = self.evaluate(instance, offset)?.low;
                let table = &mut self.tables[instance.tables[target as usize] as usize];
                match &segment.items {
                    ElementItems::Functions(_) => table.init_lazily(offset, instance, index)?,
                    ElementItems::Expressions(all) => {
                        table.init(offset, instance, index, 0, all.len() as u64)?;
                    }
                }
            }
            if !matches!(segment.mode, SegmentMode::Passive) {
                instance.drop_elements(index);
            }
        }
        Ok(())
    }

    fn initialize_memories(&mut self, instance: &Instance) -> Result<(), Failure> {
        for (index, segment) in (0..).zip(instance.module.data()) {
            if let SegmentMode::Active { target, offset } = segment.mode {
                let offset = self.evaluate(instance, offset)?.low;
                instance.write_memory(target, offset, instance.data(index))?;
                instance.drop_data(index);
            }
        }
        Ok(())
    }
}

impl Instance {
    /// Copies part of a data segment into a memory.
    pub(super) fn write_memory(&self, memory: u32, start: u64, data: &[u8]) -> Result<(), Trap> {
        let place = self.memory_extent(memory).bytes(start, data.len() as u64);
        let place = place.ok_or(Trap::MemoryOutOfBounds)?;
        // SAFETY: the range is within the memory, and a module's bytes are not.
        unsafe { place.copy_from_nonoverlapping(data.as_ptr(), data.len()) };
        Ok(())
    }
}
