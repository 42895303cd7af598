//! The references that the host holds.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashSet;

use crate::runtime::StoreId;

/// A reference other than null, which keeps its object alive and follows it when it moves.
#[derive(Clone, Debug)]
pub struct Root(Arc<Cell>);

#[derive(Debug)]
struct Cell {
    owner: StoreId,
    /// Only whoever has the store reads or writes it.
    bits: AtomicU64,
}

/// A heap's roots. One that the host has dropped is noticed by its count, so dropping a handle needs
/// neither the store nor a lock.
pub struct RootSet {
    id: StoreId,
    cells: Vec<Arc<Cell>>,
}

impl RootSet {
    pub fn new(id: StoreId) -> Self {
        Self { id, cells: Vec::new() }
    }

    pub fn add(&mut self, bits: u64) -> Root {
        if self.cells.len() == self.cells.capacity() {
            self.forget_dropped();
            // Leaving as much room as is in use keeps the sweeps linear in all.
            self.cells.reserve(self.cells.len());
        }
        let cell = Arc::new(Cell { owner: self.id, bits: bits.into() });
        self.cells.push(cell.clone());
        Root(cell)
    }

    pub fn bits(&self, root: &Root) -> Option<u64> {
        (root.0.owner == self.id).then(|| root.0.bits.load(Relaxed))
    }

    pub fn visit(&mut self, visit: &mut dyn FnMut(&mut u64)) {
        self.forget_dropped();
        for cell in &self.cells {
            let mut bits = cell.bits.load(Relaxed);
            visit(&mut bits);
            cell.bits.store(bits, Relaxed);
        }
    }

    /// The references of all the roots but those in `left_out`.
    pub fn all_but(&mut self, left_out: &[Root]) -> Vec<u64> {
        self.forget_dropped();
        let left_out: HashSet<_> = left_out.iter().map(|root| Arc::as_ptr(&root.0)).collect();
        let cells = self.cells.iter().filter(|cell| !left_out.contains(&Arc::as_ptr(cell)));
        cells.map(|cell| cell.bits.load(Relaxed)).collect()
    }

    fn forget_dropped(&mut self) {
        self.cells.retain(|cell| Arc::strong_count(cell) > 1);
    }
}
