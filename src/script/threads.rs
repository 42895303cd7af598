//! The `thread` and `wait` commands. A thread has a store of its own, so of a shared module it sees
//! the shared memories and nothing else.

use std::fmt::Write;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, Scope};
use std::time::Duration;

use wast::WastThread;
use wast::token::Id;

use super::runner::{Outcome, Report, Runner};
use super::syntax::Command;
use crate::text::{Lines, Source};
use crate::{Error, Extern, Instance, InterruptHandle, Memory, Module, Result, Trap};

/// How soon a script that waits for a thread notices that it has been interrupted.
const POLL: Duration = Duration::from_millis(5);

/// A running thread. Dropping it interrupts its guest, so that a script that stops can end.
pub struct Thread {
    name: String,
    guest: InterruptHandle,
    outcomes: Receiver<(usize, Outcome)>,
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.guest.interrupt();
    }
}

/// Takes out the oldest thread of this name.
pub fn take(threads: &mut Vec<Thread>, name: Id<'_>) -> Result<Thread> {
    let index = threads.iter().position(|thread| thread.name == name.name());
    let name = name.name().escape_debug();
    Ok(threads.remove(index.ok_or_else(|| Error::msg(format_args!("no thread is named ${name}")))?))
}

impl<T: 'static> Runner<T> {
    pub(super) fn spawn<'scope>(
        &mut self,
        scope: &'scope Scope<'scope, '_>,
        text: WastThread<'scope>,
        source: &'scope Source<'_>,
        lines: Lines<'scope>,
    ) -> Result<Thread> {
        let mut child = self.for_thread()?;
        if let Some(name) = text.shared_module {
            let instance = self.instance(Some(name))?;
            let memories = self.share_memories(instance, &mut child)?;
            child.name_instance(name.name(), memories);
        }
        let guest = child.store_mut().interrupt_handle();
        let (sender, outcomes) = mpsc::channel();
        let commands = text.directives.into_iter().map(Command::from).collect();
        let run = move || {
            let mut send = |line, outcome: Outcome| {
                let is_stopped =
                    matches!(&outcome, Outcome::Failed(e) if e.trap() == Some(Trap::Interrupted));
                if is_stopped { Err(()) } else { sender.send((line, outcome)).map_err(drop) }
            };
            let _ = child.run_commands(commands, source, lines, &mut send);
        };
        thread::Builder::new()
            .spawn_scoped(scope, run)
            .map_err(|error| Error::msg(format_args!("cannot start a thread: {error}")))?;
        Ok(Thread { name: text.name.name().to_owned(), guest, outcomes })
    }

    /// Reports the thread's outcomes until it ends. An interruption is reported at `line`.
    pub(super) fn wait<E>(
        &mut self,
        thread: &Thread,
        line: usize,
        report: &mut Report<'_, E>,
    ) -> Result<(), E> {
        let own = self.store_mut().interrupt_handle();
        while !own.is_pending() {
            match thread.outcomes.recv_timeout(POLL) {
                Ok((line, outcome)) => report(line, outcome)?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
        }
        own.clear();
        report(line, Outcome::Failed(Trap::Interrupted.into()))
    }

    /// An instance in the child's store that exports the shared memories of `instance`.
    fn share_memories(&mut self, instance: Instance, child: &mut Runner<()>) -> Result<Instance> {
        let (store, child) = (self.store_mut(), child.store_mut());
        let (mut text, mut memories) = (String::new(), Vec::new());
        for (name, item) in instance.exports(&mut *store) {
            let Some(shared) = item.into_memory().and_then(|memory| memory.shared(&*store)) else {
                continue;
            };
            let name: String = name.bytes().map(|byte| format!("\\{byte:02x}")).collect();
            let (ty, index) = (item.ty(&*store), memories.len());
            let _ = write!(text, r#"(import "" "" {ty}) (export "{name}" (memory {index}))"#);
            memories.push(Extern::from(Memory::from_shared(&mut *child, &shared)?));
        }
        let module = Module::new(child.engine(), format!("(module {text})"))?;
        Instance::new(child, &module, &memories)
    }
}
