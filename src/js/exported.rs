//! Calls from JavaScript to WebAssembly.
//!
//! An exported function is one of QuickJS's C closures: the cheapest native function that has a frame,
//! which marks where a guest's frames belong in a stack.

use std::ffi::{CString, c_int, c_void};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::slice;

use rquickjs::function::OnceFn;
use rquickjs::object::Property;
use rquickjs::{Function, Object, Result, Value, qjs};

use super::quickjs;
use super::realm::{Key, Realm, RealmPointer};
use super::values::{MOST_NUMBERS, Numeric};
use super::wrapper::Kind;
use crate::{Func, FuncType, RawFunc, Val, ValRaw};

struct Export {
    realm: RealmPointer,
    func: Func,
    ty: FuncType,
    way: Way,
}

enum Way {
    Numbers(RawFunc, Numeric),
    General,
    Promising,
}

impl<'js> Realm<'js> {
    /// A new function for `func`, which is named after its index.
    pub fn export(&self, func: Func) -> Result<Value<'js>> {
        let imported = || self.held(Key::ImportIndex(func))?.get().ok();
        let index: u32 = func.index(self.store()).or_else(imported).unwrap_or_default();
        let ty = func.ty(self.store());
        let way = match Numeric::of(&ty) {
            Some(numeric) => Way::Numbers(self.or_raise(func.raw(self.store()))?, numeric),
            None => Way::General,
        };
        let length = ty.params().len();
        let wrapper = self.new_wrapper(Kind::Item(func.into()), None)?;
        self.new_closure(
            &index.to_string(),
            length,
            Export { realm: self.pointer(), func, ty, way },
            wrapper,
        )
    }

    /// A function that calls `exported` on a stack of its own, and returns a promise.
    pub fn export_promising(&self, func: Func, exported: Value<'js>) -> Result<Value<'js>> {
        let export =
            Export { realm: self.pointer(), func, ty: func.ty(self.store()), way: Way::Promising };
        self.new_closure("", 1, export, exported)
    }

    /// `keeper` keeps the function and the realm alive.
    fn new_closure(
        &self,
        name: &str,
        length: usize,
        export: Export,
        keeper: Value<'js>,
    ) -> Result<Value<'js>> {
        unsafe extern "C" fn finalize(export: *mut c_void) {
            // SAFETY: this is the box from below, and its closure is gone.
            drop(unsafe { Box::from_raw(export.cast::<Export>()) });
        }
        let entry = if let Way::Numbers(..) = export.way { enter_with_numbers } else { enter };
        let (name, export) = (CString::new(name)?, Box::into_raw(Box::new(export)).cast());
        // SAFETY: the closure owns the box, and the result is ours.
        let closure = unsafe {
            let ctx = quickjs::raw(&self.ctx);
            let closure = qjs::JS_NewCClosure(
                ctx,
                Some(entry),
                name.as_ptr(),
                Some(finalize),
                length as c_int,
                0,
                export,
            );
            Object::from_value(quickjs::own(&self.ctx, closure)?)?
        };
        closure.prop(self.secret.clone(), Property::from(keeper))?;
        Ok(closure.into_value())
    }

    pub fn arguments_to_wasm(&self, ty: &FuncType, arguments: &[Value<'js>]) -> Result<Vec<Val>> {
        self.check_all_cross(ty)?;
        let undefined = self.undefined();
        let convert = |(index, ty)| self.to_wasm(arguments.get(index).unwrap_or(&undefined), &ty);
        ty.params().enumerate().map(convert).collect()
    }

    fn call_export(
        &self,
        func: Func,
        ty: &FuncType,
        arguments: &[Value<'js>],
    ) -> Result<Value<'js>> {
        let (params, mut results) =
            (self.arguments_to_wasm(ty, arguments)?, vec![Val::I32(0); ty.results().len()]);
        let outcome = func.call(self.store(), &params, &mut results);
        self.notice_growth();
        self.or_raise(outcome)?;
        self.results_to_js(&results)
    }

    /// Gives QuickJS the outcome of `work`. A panic cannot unwind through C, so it is handed to
    /// `rquickjs`, which lets it go on from the host's call.
    #[inline(always)]
    fn at_boundary(&self, work: impl FnOnce() -> Result<qjs::JSValue>) -> qjs::JSValue {
        let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            let resume = OnceFn::from(move || -> () { resume_unwind(panic) });
            let resume = Function::new(self.ctx.clone(), resume)?;
            quickjs::call(&resume, &self.undefined(), &[]).and(Err(rquickjs::Error::Exception))
        });
        outcome.unwrap_or_else(|error| {
            self.make_pending(error);
            qjs::JS_EXCEPTION
        })
    }
}

unsafe extern "C" fn enter_with_numbers(
    ctx: *mut qjs::JSContext,
    _: qjs::JSValue,
    _: c_int,
    arguments: *mut qjs::JSValue,
    _: c_int,
    export: *mut c_void,
) -> qjs::JSValue {
    // SAFETY: the closure keeps its export and its realm alive. QuickJS pads the arguments to the
    // function's length, and each becomes a parameter of its own type.
    unsafe {
        let Export { realm, way: Way::Numbers(func, ty), .. } = &*export.cast::<Export>() else {
            unreachable!("the closure was made for numbers")
        };
        let mut values = [MaybeUninit::<ValRaw>::uninit(); MOST_NUMBERS];
        for (index, (value, number)) in values.iter_mut().zip(&ty.params).enumerate() {
            let Some(argument) = number.to_wasm(ctx, arguments.add(index).read()) else {
                return qjs::JS_EXCEPTION;
            };
            value.write(argument);
        }
        let realm = realm.get();
        realm.at_boundary(|| {
            let outcome = func.call(realm.store(), values.as_mut_ptr().cast());
            realm.notice_growth();
            realm.or_raise(outcome)?;
            Ok(ty
                .result
                .map_or(qjs::JS_UNDEFINED, |result| result.to_js(ctx, values[0].assume_init_ref())))
        })
    }
}

unsafe extern "C" fn enter(
    ctx: *mut qjs::JSContext,
    _: qjs::JSValue,
    count: c_int,
    arguments: *mut qjs::JSValue,
    _: c_int,
    export: *mut c_void,
) -> qjs::JSValue {
    // SAFETY: the closure keeps its export and its realm alive, and the arguments are borrowed.
    unsafe {
        let Export { realm, func, ty, way } = &*export.cast::<Export>();
        let realm = realm.get();
        let arguments =
            if count == 0 { &[] } else { slice::from_raw_parts(arguments, count as usize) };
        let arguments: Vec<_> =
            arguments.iter().map(|&value| quickjs::share(&realm.ctx, value)).collect();
        realm.at_boundary(|| {
            realm.collect_if_due();
            let result = match way {
                Way::Promising => realm.call_promising(*func, ty, &arguments),
                _ => realm.call_export(*func, ty, &arguments),
            };
            Ok(qjs::JS_DupValue(ctx, result?.as_raw()))
        })
    }
}
