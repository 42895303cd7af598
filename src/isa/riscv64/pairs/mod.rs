//! SIMD on cores without the vector extension, where a v128 is a pair of scalar registers.

mod moves;
