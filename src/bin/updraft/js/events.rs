//! The event loop: promise jobs, timers, and the rejections that nothing has handled.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::time::{Duration, Instant};

use rquickjs::promise::PromiseState;
use rquickjs::{Ctx, Function, Object, Persistent, Promise, Result, Runtime, Value, qjs};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use updraft::InterruptHandle;

use super::native;

pub struct Events {
    interrupt: InterruptHandle,
    /// By when each is due, and then by its number.
    timers: RefCell<BTreeMap<(Instant, u32), Timer>>,
    due_times: RefCell<HashMap<u32, Instant>>,
    /// Numbers the timers, and puts the rejections in order.
    count: Cell<u32>,
    /// By the address of each promise, which its entry keeps alive.
    rejections: RefCell<HashMap<usize, Rejection>>,
}

#[derive(Clone)]
struct Timer {
    callback: Persistent<Function<'static>>,
    period: Option<Duration>,
}

struct Rejection {
    number: u32,
    _promise: Persistent<Value<'static>>,
    reason: Persistent<Value<'static>>,
}

fn address(promise: &Value<'_>) -> usize {
    // SAFETY: a promise is an object.
    unsafe { qjs::JS_VALUE_GET_PTR(promise.as_raw()) }.addr()
}

impl Events {
    pub fn new(runtime: &Runtime, interrupt: InterruptHandle) -> Rc<Self> {
        let events = Rc::new(Self {
            interrupt,
            timers: RefCell::default(),
            due_times: RefCell::default(),
            count: Cell::new(0),
            rejections: RefCell::default(),
        });
        let tracker = events.clone();
        runtime.set_host_promise_rejection_tracker(Some(Box::new(
            move |ctx, promise, reason, is_handled| {
                let (key, mut rejections) = (address(&promise), tracker.rejections.borrow_mut());
                if is_handled {
                    rejections.remove(&key);
                } else {
                    let [_promise, reason] =
                        [promise, reason].map(|value| Persistent::save(&ctx, value));
                    rejections
                        .insert(key, Rejection { number: tracker.next_number(), _promise, reason });
                }
            },
        )));
        events
    }

    pub fn define<'js>(self: &Rc<Self>, host: &Object<'js>) -> Result<()> {
        let (setter, clearer, sleeper) = (self.clone(), self.clone(), self.clone());
        native::define(
            host,
            "setTimer",
            move |ctx: Ctx<'js>, callback: Function<'js>, milliseconds: u32, repeats: bool| {
                let (delay, id) =
                    (Duration::from_millis(milliseconds.into()), setter.next_number());
                setter.schedule(
                    id,
                    delay,
                    Timer {
                        callback: Persistent::save(&ctx, callback),
                        period: repeats.then_some(delay),
                    },
                );
                id
            },
        )?;
        native::define(host, "clearTimer", move |id: u32| {
            let due = clearer.due_times.borrow_mut().remove(&id);
            due.map(|due| clearer.timers.borrow_mut().remove(&(due, id)));
        })?;
        native::define(host, "sleep", move |ctx: Ctx<'js>, milliseconds: u32| {
            sleeper.sleep_until(&ctx, Instant::now() + Duration::from_millis(milliseconds.into()))
        })
    }

    fn next_number(&self) -> u32 {
        self.count.set(self.count.get().wrapping_add(1));
        self.count.get()
    }

    fn schedule(&self, id: u32, delay: Duration, timer: Timer) {
        let due = Instant::now() + delay;
        self.due_times.borrow_mut().insert(id, due);
        self.timers.borrow_mut().insert((due, id), timer);
    }

    fn next_due(&self) -> Option<Instant> {
        self.timers.borrow().keys().next().map(|&(due, _)| due)
    }

    /// Runs the promise jobs, and the timers that are due by now.
    pub fn run_due(&self, ctx: &Ctx<'_>) -> Result<()> {
        self.run_jobs(ctx)?;
        let now = Instant::now();
        while self.next_due().is_some_and(|due| due <= now) {
            let ((_, id), timer) = self.timers.borrow_mut().pop_first().expect("one is due");
            self.due_times.borrow_mut().remove(&id);
            if let Some(period) = timer.period {
                self.schedule(id, period, timer.clone());
            }
            timer.callback.restore(ctx)?.call::<_, Value<'_>>(())?;
            self.run_jobs(ctx)?;
        }
        Ok(())
    }

    fn run_jobs(&self, ctx: &Ctx<'_>) -> Result<()> {
        ctx.drain_jobs().or_else(|error| Err(ctx.throw(error.into_value(ctx)?)))?;
        self.check_interrupt(ctx)
    }

    fn check_interrupt(&self, ctx: &Ctx<'_>) -> Result<()> {
        if self.interrupt.is_pending() { Err(native::stop(ctx, "interrupted")) } else { Ok(()) }
    }

    fn sleep_until(&self, ctx: &Ctx<'_>, end: Instant) -> Result<()> {
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            let request =
                self.interrupt.fd().map_err(|error| native::fail(ctx, "cannot wait", error))?;
            // Whatever ends this, the loop looks again.
            _ = poll(
                &mut [PollFd::new(&request, PollFlags::IN)],
                Timespec::try_from(left).ok().as_ref(),
            );
            self.check_interrupt(ctx)?;
        }
        Ok(())
    }

    /// Runs the loop for as long as `goes_on` says, and there is a timer.
    fn run_while(&self, ctx: &Ctx<'_>, goes_on: impl Fn() -> bool) -> Result<()> {
        self.run_due(ctx)?;
        while let Some(due) = self.next_due().filter(|_| goes_on()) {
            self.sleep_until(ctx, due)?;
            self.run_due(ctx)?;
        }
        Ok(())
    }

    /// Throws if the promise is rejected. Returns false if nothing is left that could settle it.
    pub fn wait_for(&self, promise: &Promise<'_>) -> Result<bool> {
        self.run_while(promise.ctx(), || {
            promise.state() == PromiseState::Pending && !self.has_failed()
        })?;
        self.rejections.borrow_mut().remove(&address(promise));
        match promise.result::<Value<'_>>() {
            Some(result) => result.map(|_| true),
            None => self.check_rejections(promise.ctx()).map(|()| false),
        }
    }

    pub fn finish(&self, ctx: &Ctx<'_>) -> Result<()> {
        self.run_while(ctx, || !self.has_failed())?;
        self.check_rejections(ctx)
    }

    /// As in d8, a later timer may still handle a rejection. But an interval would put that off for ever.
    fn has_failed(&self) -> bool {
        !self.rejections.borrow().is_empty()
            && self.timers.borrow().values().all(|timer| timer.period.is_some())
    }

    /// Throws the reason of the first rejection that has no handler.
    pub fn check_rejections(&self, ctx: &Ctx<'_>) -> Result<()> {
        let first = self.rejections.take().into_values().min_by_key(|rejection| rejection.number);
        first.map_or(Ok(()), |first| Err(ctx.throw(first.reason.restore(ctx)?)))
    }
}
