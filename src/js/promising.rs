//! Promise integration. A promising call is an async call whose executor is the queue of promise jobs.
//!
//! A suspended stack holds no JavaScript value, since the collector could not see it there.

use std::cell::RefCell;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use rquickjs::class::{Trace, Tracer};
use rquickjs::{Class, Result, Value};

use super::idl::Call;
use super::imported::Callee;
use super::quickjs::{self, hidden_class};
use super::realm::{AsyncCall, Lasting, Realm};
use crate::{Func, FuncType, Val};

/// A call that waits for a promise. That promise's reactions keep it alive.
struct Continuation<'js> {
    call: RefCell<Option<AsyncCall>>,
    lasting: Rc<Lasting>,
    /// These settle the promise that the promising function has returned.
    resolve: Value<'js>,
    reject: Value<'js>,
}

hidden_class!(Continuation);

impl<'js> Trace<'js> for Continuation<'js> {
    fn trace<'a>(&self, tracer: Tracer<'a, 'js>) {
        self.resolve.trace(tracer);
        self.reject.trace(tracer);
    }
}

impl Drop for Continuation<'_> {
    /// Cancelling a call uses the store, which a finalizer must not.
    fn drop(&mut self) {
        self.lasting.abandoned.borrow_mut().extend(self.call.take());
    }
}

impl<'js> Realm<'js> {
    pub fn call_promising(
        &self,
        func: Func,
        ty: &FuncType,
        arguments: &[Value<'js>],
    ) -> Result<Value<'js>> {
        self.lasting.abandoned.take();
        let params = match self.arguments_to_wasm(ty, arguments) {
            Ok(params) => params,
            Err(error) => return quickjs::settled(&self.catch(error)?, true),
        };
        let (store, mut results) = (self.store(), vec![Val::I32(0); ty.results().len()]);
        let call =
            async move { func.call_async(store, &params, &mut results).await.map(|()| results) };
        let (promise, resolve, reject) = self.ctx.promise()?;
        let continuation = Continuation {
            call: RefCell::new(Some(Box::pin(call))),
            lasting: self.lasting.clone(),
            resolve: resolve.into_value(),
            reject: reject.into_value(),
        };
        self.advance(&Class::instance(self.ctx.clone(), continuation)?)?;
        Ok(promise.into_value())
    }

    /// Runs the guest until it has ended or waits for a promise.
    fn advance(&self, continuation: &Class<'js, Continuation<'js>>) -> Result<()> {
        fn resume<'js, const IS_REJECTED: bool>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
            call.awaited.replace(Some((call.argument(0), IS_REJECTED)));
            call.advance(&Class::from_value(&call.captured[0])?)?;
            Ok(call.undefined())
        }
        let Continuation { call: waiting, resolve, reject, .. } = &*continuation.borrow();
        let mut call = waiting.take().expect("a promise settles once");
        let outcome = loop {
            if let Poll::Ready(outcome) =
                call.as_mut().poll(&mut Context::from_waker(Waker::noop()))
            {
                break outcome;
            }
            // Without a promise, the guest has only yielded.
            if let Some((promise, _)) = self.awaited.take() {
                waiting.replace(Some(call));
                let reaction =
                    |body| self.native("", 1, body, vec![continuation.clone().into_value()]);
                return quickjs::then(
                    &promise,
                    &reaction(resume::<false>)?,
                    &reaction(resume::<true>)?,
                )
                .map(drop);
            }
        };
        self.awaited.take();
        self.notice_growth();
        let (settle, value) =
            match self.or_raise(outcome).and_then(|results| self.results_to_js(&results)) {
                Ok(value) => (resolve, value),
                Err(error) => (reject, self.catch(error)?),
            };
        quickjs::call(settle, &self.undefined(), &[value]).map(drop)
    }

    /// Makes a host function that waits for the promise that `function` returns.
    pub fn import_suspending(
        &self,
        function: &Value<'js>,
        ty: FuncType,
        index: u32,
    ) -> Result<Func> {
        let (realm, callee) = (self.pointer(), Callee::of(function));
        let func = Func::new(self.store(), ty.clone(), move |mut caller, params, results| {
            // SAFETY: the realm has made the call that this is in, and alone can resume it.
            let realm = unsafe { realm.get() };
            if !caller.can_wait() {
                let message = "a Suspending import needs a promising call, with no JavaScript frame in between";
                return Err(realm.to_guest(realm.throw("SuspendError", message)));
            }
            let mut has_called = false;
            let mut step = || match std::mem::replace(&mut has_called, true) {
                false => realm.await_script(callee, &ty, params).map(|()| Poll::Pending),
                true => realm.take_awaited(&ty, results).map(Poll::Ready),
            };
            let waiting = poll_fn(|_| match step() {
                Ok(progress) => progress.map(Ok),
                Err(error) => Poll::Ready(Err(realm.to_guest(error))),
            });
            // SAFETY: a promising call stays with its context.
            unsafe { caller.wait_for(waiting) }?
        });
        self.hold_import(func, function, index)
    }

    fn await_script(&self, callee: Callee, ty: &FuncType, params: &[Val]) -> Result<()> {
        self.notice_growth();
        self.collect_if_due();
        let promise = quickjs::settled(&self.call_script(callee, ty, params)?, false)?;
        self.awaited.replace(Some((promise, false)));
        Ok(())
    }

    fn take_awaited(&self, ty: &FuncType, results: &mut [Val]) -> Result<()> {
        match self.awaited.take().expect("only a reaction resumes the call") {
            (reason, true) => Err(self.ctx.throw(reason)),
            (value, false) => self.results_to_wasm(&value, ty, results),
        }
    }
}
