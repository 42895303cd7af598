//! The host's two views of a handle.

use std::fmt;
use std::marker::PhantomData;

use super::abi::{ComponentType, Context, Lift, Lower, Place};
use super::call::Destruction;
use super::error::mismatch;
use super::host::Destructors;
use super::state::AnyStore;
use super::types::{ResourceType, Type};
use crate::{AsContextMut, Result, StoreContextMut};

/// A handle to a resource that the host defines: a number, such as a key of a
/// [`ResourceTable`](super::ResourceTable), with the Rust type that names the resource's.
pub struct Resource<T> {
    rep: u32,
    is_owned: bool,
    ty: PhantomData<fn() -> T>,
}

impl<T> Resource<T> {
    /// An `own` handle.
    pub fn new_own(rep: u32) -> Self {
        Self { rep, is_owned: true, ty: PhantomData }
    }

    /// A `borrow` handle.
    pub fn new_borrow(rep: u32) -> Self {
        Self { rep, is_owned: false, ty: PhantomData }
    }

    /// The host's number for the resource. No guest sees it.
    pub fn rep(&self) -> u32 {
        self.rep
    }

    /// Whether it is an `own` handle.
    pub fn owned(&self) -> bool {
        self.is_owned
    }
}

impl<T> fmt::Debug for Resource<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resource").field("rep", &self.rep).field("owned", &self.is_owned).finish()
    }
}

impl<T: 'static> ComponentType for Resource<T> {
    fn matches(ty: &Type) -> bool {
        matches!(ty, Type::Own(of) | Type::Borrow(of) if *of == ResourceType::host::<T>())
    }
}

impl<T: 'static> Lift for Resource<T> {
    #[inline]
    fn lift(cx: &mut Context<'_>, ty: &Type, at: Place) -> Result<Self> {
        let (_, rep) = cx.lift_handle(ty, at)?;
        Ok(Self { rep, is_owned: matches!(ty, Type::Own(_)), ty: PhantomData })
    }
}

impl<T: 'static> Lower for Resource<T> {
    #[inline]
    fn lower(&self, cx: &mut Context<'_>, ty: &Type, at: Place) -> Result<()> {
        check_may_pass(self.is_owned, ty)?;
        cx.lower_handle(ty, at, (ResourceType::host::<T>(), self.rep))
    }
}

fn check_may_pass(is_owned: bool, ty: &Type) -> Result<()> {
    match ty {
        Type::Own(_) if !is_owned => Err(mismatch("a borrowed resource cannot be given away")),
        _ => Ok(()),
    }
}

/// A handle to a resource of any type, such as one that a guest defines.
///
/// One that is owned lives until it is given to a guest or [dropped](Self::resource_drop), or the
/// store is. One that is borrowed ends with its call. Using a copy after that is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResourceAny {
    number: u64,
    ty: ResourceType,
    is_owned: bool,
}

impl ResourceAny {
    /// An owned handle to the host's resource with this type and number.
    pub fn new_own(mut store: impl AsContextMut, ty: ResourceType, rep: u32) -> Result<Self> {
        if !ty.is_of_host() {
            return Err(mismatch("only a guest makes resources of its own types"));
        }
        let number = store.as_context_mut().state().give_to_host(ty, rep, true)?;
        Ok(Self { number, ty, is_owned: true })
    }

    /// The same for a typed handle, which must be owned.
    pub fn try_from_resource<T: 'static>(
        resource: Resource<T>,
        store: impl AsContextMut,
    ) -> Result<Self> {
        let ty = ResourceType::host::<T>();
        check_may_pass(resource.is_owned, &Type::Own(ty))?;
        Self::new_own(store, ty, resource.rep)
    }

    /// Exchanges this handle for a typed one.
    pub fn try_into_resource<T: 'static>(
        self,
        mut store: impl AsContextMut,
    ) -> Result<Resource<T>> {
        if self.ty != ResourceType::host::<T>() {
            return Err(mismatch("the resource is of another type"));
        }
        let rep = store.as_context_mut().state().take_from_host(self.number)?.rep;
        Ok(Resource { rep, is_owned: self.is_owned, ty: PhantomData })
    }

    /// The host's number for a resource of one of its own types.
    pub fn rep(&self, mut store: impl AsContextMut) -> Result<u32> {
        if !self.ty.is_of_host() {
            return Err(mismatch("the resource is a guest's"));
        }
        Ok(store.as_context_mut().state().host_handle(self.number)?.rep)
    }

    /// The resource's type.
    pub fn ty(&self) -> ResourceType {
        self.ty
    }

    /// Whether it is an `own` handle.
    pub fn owned(&self) -> bool {
        self.is_owned
    }

    /// Drops the handle, and if it is owned runs the resource's destructor.
    pub fn resource_drop(self, mut store: impl AsContextMut) -> Result<()> {
        let mut store = store.as_context_mut();
        self.release(&mut store)?.map_or(Ok(()), |destruction| destruction.run(&mut store))
    }

    /// Does all but run a guest's destructor.
    pub(super) fn release<T>(
        self,
        store: &mut StoreContextMut<'_, T>,
    ) -> Result<Option<Destruction>> {
        let rep = store.state().take_from_host(self.number)?.rep;
        if !self.is_owned {
            return Ok(None);
        }
        if let Some(resource) = store.state().guest_resource(self.ty) {
            return Ok(Some(Destruction { resource, rep, caller: None }));
        }
        let mut known = store.state().host_destructors.iter();
        let found =
            known.find_map(|of| of.downcast_ref::<Destructors<T>>()?.get(&self.ty).cloned());
        found.map_or(Ok(()), |destructor| destructor(store.as_context_mut(), rep)).map(|()| None)
    }
}

impl ComponentType for ResourceAny {
    fn matches(ty: &Type) -> bool {
        matches!(ty, Type::Own(_) | Type::Borrow(_))
    }
}

impl Lift for ResourceAny {
    fn lift(cx: &mut Context<'_>, ty: &Type, at: Place) -> Result<Self> {
        let (is_owned, (ty, rep)) = (matches!(ty, Type::Own(_)), cx.lift_handle(ty, at)?);
        Ok(Self { number: cx.store.state().give_to_host(ty, rep, is_owned)?, ty, is_owned })
    }
}

impl Lower for ResourceAny {
    fn lower(&self, cx: &mut Context<'_>, ty: &Type, at: Place) -> Result<()> {
        check_may_pass(self.is_owned, ty)?;
        let rep = cx.store.state().host_handle(self.number)?.rep;
        cx.lower_handle(ty, at, (self.ty, rep))?;
        match ty {
            Type::Own(_) => cx.store.state().take_from_host(self.number).map(drop),
            _ => cx.store.state().borrow_from_host(self.number).map(drop),
        }
    }
}
