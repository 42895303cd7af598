//! Lets a back end write each family of a trait's methods in a file of its own.

/// Implements trait methods by the inherent methods of the same names. `+ allocator` passes the
/// allocator on, and `- allocator` drops it.
macro_rules! forward {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(+ $used:ident)? $(- $unused:ident)? $(-> $result:ty)?;)*) => {$(
        #[inline(always)]
        fn $name(
            &mut self,
            $($argument: $type,)*
            $($used: &mut impl Allocator<Self>)?
            $($unused: &mut impl Allocator<Self>)?
        ) $(-> $result)? {
            $(let _ = $unused;)?
            Assembler::$name(self, $($argument,)* $($used)?)
        }
    )*};
}

pub(super) use forward;
