//! Implements the world in `../wit`.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use example::indexer::library::{self, Document};
use exports::example::indexer::search::{Guest, GuestIndex, Hit, QueryError};

wit_bindgen::generate!({ path: "../wit" });

struct Indexer;
export!(Indexer);

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

impl Guest for Indexer {
    type Index = Index;

    fn commonest(text: String, most: u8) -> Vec<(String, u32)> {
        let mut counts = BTreeMap::new();
        words(&text).for_each(|word| *counts.entry(word).or_insert(0) += 1);
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|&(_, count)| Reverse(count));
        counts.truncate(most.into());
        counts
    }
}

#[derive(Default)]
struct Index(RefCell<BTreeMap<String, Vec<Hit>>>);

impl GuestIndex for Index {
    fn new() -> Self {
        Self::default()
    }

    fn add(&self, text: &Document) {
        let (title, mut index) = (text.title(), self.0.borrow_mut());
        for (content, line) in std::iter::from_fn(|| text.next_line()).zip(1..) {
            for word in words(&content) {
                index.entry(word).or_default().push(Hit { title: title.clone(), line });
            }
        }
        library::log(&format!("{} words after {title}", index.len()));
    }

    fn find(&self, word: String) -> Result<Vec<Hit>, QueryError> {
        let word = words(&word).next().ok_or(QueryError::Empty)?;
        self.0.borrow().get(&word).cloned().ok_or(QueryError::UnknownWord(word))
    }
}
