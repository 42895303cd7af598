//! A list whose entries keep their numbers, and whose vacant places are used again.

use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

/// Most stores have one thing of each kind, or none.
pub struct List<T> {
    entries: SmallVec<[Option<T>; 1]>,
    vacant: Vec<u32>,
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self { entries: SmallVec::new(), vacant: Vec::new() }
    }
}

impl<T> List<T> {
    /// The place that [`Self::add`] will give.
    #[inline]
    pub fn next_place(&self) -> u32 {
        self.vacant.last().copied().unwrap_or_else(|| self.end())
    }

    #[inline]
    pub fn add(&mut self, item: T) -> u32 {
        let place = self.next_place();
        match self.vacant.pop() {
            Some(_) => self.entries[place as usize] = Some(item),
            None => self.entries.push(Some(item)),
        }
        place
    }

    pub fn remove(&mut self, place: u32) -> T {
        self.vacant.push(place);
        self.entries[place as usize].take().expect(VACANT)
    }

    pub fn remove_where(&mut self, is_unused: impl Fn(u32) -> bool) -> Vec<T> {
        let places: Vec<_> =
            self.iter().map(|(place, _)| place).filter(|&p| is_unused(p)).collect();
        places.into_iter().map(|place| self.remove(place)).collect()
    }

    pub fn count(&self) -> usize {
        self.entries.len() - self.vacant.len()
    }

    /// Every place is below this.
    #[inline]
    pub fn end(&self) -> u32 {
        u32::try_from(self.entries.len()).expect("a store holds fewer than 2^32 things of a kind")
    }

    pub fn get_mut(&mut self, place: u32) -> Option<&mut T> {
        self.entries[place as usize].as_mut()
    }

    /// Two entries, unless they are the same one.
    pub fn two(&mut self, places: [u32; 2]) -> Option<[&mut T; 2]> {
        let entries = self.entries.get_disjoint_mut(places.map(|place| place as usize)).ok()?;
        Some(entries.map(|entry| entry.as_mut().expect(VACANT)))
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        (0..).zip(&self.entries).filter_map(|(place, entry)| Some((place, entry.as_ref()?)))
    }

    pub fn drain(&mut self) -> impl Iterator<Item = T> {
        self.vacant.clear();
        self.entries.drain(..).flatten()
    }
}

const VACANT: &str = "the store has freed what the handle stood for";

impl<T> Index<u32> for List<T> {
    type Output = T;

    #[inline]
    fn index(&self, place: u32) -> &T {
        self.entries[place as usize].as_ref().expect(VACANT)
    }
}

impl<T> IndexMut<u32> for List<T> {
    #[inline]
    fn index_mut(&mut self, place: u32) -> &mut T {
        self.get_mut(place).expect(VACANT)
    }
}
