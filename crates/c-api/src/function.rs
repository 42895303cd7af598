//! Calls in both directions. One with only numbers goes by the raw interface, and allocates nothing.

use std::cell::OnceCell;
use std::ffi::c_void;
use std::rc::{Rc, Weak};

use smallvec::SmallVec;
use updraft::{Extern, ExternType, Func, FuncType, RawFunc, Result, Val, ValRaw, ValType, bail};

use crate::boundary::{Finalizer, HostData, OfStore, Param, Shared};
use crate::object::{Handle, Item};
use crate::store::{Home, Store};
use crate::trap::Ending;
use crate::types::{Type, kind, kind_of, of, parts};
use crate::value::Value;
use crate::vector::Vector;

/// Room for this many values is on the stack.
type Few<T> = SmallVec<[T; 32]>;

struct Signature {
    ty: FuncType,
    params: Box<[u8]>,
    results: Box<[u8]>,
}

impl Signature {
    fn new(ty: FuncType) -> Self {
        let kind = |ty: ValType| kind_of(&ty);
        Self {
            params: ty.params().map(kind).collect(),
            results: ty.results().map(kind).collect(),
            ty,
        }
    }

    fn has_only_numbers(&self) -> bool {
        self.params.iter().chain(&self.results).all(|&kind| kind < kind::V128)
    }
}

/// What a handle has learnt of its function at its first call.
#[derive(Clone, Default)]
pub struct Callee(OnceCell<Rc<(Signature, Option<RawFunc>)>>);

impl Handle<of::Func> {
    fn func(&self) -> Result<Func> {
        Ok(parts!(self.item, Item::Extern(Extern::Func(func), _) => func))
    }

    fn ty(&self) -> Result<FuncType> {
        Ok(self.func()?.ty(self.home()?.context()?))
    }

    #[inline]
    fn callee(&self) -> Result<Rc<(Signature, Option<RawFunc>)>> {
        let known = parts!(&self.item, Item::Extern(_, Callee(known)) => known);
        if let Some(callee) = known.get() {
            return Ok(Rc::clone(callee));
        }
        let signature = Signature::new(self.ty()?);
        let raw = signature
            .has_only_numbers()
            .then(|| self.func()?.raw(self.home()?.context()?))
            .transpose()?;
        Ok(Rc::clone(known.get_or_init(|| Rc::new((signature, raw)))))
    }

    /// A callback may delete the handle, so nothing of it is used once the guest runs.
    #[inline]
    fn call(&self, home: &Rc<Home>, args: &[Value], room: *mut [Value]) -> Result<()> {
        let (callee, func) = (self.callee()?, self.func()?);
        let (Signature { ty, params, results }, raw) = &*callee;
        if args.len() != params.len() || room.len() < results.len() {
            bail!(
                "a function of type {ty} was given {} arguments and room for {} results",
                args.len(),
                room.len()
            );
        }
        // SAFETY: there is room for each result. What it held is not the vector's to delete.
        let put = |index, value| unsafe { room.cast::<Value>().add(index).write(value) };
        let Some(raw) = raw else {
            let args = args.iter().zip(ty.params()).map(|(value, ty)| value.lower(home, &ty));
            let (args, mut values) =
                (args.collect::<Result<Few<_>>>()?, Few::from_elem(Val::I32(0), results.len()));
            let lifted = home.run(|store| {
                func.call(store, &args, &mut values)?;
                values.iter().map(|value| Value::lift(home, value)).collect::<Result<Few<_>>>()
            });
            return lifted.map(|values| {
                values.into_iter().enumerate().for_each(|(index, value)| put(index, value))
            });
        };
        let mut values = Few::new();
        for (value, &kind) in args.iter().zip(params) {
            values.push(value.to_raw(kind)?);
        }
        (params.len()..results.len()).for_each(|_| values.push(ValRaw::default()));
        // SAFETY: the type has only numbers, these are its parameters, and its results fit.
        home.run(|store| unsafe { raw.call(store, values.as_mut_ptr()) })?;
        results
            .iter()
            .zip(&values)
            .enumerate()
            .for_each(|(index, (&kind, raw))| put(index, Value::from_raw(kind, raw)));
        Ok(())
    }
}

type Values = Vector<Value>;
type Trapped = Option<Box<Handle<of::Trap>>>;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Callback(extern "C" fn(&Values, &mut Values) -> Trapped);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct CallbackWithEnv(extern "C" fn(*mut c_void, &Values, &mut Values) -> Trapped);

macro_rules! callbacks {
    ($($ty:ty),*) => {$(
        impl Param for $ty {
            type Raw = Option<Self>;

            fn check(raw: Option<Self>, name: &str) -> Result<Self> {
                raw.ok_or_else(|| updraft::format_err!("the argument `{name}` is null"))
            }
        }
    )*};
}
callbacks!(Callback, CallbackWithEnv);

struct HostFunction<F> {
    signature: Signature,
    home: Weak<Home>,
    callback: F,
}

impl<F: Fn(&Values, &mut Values) -> Trapped> OfStore<HostFunction<F>> {
    /// The results start as zeros of their kinds.
    #[inline]
    fn call(&self, args: &mut [Value], results: &mut Few<Value>) -> Result<()> {
        self.0.signature.results.iter().for_each(|&kind| results.push(Value::zero(kind)));
        let mut lent = Vector::borrowing(results);
        let trap = (self.0.callback)(&Vector::borrowing(args), &mut lent);
        // The callback may have made a vector of its own there.
        let made = (lent.room().cast() != results.as_mut_ptr())
            .then(|| std::mem::ManuallyDrop::into_inner(lent));
        match (trap, made) {
            (Some(trap), _) => return Err(trap.to_error()),
            (None, Some(made)) if made.items().len() == results.len() => {
                results.clone_from_slice(made.items())
            }
            (None, Some(made)) => updraft::bail!(
                "the callback gave {} results in place of {}",
                made.items().len(),
                results.len()
            ),
            (None, None) => {}
        }
        Ok(())
    }

    #[inline]
    fn call_with_numbers(&self, values: &mut [ValRaw]) -> Result<()> {
        let (mut args, mut results) = (Few::new(), Few::new());
        self.0
            .signature
            .params
            .iter()
            .zip(&*values)
            .for_each(|(&kind, raw)| args.push(Value::from_raw(kind, raw)));
        self.call(&mut args, &mut results)?;
        for ((raw, result), &kind) in values.iter_mut().zip(&results).zip(&self.0.signature.results)
        {
            *raw = result.to_raw(kind)?;
        }
        Ok(())
    }

    fn call_with_any(&self, params: &[Val], values: &mut [Val]) -> Result<()> {
        let (home, mut results) =
            (self.0.home.upgrade().expect("the call has a handle"), Few::new());
        self.call(
            &mut params
                .iter()
                .map(|value| Value::lift(&home, value))
                .collect::<Result<Few<_>>>()?,
            &mut results,
        )?;
        for ((value, result), ty) in
            values.iter_mut().zip(&results).zip(self.0.signature.ty.results())
        {
            *value = result.lower(&home, &ty)?;
        }
        Ok(())
    }
}

fn define(
    home: &Rc<Home>,
    ty: &Type<of::Func>,
    callback: impl Fn(&Values, &mut Values) -> Trapped + 'static,
) -> Result<Box<Handle<of::Func>>> {
    let store = home.context()?;
    let ty = ty.exact(store.engine())?;
    let host = OfStore(HostFunction {
        signature: Signature::new(ty.clone()),
        home: Rc::downgrade(home),
        callback,
    });
    let func = match host.0.signature.has_only_numbers() {
        // SAFETY: each number is read and written at its own width.
        true => unsafe {
            Func::new_unchecked(store, ty, move |_, values| host.call_with_numbers(values))
        },
        false => {
            Func::new(store, ty, move |_, params, results| host.call_with_any(params, results))
        }
    };
    Ok(Handle::new(home, Extern::Func(func)))
}

exports! {
    fn [wasm_func_new](store: Shared<'_, Store>, ty: &Type<of::Func>, callback: Callback) -> Box<Handle<of::Func>> {
        define(&store.0, ty, move |args, results| callback.0(args, results))
    }

    fn [wasm_func_new_with_env](
        store: Shared<'_, Store>,
        ty: &Type<of::Func>,
        callback: CallbackWithEnv,
        env: *mut c_void,
        finalizer: Option<Finalizer>,
    ) -> Box<Handle<of::Func>> {
        let env = HostData(env, finalizer);
        // The closure must own all of `env`, and not just its pointer.
        define(&store.0, ty, move |args, results| callback.0({ &env }.0, args, results))
    }

    fn [wasm_func_type](func: &Handle<of::Func>) -> Box<Type<of::Func>> {
        Type::of(ExternType::Func(func.ty()?))
    }

    fn [wasm_func_param_arity](func: &Handle<of::Func>) -> usize {
        Ok(func.ty()?.params().len())
    }

    fn [wasm_func_result_arity](func: &Handle<of::Func>) -> usize {
        Ok(func.ty()?.results().len())
    }

    fn [wasm_func_call](func: &Handle<of::Func>, args: Option<&Values>, results: *mut Values) -> Ending {
        // SAFETY: C's promise. The two vectors may be one.
        let room = unsafe { results.as_ref() }.map_or_else(|| Values::default().room(), Vector::room);
        let home = Rc::clone(func.home()?);
        Ok(Ending::of(&home, func.call(&home, args.map_or(&[], Vector::items), room)))
    }
}
