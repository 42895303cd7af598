//! Making an instance, in the order that the specification gives.
//!
//! A failure to allocate leaves the store as it was. After that the instance stays in the store
//! even if it traps, because its functions may already be in an imported table.

use std::mem::offset_of;
use std::rc::Rc;
use std::sync::Arc;

use super::interrupt::Pace;
use super::pool::Start;
use super::{
    CompiledModule, Counts, Failure, Instance, Item, LinearMemory, Store, StoredMemory, Table,
};
use crate::vm::{Context, ElementItems, Entity, SegmentMode, TypeId, Word};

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
        store.check_counts(module)?;
        let (uncounted, start) = (store.budget.own(), module.start_of_memory());
        store.budget.count_instance()?;
        let mut instance = Instance::new(module, store.items.instances.next_place());
        // SAFETY: the caller vouches for the imports.
        unsafe { store.link_imports(&mut instance, imports) }
            .and_then(|()| store.allocate_definitions(&mut instance, start))
            .inspect_err(|_| {
                store.remove_definitions(&instance);
                store.budget.roll_back(uncounted);
            })?;

        let instance = Rc::new(instance);
        store.items.instances.add(instance.clone());
        store.code.insert(&instance);
        store.fill_context(this, &instance);

        if let Start::Again(Some(_)) = start {
            instance.applied_data.set(module.data().len() as u32);
        }
        // SAFETY: the instance is the store's, and its module is valid.
        unsafe { store.initialize(&instance) }.inspect_err(|end| store.consume_interrupt(end))?;
        Ok(instance)
    }

    fn check_counts(&mut self, module: &CompiledModule) -> Result<(), Failure> {
        let (items, declared) = (&self.items, &module.declarations);
        let memories = declared.memories.len() - declared.imported_memories as usize;
        let tables = declared.tables.len() - declared.imported_tables as usize;
        Ok(self.budget.check_counts(Counts {
            instances: items.instances.count() + 1,
            memories: items.memories.count() + memories,
            tables: items.tables.count() + tables,
        })?)
    }

    unsafe fn initialize(&mut self, instance: &Rc<Instance>) -> Result<(), Failure> {
        // SAFETY: the caller's promise.
        unsafe {
            self.initialize_globals(instance)?;
            self.initialize_tables(instance)?;
            self.initialize_memories(instance)
        }
    }

    unsafe fn link_imports(&self, instance: &mut Instance, items: &[Item]) -> Result<(), Failure> {
        let module = &*instance.module;
        let layout = &module.info.layout;
        for (import, &item) in module.declarations.imports.iter().zip(items) {
            match (import.entity, item) {
                // SAFETY: the function is of this store, and the layout has a word for its address.
                (Entity::Function(index), Item::Function(function)) => unsafe {
                    self.expose(function)?;
                    *instance.slot(layout.imported_function(index)) = function;
                },
                (Entity::Global(index), Item::Global(global)) => {
                    // SAFETY: the layout has a word for an imported global's address.
                    unsafe { *instance.slot(layout.global(index)) = self.items.global(global).1 };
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

    /// Adds the module's own memories, tables and tags to the store.
    fn allocate_definitions(
        &mut self,
        instance: &mut Instance,
        mut start: Start<'_>,
    ) -> Result<(), Failure> {
        let module = &instance.module;
        let (info, declarations) = (&module.info, &module.declarations);
        let (engine, budget, items) = (&*self.engine, &mut self.budget, &mut self.items);
        for index in declarations.imported_memories..info.memories.len() as u32 {
            if index > 0 && matches!(start, Start::Again(_)) {
                start = Start::Again(None);
            }
            let memory = LinearMemory::new(module.memory_type(index), start, engine, budget)?;
            instance.memories.push(items.memories.add(StoredMemory::private(memory)));
        }
        for index in declarations.imported_tables..info.tables.len() as u32 {
            let table = Table::new(module.table_type(index), &engine.pool, budget)?;
            instance.tables.push(items.tables.add(table));
        }
        for index in declarations.imported_tags..info.tags.len() as u32 {
            instance.tags.push(items.tags.add(module.tag_type(index)));
        }
        Ok(())
    }

    /// Undoes an [`Self::allocate_definitions`] that failed.
    fn remove_definitions(&mut self, instance: &Instance) {
        let declarations = &instance.module.declarations;
        for &memory in instance.memories.iter().skip(declarations.imported_memories as usize) {
            self.items.memories.remove(memory);
        }
        for &table in instance.tables.iter().skip(declarations.imported_tables as usize) {
            self.items.tables.remove(table);
        }
    }

    /// `this` is the pointer that `self` was borrowed from, which outlasts the borrow.
    fn fill_context(&mut self, this: *mut Self, instance: &Rc<Instance>) {
        let head = Context {
            stack_limit: Word::default(),
            store: Word(this.cast()),
            stubs: self.engine.stubs.guest,
            transfer: Word(self.transfer()),
            instance: Word(Rc::as_ptr(instance).cast_mut().cast()),
        };
        let (context, layout) = (&instance.context, &instance.module.info.layout);
        // SAFETY: the context has room for its head, an extent for each memory and table, a word
        // for each tag and an id for each type.
        unsafe {
            instance.context().write(head);
            let type_ids = instance.module.type_ids();
            instance.slot::<TypeId>(layout.type_id(0)).copy_from(type_ids.as_ptr(), type_ids.len());
            self.interrupt.attach(context.mirror(offset_of!(Context, stack_limit) as u32));
            for (index, &memory) in (0..).zip(&instance.memories) {
                self.items.memory(memory).attach(context.mirror(layout.memory(index)));
            }
            for (index, &table) in (0..).zip(&instance.tables) {
                self.items.table_mut(table).attach(context.mirror(layout.table(index)));
            }
            for (index, &tag) in (0..).zip(&instance.tags) {
                *instance.slot(layout.tag(index)) = tag as usize;
            }
        }
    }

    unsafe fn initialize_globals(&mut self, instance: &Instance) -> Result<(), Failure> {
        let declarations = &instance.module.declarations;
        let defined = (declarations.imported_globals..).zip(&declarations.global_initializers);
        for (index, &initializer) in defined {
            let kind = instance.module.info.globals[index as usize].kind;
            // SAFETY: the initializer gives a value of the global's type.
            unsafe { self.evaluate(instance, initializer)?.write(kind, instance.global(index)) };
        }
        Ok(())
    }

    unsafe fn initialize_tables(&mut self, instance: &Rc<Instance>) -> Result<(), Failure> {
        let module = &instance.module;
        let defined = &instance.tables[module.declarations.imported_tables as usize..];
        for (&table, &initializer) in defined.iter().zip(&module.declarations.table_initializers) {
            // SAFETY: the initializer gives a value of the elements' type.
            unsafe {
                let value = self.evaluate(instance, initializer)?.low;
                self.items.table_mut(table).fill_new(value, Pace::guest(&self.interrupt))?;
            }
        }
        // All of them first: a function that is in a table when a later segment traps can still
        // run, and read any segment.
        for (index, segment) in module.elements().iter().enumerate() {
            if let ElementItems::Expressions(expressions) = &segment.items {
                for &expression in expressions {
                    // SAFETY: the expression is the module's.
                    let value = unsafe { self.evaluate(instance, expression) }?.low;
                    instance.element_values.borrow_mut()[index].push(value);
                }
            }
        }
        for (index, segment) in (0..).zip(module.elements()) {
            if let SegmentMode::Active { target, offset } = segment.mode {
                // SAFETY: the offset is the module's, and the segment's type matches the table's.
                unsafe {
                    let offset = self.evaluate(instance, offset)?.low;
                    let table = self.items.table_mut(instance.tables[target as usize]);
                    table.init_lazily(offset, (instance, index), Pace::guest(&self.interrupt))?;
                }
            }
            if !matches!(segment.mode, SegmentMode::Passive) {
                instance.drop_elements(index);
            }
        }
        Ok(())
    }

    unsafe fn initialize_memories(&mut self, instance: &Instance) -> Result<(), Failure> {
        let applied = instance.applied_data.get();
        for (index, segment) in (applied..).zip(&instance.module.data()[applied as usize..]) {
            if let SegmentMode::Active { target, offset } = segment.mode {
                let data = instance.data(index);
                // SAFETY: the offset is the module's, and the range is within the memory.
                unsafe {
                    let offset = self.evaluate(instance, offset)?.low;
                    let to = instance.bytes(target, offset, data.len() as u64)?;
                    Pace::guest(&self.interrupt).copy(to, data.as_ptr(), data.len())?;
                }
                instance.applied_data.set(index + 1);
            }
        }
        Ok(())
    }
}
