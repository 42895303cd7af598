//! A module's bytes, wherever they are kept.

use std::ops::{Deref, Range};
use std::sync::Arc;

pub struct Binary {
    owner: Arc<dyn AsRef<[u8]> + Send + Sync>,
    range: Range<usize>,
}

impl Binary {
    /// `owner` must give the same bytes every time.
    pub fn shared(owner: Arc<dyn AsRef<[u8]> + Send + Sync>, range: Range<usize>) -> Self {
        Self { owner, range }
    }
}

impl From<Vec<u8>> for Binary {
    fn from(bytes: Vec<u8>) -> Self {
        let whole = 0..bytes.len();
        Self::shared(Arc::new(bytes), whole)
    }
}

impl Deref for Binary {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &(*self.owner).as_ref()[self.range.clone()]
    }
}
