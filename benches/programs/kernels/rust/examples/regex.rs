//! Regular expressions: literals, classes and captures, which take different matchers.

use kernels::{kernel, mix, text};
use regex::bytes::{Regex, RegexBuilder};

const PATTERNS: [&str; 4] =
    [r"[a-z]+1[a-z]*", r"tea|note|shin|dot", r"\b(t\w+) (\w+e)\b", r"(?m)^\w{2,4} .*s\.$"];

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().unwrap()
}

kernel!((String, [Regex; 4]), (text(20_000), PATTERNS.map(compile)), |(text, patterns)| {
    let matches = patterns.iter().flat_map(|pattern| pattern.captures_iter(text.as_bytes()));
    matches
        .map(|groups| groups.iter().flatten().map(|group| group.end() as u32).fold(0, mix))
        .fold(0, mix)
});
