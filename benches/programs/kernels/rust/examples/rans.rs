//! An entropy coder, there and back: order-0 rANS with two interleaved states.

use kernels::{checksum, kernel, mix, text};

const BITS: u32 = 12;
const LOWEST_STATE: u32 = 1 << 23;

/// The slots of one symbol, among `1 << BITS`.
#[derive(Clone, Copy)]
struct Share {
    start: u32,
    size: u32,
}

fn model(bytes: &[u8]) -> [Share; 256] {
    let mut counts = [0_u32; 256];
    for &byte in bytes {
        counts[byte as usize] += 1;
    }
    let mut end = 0;
    counts.map(|count| {
        let size = (count * ((1 << BITS) - 256)).div_ceil(bytes.len() as u32);
        end += size;
        Share { start: end - size, size }
    })
}

#[inline(never)]
fn encode(bytes: &[u8], shares: &[Share; 256]) -> ([u32; 2], Vec<u8>) {
    let (mut states, mut packed) = ([LOWEST_STATE; 2], Vec::new());
    for pair in bytes.as_chunks::<2>().0.iter().rev() {
        for (state, &byte) in states.iter_mut().zip(pair).rev() {
            let Share { start, size } = shares[byte as usize];
            while *state >= (LOWEST_STATE >> BITS << 8) * size {
                packed.push(*state as u8);
                *state >>= 8;
            }
            *state = ((*state / size) << BITS) + *state % size + start;
        }
    }
    (states, packed)
}

#[inline(never)]
fn decode(
    mut states: [u32; 2],
    mut packed: Vec<u8>,
    shares: &[Share; 256],
    length: usize,
) -> Vec<u8> {
    let mut symbols = [0; 1 << BITS];
    for (symbol, share) in shares.iter().enumerate() {
        symbols[share.start as usize..][..share.size as usize].fill(symbol as u8);
    }
    let mut bytes = vec![0; length];
    for pair in bytes.as_chunks_mut::<2>().0 {
        for (state, byte) in states.iter_mut().zip(pair) {
            let slot = *state % (1 << BITS);
            *byte = symbols[slot as usize];
            let Share { start, size } = shares[*byte as usize];
            *state = size * (*state >> BITS) + slot - start;
            while *state < LOWEST_STATE {
                *state = *state << 8 | u32::from(packed.pop().unwrap());
            }
        }
    }
    bytes
}

kernel!(String, text(20_000), |text| {
    let bytes = &text.as_bytes()[..1 << 16];
    let shares = model(bytes);
    let (states, packed) = encode(bytes, &shares);
    let sum = checksum(&packed);
    assert!(decode(states, packed, &shares, bytes.len()) == bytes);
    mix(sum, states[0] ^ states[1])
});
