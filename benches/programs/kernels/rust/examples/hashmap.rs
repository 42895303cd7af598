//! The standard library's hash table, with SipHash: counts words, then inserts and removes numbers.

use kernels::{kernel, mix, random, text};
use std::hash::{BuildHasherDefault, DefaultHasher};

/// Has a fixed seed, so that every run probes the same slots.
type HashMap<K, V> = std::collections::HashMap<K, V, BuildHasherDefault<DefaultHasher>>;

kernel!(String, text(20_000), |text| {
    let mut counts = HashMap::<&str, u32>::default();
    for word in text.split_ascii_whitespace() {
        *counts.entry(word).or_default() += 1;
    }
    let mut numbers = HashMap::default();
    let mut sum = counts.values().map(|count| count * count).sum();
    for number in random().take(20_000) {
        numbers.insert(number % 8192, number);
        sum = mix(sum, numbers.remove(&(number >> 19)).unwrap_or(0));
    }
    sum
});
