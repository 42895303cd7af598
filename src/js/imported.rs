//! Calls from WebAssembly to JavaScript.
//!
//! QuickJS knows the bounds of one stack. So under a promising call, which has a stack of its own, a
//! script runs back on the first.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use rquickjs::{IntoJs, Result, Value, qjs};
use smallvec::SmallVec;

use super::quickjs;
use super::realm::{Key, Realm};
use super::values::{MOST_NUMBERS, Numeric};
use crate::{Caller, Func, FuncType, Val, ValRaw};

/// The function behind a host function, not counted. The realm holds it as long as that lives.
#[derive(Clone, Copy)]
pub struct Callee(qjs::JSValue);

// SAFETY: as for `RealmPointer`.
unsafe impl Send for Callee {}
// SAFETY: as for `Send`.
unsafe impl Sync for Callee {}

impl Callee {
    pub fn of(function: &Value<'_>) -> Self {
        Self(function.as_raw())
    }
}

#[inline(always)]
fn on_script_stack(
    mut caller: Caller<'_, ()>,
    work: impl FnOnce() -> crate::Result<()>,
) -> crate::Result<()> {
    #[cold]
    #[inline(never)]
    fn switch(
        caller: &mut Caller<'_, ()>,
        work: impl FnOnce() -> crate::Result<()>,
    ) -> crate::Result<()> {
        // SAFETY: a promising call stays with its context.
        unsafe { caller.wait_for(async { work() }) }?
    }
    if caller.can_wait() { switch(&mut caller, work) } else { work() }
}

impl<'js> Realm<'js> {
    /// Makes a host function of `function`, for the function import with this index.
    pub fn import(&self, function: &Value<'js>, ty: FuncType, index: u32) -> Result<Func> {
        let (realm, callee) = (self.pointer(), Callee::of(function));
        let func = match Numeric::of(&ty) {
            // SAFETY: the type has only numbers, each is read as its own, and the result is written.
            Some(numeric) => unsafe {
                Func::new_unchecked(self.store(), ty, move |caller, values| {
                    let realm = realm.get();
                    on_script_stack(caller, || {
                        let returned = realm.call_with_numbers(callee, &numeric, values);
                        returned.ok_or_else(|| realm.to_guest(rquickjs::Error::Exception))
                    })
                })
            },
            None => self.host_function(ty, move |realm, ty, params, results| {
                realm.results_to_wasm(&realm.call_script(callee, ty, params)?, ty, results)
            }),
        };
        self.hold_import(func, function, index)
    }

    /// A host function whose body may run scripts and throw.
    pub fn host_function(
        &self,
        ty: FuncType,
        body: impl for<'any> Fn(&Realm<'any>, &FuncType, &[Val], &mut [Val]) -> Result<()>
        + Send
        + Sync
        + 'static,
    ) -> Func {
        let realm = self.pointer();
        Func::new(self.store(), ty.clone(), move |caller, params, results| {
            // SAFETY: the realm has made the call that this is in.
            let realm = unsafe { realm.get() };
            on_script_stack(caller, || {
                realm.notice_growth();
                realm.collect_if_due();
                body(realm, &ty, params, results).map_err(|error| realm.to_guest(error))
            })
        })
    }

    pub fn hold_import(&self, func: Func, callee: &Value<'js>, index: u32) -> Result<Func> {
        self.hold(Key::Callee(func), callee.clone());
        self.hold(Key::ImportIndex(func), index.into_js(&self.ctx)?);
        Ok(func)
    }

    pub fn call_script(&self, callee: Callee, ty: &FuncType, params: &[Val]) -> Result<Value<'js>> {
        self.check_all_cross(ty)?;
        let arguments = params.iter().map(|param| self.to_js(param.clone()));
        let arguments: SmallVec<[_; 8]> = arguments.collect::<Result<_>>()?;
        // SAFETY: the callee's host function is running.
        quickjs::call(
            &unsafe { quickjs::share(&self.ctx, callee.0) },
            &self.undefined(),
            &arguments,
        )
    }

    /// `None` if the script has thrown.
    ///
    /// # Safety
    /// The callee's host function must be running, and `values` must hold its parameters.
    #[inline(always)]
    unsafe fn call_with_numbers(
        &self,
        callee: Callee,
        ty: &Numeric,
        values: &mut [ValRaw],
    ) -> Option<()> {
        self.notice_growth();
        let (ctx, count) = (quickjs::raw(&self.ctx), ty.params.len());
        let mut arguments = [MaybeUninit::uninit(); MOST_NUMBERS];
        // SAFETY: the first `count` arguments are written, and each value that is ours is freed once.
        unsafe {
            let free = |value| {
                if qjs::JS_VALUE_HAS_REF_COUNT(value) {
                    qjs::JS_FreeValue(ctx, value);
                }
            };
            let mut has_failed = false;
            for ((argument, number), value) in arguments.iter_mut().zip(&ty.params).zip(&*values) {
                has_failed |= qjs::JS_IsException(*argument.write(number.to_js(ctx, value)));
            }
            let returned = match has_failed {
                true => qjs::JS_EXCEPTION,
                false => qjs::JS_Call(
                    ctx,
                    callee.0,
                    qjs::JS_UNDEFINED,
                    count as c_int,
                    arguments.as_mut_ptr().cast(),
                ),
            };
            arguments.iter().take(count).for_each(|argument| free(argument.assume_init()));
            if qjs::JS_IsException(returned) {
                return None;
            }
            let result = ty.result.map(|number| number.to_wasm(ctx, returned));
            free(returned);
            if let Some(result) = result {
                values[0] = result?;
            }
        }
        Some(())
    }
}
