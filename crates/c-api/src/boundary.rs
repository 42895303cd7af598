//! How a function crosses into C: null pointers, errors and panics stop here.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use updraft::{Error, Result, format_err};

/// Exports functions. A parameter is a [`Param`], and a body gives a `Result` of a [`Returned`].
macro_rules! exports {
    ($($(#[doc = $doc:literal])* fn [$($part:tt)+]($($param:ident: $ty:ty),* $(,)?) $(-> $result:ty)? $body:block)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!($(stringify!($part)),+))]
            #[allow(unused_parens, clippy::unused_unit)]
            extern "C" fn exported($($param: <$ty as $crate::boundary::Param>::Raw),*) -> <($($result)?) as $crate::boundary::Returned>::Raw {
                $crate::boundary::guard::<($($result)?)>(|| {
                    // Each output is made empty before any input can fail.
                    $(let $param = <$ty as $crate::boundary::Param>::check($param, stringify!($param));)*
                    $(let $param = $param?;)*
                    $body
                })
            }

            #[cfg(test)]
            #[allow(unused_parens)]
            const _: () = {
                inventory::submit!($crate::headers::Function {
                    name: concat!($(stringify!($part)),+),
                    docs: &[$($doc),*],
                    params: &[$((stringify!($param), <$ty as $crate::headers::CType>::spelling)),*],
                    result: <($($result)?) as $crate::headers::CType>::spelling,
                });
            };
        };
    )*};
}

/// Names the types that C sees only through pointers.
macro_rules! opaque {
    ($($ty:ty => [$($part:tt)+],)*) => {$(
        #[cfg(test)]
        impl $crate::headers::CType for $ty {
            fn spelling() -> String {
                concat!($(stringify!($part),)+ "_t").into()
            }
        }

        #[cfg(test)]
        inventory::submit!($crate::headers::Opaque(concat!($(stringify!($part),)+ "_t")));

        exports! {
            fn [$($part)+ _delete](object: Option<Box<$ty>>) {
                drop(object);
                Ok(())
            }
        }
    )*};
}

thread_local! {
    static LAST_ERROR: RefCell<Option<CString>> = const { RefCell::new(None) };
}

exports! {
    /// Why the last call on this thread that failed did so, or NULL. It is valid until the next one fails.
    fn [updraft_last_error]() -> Text {
        Ok(Text(LAST_ERROR.with_borrow(|text| text.as_ref().map_or(ptr::null(), |text| text.as_ptr()))))
    }
}

pub fn note(error: &Error) {
    let text = CString::new(error.to_string().replace('\0', "\\0")).ok();
    // A finalizer may fail while its thread ends.
    _ = LAST_ERROR.try_with(|last| last.replace(text));
}

#[inline]
pub fn guard<R: Returned>(body: impl FnOnce() -> Result<R>) -> R::Raw {
    let error = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(value)) => return value.into_raw(),
        Ok(Err(error)) => error,
        Err(panic) => {
            let text = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref().copied());
            format_err!("Updraft failed: {}", text.unwrap_or("a panic"))
        }
    };
    note(&error);
    R::failed(error)
}

pub trait Param: Sized {
    type Raw;
    fn check(raw: Self::Raw, name: &str) -> Result<Self>;
}

pub trait Returned {
    type Raw;
    fn into_raw(self) -> Self::Raw;
    fn failed(error: Error) -> Self::Raw;
}

#[inline]
fn present<T>(pointer: Option<T>, name: &str) -> Result<T> {
    pointer.ok_or_else(|| format_err!("the argument `{name}` is null"))
}

/// Implements the traits for types that cross as they are, each with its value after a failure.
macro_rules! plain {
    ($([$($generic:tt)*] $ty:ty = $failed:expr;)*) => {$(
        impl<$($generic)*> Param for $ty {
            type Raw = Self;

            #[inline]
            fn check(raw: Self, _: &str) -> Result<Self> {
                Ok(raw)
            }
        }

        impl<$($generic)*> Returned for $ty {
            type Raw = Self;

            #[inline]
            fn into_raw(self) -> Self {
                self
            }

            fn failed(_: Error) -> Self {
                $failed
            }
        }
    )*};
}

plain! {
    [] () = {};
    [] bool = false;
    [] u8 = 0;
    [] u32 = 0;
    [] u64 = 0;
    [] usize = 0;
    [] Text = Text(ptr::null());
    [] Option<Finalizer> = None;
    [T] *const T = ptr::null();
    [T] *mut T = ptr::null_mut();
    [T] Option<&T> = None;
    [T] Option<&mut T> = None;
    [T] Option<Box<T>> = None;
}

/// The same for pointers that may not be null, but are after a failure.
macro_rules! pointers {
    ($($ty:ty),*) => {$(
        impl<T> Param for $ty {
            type Raw = Option<Self>;

            #[inline]
            fn check(raw: Option<Self>, name: &str) -> Result<Self> {
                present(raw, name)
            }
        }

        impl<T> Returned for $ty {
            type Raw = Option<Self>;

            fn into_raw(self) -> Option<Self> {
                Some(self)
            }

            fn failed(_: Error) -> Option<Self> {
                None
            }
        }
    )*};
}

pointers!(&T, &mut T, Box<T>);

pub type Finalizer = extern "C" fn(*mut c_void);

/// A pointer of the host's, with what to call when it is let go.
pub struct HostData(pub *mut c_void, pub Option<Finalizer>);

impl Drop for HostData {
    fn drop(&mut self) {
        self.1.inspect(|finalize| finalize(self.0));
    }
}

/// Lets a store hold what belongs to its thread.
pub struct OfStore<T>(pub T);

// SAFETY: C promises that one thread at a time uses a store and all that is in it.
unsafe impl<T> Send for OfStore<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for OfStore<T> {}

/// A string that ends in a zero.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(pub *const c_char);

impl Text {
    pub fn bytes(&self) -> Result<&[u8]> {
        // SAFETY: C's promise.
        present((!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes()), "text")
    }

    pub fn get(&self) -> Result<&str> {
        Ok(str::from_utf8(self.bytes()?)?)
    }
}

/// Where a result goes. It holds an empty value if the call fails.
pub struct Out<'a, T>(&'a mut T);

impl<'a, T: Default> Param for Out<'a, T> {
    type Raw = Option<&'a mut MaybeUninit<T>>;

    fn check(raw: Self::Raw, name: &str) -> Result<Self> {
        Ok(Self(present(raw, name)?.write(T::default())))
    }
}

impl<T> Out<'_, T> {
    pub fn set(self, value: T) -> Result<()> {
        *self.0 = value;
        Ok(())
    }
}

/// A pointer that the standard does not declare `const`, to what others may be using too.
pub struct Shared<'a, T>(&'a T);

impl<'a, T> Param for Shared<'a, T> {
    type Raw = Option<&'a T>;

    fn check(raw: Self::Raw, name: &str) -> Result<Self> {
        present(raw, name).map(Self)
    }
}

impl<T> std::ops::Deref for Shared<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
    }
}
