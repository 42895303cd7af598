//! The text format, as the library, the script runner and the shell all read it: the `wast` crate,
//! with the forms that it lacks. Its types show here, so none of this is promised to stay.

mod source;
mod tokens;
mod unfold;

pub use source::{Lines, Source, encode, to_binary};
pub use tokens::{lexer, tokens};
