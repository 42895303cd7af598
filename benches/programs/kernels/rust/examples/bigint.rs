//! Big integers: a 1,024-bit modular power, then a long product and its decimal digits.

use kernels::{checksum, kernel, random_bytes};
use num_bigint::BigUint;

kernel!(BigUint, BigUint::from_bytes_le(&random_bytes(128)), |number| {
    let power = (number / 3_u32).modpow(number, &(number * 2_u32 + 1_u32));
    checksum(power.pow(40).to_string().as_bytes())
});
