//! The standard library's sorts: unstable on numbers, stable on words.

use kernels::{checksum, kernel, mix, random, text};

kernel!((Vec<u32>, String), (random().take(50_000).collect(), text(5_000)), |(numbers, text)| {
    let mut numbers = numbers.clone();
    numbers.sort_unstable();
    let mut words: Vec<_> = text.split(' ').collect();
    words.sort();
    numbers.into_iter().chain(words.iter().map(|word| checksum(word.as_bytes()))).fold(0, mix)
});
