//! What the Rust kernels share: their two exports, seeded inputs and a checksum.

/// Exports `setup`, which makes the input, and `run`, which folds the results of some steps over it.
#[macro_export]
macro_rules! kernel {
    ($input:ty, $make:expr, $step:expr) => {
        static INPUT: std::sync::LazyLock<$input> = std::sync::LazyLock::new(|| $make);

        #[unsafe(no_mangle)]
        extern "C" fn setup() -> u32 {
            std::sync::LazyLock::force(&INPUT);
            0
        }

        #[unsafe(no_mangle)]
        extern "C" fn run(steps: u32) -> u32 {
            let step: fn(&$input) -> u32 = $step;
            // Without the shift, equal steps would lose their top bits in the sum.
            (0..steps)
                .fold(0, |sum, _| $crate::mix(sum ^ sum >> 15, step(std::hint::black_box(&INPUT))))
        }
    };
}

pub fn mix(sum: u32, value: u32) -> u32 {
    sum.wrapping_mul(31).wrapping_add(value)
}

/// Reads every byte, in little time beside the work that made them.
pub fn checksum(bytes: &[u8]) -> u32 {
    let (words, rest) = bytes.as_chunks();
    let words = words.iter().map(|word| u32::from_le_bytes(*word));
    words.chain(rest.iter().map(|&byte| byte.into())).fold(0, mix)
}

/// An endless xorshift sequence, the same each time.
pub fn random() -> impl Iterator<Item = u32> {
    let mut state = 0x9e37_79b9_u32;
    std::iter::repeat_with(move || {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        state
    })
}

pub fn random_bytes(length: usize) -> Vec<u8> {
    random().take(length).map(|number| number as u8).collect()
}

/// Made-up words, a few of them common and most of them rare, as in prose.
pub fn text(words: usize) -> String {
    const LETTERS: &[u8; 32] = b"eeetttaaooiinnsshrdlcumwfgypbvk1";
    let word = |bits: u32| {
        (0..2 + bits % 6).map(move |at| LETTERS[(bits >> (4 * at + 3)) as usize % 32] as char)
    };
    let vocabulary: Vec<String> = random().take(4096).map(|bits| word(bits).collect()).collect();
    let pick = |bits: u32| &vocabulary[(bits as usize % 4096) >> ((bits >> 12) % 8)];
    let gap = |bits: u32| if bits >> 28 == 0 { ".\n" } else { " " };
    random().take(words).flat_map(|bits| [pick(bits), gap(bits)]).collect()
}
