//! Shortens the way to a label that is being bound, where every branch is four bytes.

use super::labels::{Labels, Reach};
use crate::compiler::{CodeBuffer, Destination, Label};

const BRANCH_BYTES: usize = 4;

#[derive(Clone, Copy)]
struct Emitted {
    at: usize,
    to: Destination,
}

/// The latest jump, and the latest branch on a `T`, since a label was bound.
pub struct LatestJumps<T> {
    jump: Option<Emitted>,
    branch: Option<(T, Emitted)>,
}

impl<T> Default for LatestJumps<T> {
    fn default() -> Self {
        Self { jump: None, branch: None }
    }
}

impl<T> LatestJumps<T> {
    #[inline(always)]
    pub fn note_jump(&mut self, code: &CodeBuffer<'_>, to: Destination) {
        self.jump = Some(Emitted { at: code.offset(), to });
    }

    #[inline(always)]
    pub fn note_branch(&mut self, code: &CodeBuffer<'_>, test: T, to: Destination) {
        self.branch = Some((test, Emitted { at: code.offset(), to }));
    }

    /// Takes back a jump that comes just before `label` and goes there. Takes back a branch over such a
    /// jump too, and then returns its test, on whose opposite to branch, and where to.
    #[inline(always)]
    pub fn shorten<R: Reach>(
        &mut self,
        label: Label,
        code: &mut CodeBuffer<'_>,
        labels: &mut Labels<R>,
    ) -> Option<(T, Destination)> {
        let jump = self.jump.take().filter(|jump| jump.at + BRANCH_BYTES == code.offset())?;
        let mut take_back = |emitted: Emitted| {
            labels.forget_last_reference();
            code.rewind(emitted.at);
        };
        if jump.to.label == label {
            take_back(jump);
            return None;
        }
        let is_over = |(_, branch): &(T, Emitted)| {
            (branch.at + BRANCH_BYTES, branch.to.label) == (jump.at, label)
        };
        let (test, branch) = self.branch.take().filter(is_over)?;
        take_back(jump);
        take_back(branch);
        Some((test, jump.to))
    }
}
