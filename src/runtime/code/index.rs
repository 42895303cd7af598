//! From an offset in a module's code to its function, handler and stack map.
//!
//! All of a module's functions share three arrays, so that compiling one allocates nothing.

use crate::vm::{CallSite, FrameMetadata, NONE, StackMapNode};

/// Offsets are from the start of the module's code, and both lists ascend by them.
#[derive(Debug, Default)]
pub struct CodeIndex {
    functions: Vec<PlacedFunction>,
    frames: FrameMetadata,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlacedFunction {
    pub start: u32,
    pub function: u32,
}

impl CodeIndex {
    #[cfg(feature = "serialize")]
    pub fn new(functions: Vec<PlacedFunction>, frames: FrameMetadata) -> Self {
        Self { functions, frames }
    }

    #[cfg(feature = "serialize")]
    pub fn frames(&self) -> &FrameMetadata {
        &self.frames
    }

    /// Adds a function that lies after all the others.
    #[inline]
    pub fn push(&mut self, placed: PlacedFunction, frames: &FrameMetadata) {
        self.functions.push(placed);
        if !frames.call_sites.is_empty() {
            self.append_frames(frames, placed.start);
        }
    }

    /// Adds the functions of another index, whose offsets are from `origin`. Unless they lie after all
    /// of these, call [`sort`](Self::sort) afterwards.
    pub fn append(&mut self, other: Self, origin: u32) {
        if self.functions.is_empty() && origin == 0 {
            *self = other;
        } else {
            let moved =
                |placed: PlacedFunction| PlacedFunction { start: origin + placed.start, ..placed };
            self.functions.extend(other.functions.into_iter().map(moved));
            self.append_frames(&other.frames, origin);
        }
    }

    /// A stable sort finds the ascending runs and only merges them.
    pub fn sort(&mut self) {
        self.functions.sort_by_key(|placed| placed.start);
        self.frames.call_sites.sort_by_key(|site| site.return_offset);
    }

    fn append_frames(&mut self, frames: &FrameMetadata, code_offset: u32) {
        let shift = |value: u32, by: u32| if value == NONE { NONE } else { value + by };
        let first_node = self.frames.stack_map_nodes.len() as u32;
        self.frames.call_sites.extend(frames.call_sites.iter().map(|site| CallSite {
            return_offset: site.return_offset + code_offset,
            handler_offset: shift(site.handler_offset, code_offset),
            stack_map: shift(site.stack_map, first_node),
        }));
        let shifted =
            |node: &StackMapNode| StackMapNode { next: shift(node.next, first_node), ..*node };
        self.frames.stack_map_nodes.extend(frames.stack_map_nodes.iter().map(shifted));
    }

    pub fn functions(&self) -> &[PlacedFunction] {
        &self.functions
    }

    pub fn function_at(&self, offset: u32) -> Option<PlacedFunction> {
        let after = self.functions.partition_point(|placed| placed.start <= offset);
        Some(self.functions[after.checked_sub(1)?])
    }

    /// Where to resume when the call that returns to `return_offset` throws.
    pub fn handler(&self, return_offset: u32) -> Option<u32> {
        Some(self.call_site(return_offset)?.handler_offset).filter(|&offset| offset != NONE)
    }

    /// The frame offsets of the references that are live across that call.
    pub fn roots(&self, return_offset: u32) -> impl Iterator<Item = i32> {
        let node = |index: u32| self.frames.stack_map_nodes.get(index as usize);
        let first = self.call_site(return_offset).and_then(|site| node(site.stack_map));
        std::iter::successors(first, move |last| node(last.next)).map(|node| node.frame_offset)
    }

    fn call_site(&self, return_offset: u32) -> Option<&CallSite> {
        let sites = &self.frames.call_sites;
        sites.get(sites.binary_search_by_key(&return_offset, |site| site.return_offset).ok()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A function with one call, which has a handler and two references live across it.
    fn push(index: &mut CodeIndex, function: u32, start: u32) {
        let slot = -16 * function as i32;
        let frames = FrameMetadata {
            call_sites: vec![CallSite { return_offset: 8, handler_offset: 12, stack_map: 1 }],
            stack_map_nodes: vec![
                StackMapNode { frame_offset: slot, next: NONE },
                StackMapNode { frame_offset: slot - 8, next: 0 },
            ],
        };
        index.push(PlacedFunction { start, function }, &frames);
    }

    #[test]
    fn indices_from_two_threads_merge() {
        let (mut index, mut other) = (CodeIndex::default(), CodeIndex::default());
        push(&mut index, 1, 0);
        push(&mut index, 3, 200);
        push(&mut other, 2, 100);
        index.append(other, 0);
        index.sort();
        for (function, start) in [(1, 0), (2, 100), (3, 200)] {
            assert_eq!(index.function_at(start + 99), Some(PlacedFunction { start, function }));
            assert_eq!(index.handler(start + 8), Some(start + 12));
            assert_eq!(index.handler(start + 9), None);
            let slot = -16 * function as i32;
            assert_eq!(index.roots(start + 8).collect::<Vec<_>>(), [slot - 8, slot]);
        }
    }
}
