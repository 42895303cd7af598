//! Placeholder.
/// A reference.
#[derive(Clone, Debug)]
pub struct AnyRef(pub(super) crate::runtime::gc::Root);
/// A reference.
#[derive(Clone, Debug)]
pub struct ExnRef(pub(super) crate::runtime::gc::Root);
/// A reference.
#[derive(Clone, Debug)]
pub struct ExternRef(pub(super) crate::runtime::gc::Root);
