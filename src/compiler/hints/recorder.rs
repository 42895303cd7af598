//! Records the runs, blocks and accesses of a body, one valid operator at a time.
//!
//! A branch with several targets is recorded as several runs, all but the first empty. So is the
//! choice among a `try`'s handlers, which a call or a `throw` inside it counts as branching to.

use wasmparser::FrameKind;

use super::*;

#[derive(Default)]
pub(super) struct Recorder {
    /// The position and the number of the operator being recorded.
    position: u32,
    number: u32,
    /// The number of the operator that ended the last run.
    run_end: u32,
    open: Vec<OpenBlock>,
    /// The run so far.
    run: Run,
    /// The first access of the run.
    run_start: u32,
    /// The latest access to each local.
    latest: Vec<u32>,
    /// Where the catch clauses of the open `try_table`s go.
    catches: Vec<Point>,
}

#[derive(Clone, Copy)]
struct OpenBlock {
    kind: FrameKind,
    index: u32,
    /// Where an exception thrown directly inside goes.
    handler: Point,
    /// For an `if`, the run that ends with it. For a `try_table`, its first entry in `catches`.
    mark: u32,
}

/// Whether the operator after the end of a run can follow it.
#[derive(Clone, Copy, PartialEq)]
pub enum Then {
    Continue,
    Stop,
}

impl Hints {
    pub fn start_recording(&mut self, locals: &[ValueKind], first_operator: u32) {
        (self.local_count, self.first_operator) = (locals.len(), first_operator);
        self.blocks.clear();
        self.blocks.push(BlockHint::default());
        self.loops.clear();
        self.loops.push(LoopHint::default());
        self.runs.clear();
        self.accesses.clear();
        let placeholder = |(local, &kind): (usize, &ValueKind)| Access {
            next: NextAccess::NEVER,
            local: local as u16,
            kind,
            rank: local as u8,
        };
        self.accesses.extend((0..).zip(locals).map(placeholder));
        // The compiler knows the kinds of the globals.
        let globals = [ValueKind::I32; tuning::CACHED_GLOBALS];
        self.accesses.extend((locals.len()..).zip(&globals).map(placeholder));
        self.globals.clear();
        self.stops.clear();
        (self.has_calls, self.has_handlers) = (false, false);
        let recorder = &mut self.recorder;
        recorder.run = Run { start: Point::UNNAMED, ..Run::default() };
        recorder.run_start = self.accesses.len() as u32;
        recorder.run_end = 0;
        recorder.latest.clear();
        recorder.latest.extend(0..recorder.run_start);
        recorder.catches.clear();
        recorder.open.clear();
        let body = OpenBlock { kind: FrameKind::Block, index: 0, handler: Point::RETURN, mark: 0 };
        recorder.open.push(body);
    }

    /// Says where the operator to be recorded is, and its number in the body, counting from one.
    #[inline(always)]
    pub fn at(&mut self, position: u32, number: u32) -> &mut Self {
        (self.recorder.position, self.recorder.number) = (position, number);
        self
    }

    pub fn finish_recording(&mut self) {
        if self.locals().len() > TRACKED {
            self.track_busiest_locals();
        }
        self.find_needs();
    }

    #[inline(always)]
    pub fn access(&mut self, local: u32, writes: bool) {
        let (recorder, index) = (&mut self.recorder, self.accesses.len() as u32);
        let latest = std::mem::replace(&mut recorder.latest[local as usize], index);
        let previous = &mut self.accesses[latest as usize];
        // The previous access has no next one yet, so it serves as it is for this one.
        let access = *previous;
        previous.next = NextAccess::new(index, latest < recorder.run_start, writes);
        self.accesses.push(access);
        let (run, local) = (&mut recorder.run, LocalSet::of(Tracked::new(local as usize)));
        if writes {
            run.writes |= local;
        } else {
            run.reads |= local - run.writes;
        }
    }

    pub fn access_global(&mut self, global: u32, writes: bool) {
        let known = self.globals.iter().position(|&known| known == global);
        let number = known.unwrap_or(self.globals.len());
        if number < tuning::CACHED_GLOBALS {
            self.globals.extend(known.is_none().then_some(global));
            self.access((self.local_count + number) as u32, writes);
        }
    }

    #[inline(always)]
    fn end_run_with(&mut self, branch: Point, then: Then, calls: bool) {
        let run = &mut self.recorder.run;
        self.runs.push(Run {
            end: self.recorder.position,
            end_access: self.accesses.len() as u32,
            operators: self.recorder.number - self.recorder.run_end,
            branch,
            falls_through: then == Then::Continue,
            calls,
            reads: run.reads,
            writes: run.writes,
            start: run.start,
            innermost_loop: run.innermost_loop,
            opens_block: std::mem::take(&mut run.opens_block),
            ..Run::default()
        });
        (run.reads, run.writes) = (LocalSet::EMPTY, LocalSet::EMPTY);
        run.start = Point::UNNAMED;
        self.recorder.run_end = self.recorder.number;
        self.recorder.run_start = self.accesses.len() as u32;
    }

    #[inline(always)]
    fn end_run(&mut self, branch: Point, then: Then) {
        self.end_run_with(branch, then, false);
    }

    #[inline]
    fn enclosing(&self, depth: u32) -> OpenBlock {
        self.recorder.open[self.recorder.open.len() - 1 - depth as usize]
    }

    #[inline(always)]
    pub fn branch(&mut self, depth: u32, then: Then) {
        self.end_run(Point::label(self.enclosing(depth).index), then);
    }

    pub fn leave(&mut self) {
        self.end_run(Point::RETURN, Then::Stop);
    }

    pub fn unreachable(&mut self) {
        self.leave();
        for (back, run) in self.runs.iter_mut().rev().enumerate() {
            if run.opens_block || back > 0 && !(run.calls && run.falls_through) {
                break;
            }
            run.is_dead_end = true;
        }
    }

    /// A call, or a `throw`.
    #[inline(always)]
    pub fn call(&mut self, then: Then) {
        self.has_calls = true;
        self.end_run_with(self.enclosing(0).handler, then, true);
    }

    pub fn tail_call(&mut self) {
        self.has_calls = true;
        self.leave();
    }

    pub fn rethrow(&mut self, depth: u32) {
        let block = self.enclosing(depth).index;
        self.blocks[block as usize].is_rethrown = true;
        self.call(Then::Stop);
    }

    #[inline(always)]
    pub fn open(&mut self, kind: FrameKind) {
        let index = self.blocks.len() as u32;
        let mut block = OpenBlock { kind, index, mark: 0, ..self.enclosing(0) };
        self.recorder.run.opens_block = true;
        match kind {
            FrameKind::If => {
                block.mark = self.runs.len() as u32;
                self.end_run(Point::label(index), Then::Continue);
            }
            FrameKind::Loop => self.open_loop(index),
            FrameKind::TryTable | FrameKind::LegacyTry => {
                self.has_handlers = true;
                block.handler = Point::alternative(index);
                block.mark = self.recorder.catches.len() as u32;
            }
            _ => {}
        }
        self.blocks.push(BlockHint::default());
        self.recorder.open.push(block);
    }

    fn open_loop(&mut self, block: u32) {
        self.end_run(Point::RETURN, Then::Continue);
        let run = &mut self.recorder.run;
        let parent = std::mem::replace(&mut run.innermost_loop, self.loops.len() as u32);
        run.start = Point::label(block);
        self.loops.push(LoopHint {
            is_innermost: true,
            accesses: self.accesses.len() as u32..0,
            runs: self.runs.len() as u32..0,
            block,
            parent,
            depth: self.loops[parent as usize].depth + 1,
            ..LoopHint::default()
        });
    }

    /// A catch clause of the `try_table` that has just been opened.
    pub fn catch_clause(&mut self, depth: u32) {
        self.recorder.catches.push(Point::label(self.enclosing(depth + 1).index));
    }

    /// An `else`, a `catch` or a `catch_all`.
    pub fn alternative(&mut self, kind: FrameKind) {
        let (block, outer) = (self.enclosing(0), self.enclosing(1));
        let alternative = Point::alternative(block.index);
        self.end_run(Point::label(block.index), Then::Stop);
        self.recorder.run.start = alternative;
        if kind == FrameKind::Else {
            self.runs[block.mark as usize].branch = alternative;
        } else {
            // On to the next `catch`. It takes the same point, since the runs are read backward.
            self.end_run(alternative, Then::Continue);
        }
        if matches!(block.kind, FrameKind::If | FrameKind::LegacyTry) {
            self.blocks[block.index as usize].alternative = self.recorder.position;
        }
        self.recorder.open.pop();
        self.recorder.open.push(OpenBlock { kind, handler: outer.handler, ..block });
    }

    /// An `end`, or a `delegate` that passes exceptions on to the block at `handler_depth`.
    #[inline(always)]
    pub fn close(&mut self, handler_depth: u32) {
        let block = self.enclosing(0);
        self.recorder.open.pop();
        let (label, end_access) = (Point::label(block.index), self.accesses.len() as u32);
        let hint = &mut self.blocks[block.index as usize];
        (hint.end, hint.end_access) = (self.recorder.position, end_access);
        match block.kind {
            FrameKind::Block | FrameKind::If | FrameKind::Else => {
                self.end_run(Point::RETURN, Then::Continue);
                self.recorder.run.start = label;
            }
            FrameKind::Loop => {
                self.end_run(Point::RETURN, Then::Continue);
                let hint = &mut self.loops[self.recorder.run.innermost_loop as usize];
                (hint.accesses.end, hint.runs.end) = (end_access, self.runs.len() as u32);
                self.recorder.run.innermost_loop = hint.parent;
            }
            _ => self.close_try(block, handler_depth),
        }
    }

    fn close_try(&mut self, block: OpenBlock, handler_depth: u32) {
        self.end_run(Point::label(block.index), Then::Stop);
        self.recorder.run.start = Point::alternative(block.index);
        for clause in block.mark as usize..self.recorder.catches.len() {
            self.end_run(self.recorder.catches[clause], Then::Continue);
        }
        self.recorder.catches.truncate(block.mark as usize);
        self.end_run(self.enclosing(handler_depth).handler, Then::Stop);
        self.recorder.run.start = Point::label(block.index);
    }
}
