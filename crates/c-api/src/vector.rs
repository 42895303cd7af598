//! The standard's vectors. Their memory is the C library's, so a host may lower `size`.

use std::{mem, ptr, slice};

use updraft::{Result, format_err};

/// A type for which zero bytes are a value that needs no drop.
///
/// # Safety
/// That must be so.
pub unsafe trait Element: Clone {}

/// `char` in C.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Byte(u8);

// SAFETY: any bits are a byte.
unsafe impl Element for Byte {}
// SAFETY: zero is `None`.
unsafe impl<T: Clone> Element for Option<Box<T>> {}

#[repr(C)]
pub struct Vector<T: Element> {
    size: usize,
    data: *mut T,
}

pub type Bytes = Vector<Byte>;
pub type Pointers<T> = Vector<Option<Box<T>>>;

impl<T: Element> Vector<T> {
    pub fn zeroed(size: usize) -> Result<Self> {
        if size == 0 {
            return Ok(Self::default());
        }
        // SAFETY: it takes any numbers.
        let data = unsafe { libc::calloc(size, size_of::<T>()) }.cast::<T>();
        if data.is_null() {
            Err(format_err!("cannot allocate a vector of {size} elements"))
        } else {
            Ok(Self { size, data })
        }
    }

    /// # Safety
    /// `data` must be null or hold `size` elements, which this takes over.
    pub unsafe fn moved(size: usize, data: *const T) -> Result<Self> {
        if size != 0 && data.is_null() {
            return Err(format_err!("the argument `data` is null"));
        }
        let new = Self::zeroed(size)?;
        // SAFETY: the caller's promise, and there is room.
        unsafe { ptr::copy_nonoverlapping(data, new.data, size) };
        Ok(new)
    }

    pub fn of(items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> Result<Self> {
        let items = items.into_iter();
        let new = Self::zeroed(items.len())?;
        // SAFETY: each index is within the room.
        (0..new.size)
            .zip(items)
            .for_each(|(index, item)| unsafe { new.data.add(index).write(item) });
        Ok(new)
    }

    /// Over memory that is not the vector's own.
    pub fn borrowing(items: &mut [T]) -> mem::ManuallyDrop<Self> {
        mem::ManuallyDrop::new(Self { size: items.len(), data: items.as_mut_ptr() })
    }

    /// The elements, which may be uninitialized if C has made the vector for results.
    #[inline]
    pub fn room(&self) -> *mut [T] {
        let is_absent = self.data.is_null();
        ptr::slice_from_raw_parts_mut(
            if is_absent { ptr::dangling_mut() } else { self.data },
            if is_absent { 0 } else { self.size },
        )
    }

    #[inline]
    pub fn items(&self) -> &[T] {
        // SAFETY: C's promise.
        unsafe { &*self.room() }
    }
}

impl<T: Clone> Pointers<T> {
    pub fn boxing(items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> Result<Self> {
        Self::of(items.into_iter().map(|item| Some(Box::new(item))))
    }

    pub fn all(&self) -> Result<Vec<&T>> {
        self.items()
            .iter()
            .map(Option::as_deref)
            .collect::<Option<_>>()
            .ok_or_else(|| format_err!("the vector has a null"))
    }
}

impl Bytes {
    pub fn copied(bytes: &[u8]) -> Result<Self> {
        // SAFETY: bytes need no owner.
        unsafe { Self::moved(bytes.len(), bytes.as_ptr().cast()) }
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: a `Byte` is a `u8`.
        unsafe { slice::from_raw_parts(self.items().as_ptr().cast(), self.items().len()) }
    }
}

impl<T: Element> Default for Vector<T> {
    fn default() -> Self {
        Self { size: 0, data: ptr::null_mut() }
    }
}

impl<T: Element> Clone for Vector<T> {
    fn clone(&self) -> Self {
        Self::of(self.items().iter().cloned()).expect("out of memory")
    }
}

impl<T: Element> Drop for Vector<T> {
    fn drop(&mut self) {
        // SAFETY: the vector owns its elements, and `calloc` gave their memory.
        unsafe {
            self.room().drop_in_place();
            libc::free(self.data.cast());
        }
    }
}

/// Exports the functions of a vector type.
macro_rules! vectors {
    ($($name:tt: $element:ty,)*) => {$(
        #[cfg(test)]
        inventory::submit!($crate::headers::VectorOf(<$element as $crate::headers::CType>::spelling));

        exports! {
            fn [wasm_ $name _vec_new_empty](out: $crate::boundary::Out<'_, $crate::vector::Vector<$element>>) {
                out.set(Default::default())
            }

            fn [wasm_ $name _vec_new_uninitialized](out: $crate::boundary::Out<'_, $crate::vector::Vector<$element>>, size: usize) {
                out.set($crate::vector::Vector::zeroed(size)?)
            }

            fn [wasm_ $name _vec_new](out: $crate::boundary::Out<'_, $crate::vector::Vector<$element>>, size: usize, data: *const $element) {
                // SAFETY: C's promise.
                out.set(unsafe { $crate::vector::Vector::moved(size, data) }?)
            }

            fn [wasm_ $name _vec_copy](out: $crate::boundary::Out<'_, $crate::vector::Vector<$element>>, vector: &$crate::vector::Vector<$element>) {
                out.set(vector.clone())
            }

            fn [wasm_ $name _vec_delete](vector: Option<&mut $crate::vector::Vector<$element>>) {
                drop(vector.map(std::mem::take));
                Ok(())
            }
        }
    )*};
}

vectors! {
    byte: Byte,
}
