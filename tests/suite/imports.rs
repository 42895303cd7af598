//! Imports point one way: each folder of `src/` names only the folders below it. Of the
//! engine's, only `runtime/host/` calls the kernel.

use std::fs;
use std::path::{Path, PathBuf};

/// Each folder of the library, with those that it may use.
const LAYERS: [(&str, &[&str]); 11] = [
    ("js", &[]),
    ("script", &["component", "text"]),
    ("wasi", &["component"]),
    ("component", &["text"]),
    ("api", &["text", "module", "isa", "compiler", "runtime", "vm"]),
    ("text", &[]),
    ("module", &["isa", "compiler", "runtime", "vm"]),
    ("isa", &["compiler", "vm"]),
    ("compiler", &["vm"]),
    ("runtime", &["vm"]),
    ("vm", &[]),
];
/// These use what the crate's root exports, and so prove the public API.
const CLIENTS: [&str; 4] = ["component", "js", "script", "wasi"];
const BACK_ENDS: [&str; 4] = ["x64", "aarch64", "riscv64", "arm"];

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let nested = paths.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    nested.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

fn without_comments(source: &str) -> String {
    source.lines().map(|line| line.split("//").next().unwrap()).collect::<Vec<_>>().join("\n")
}

/// The names at the crate's root that `code` uses, from a module `depth` levels below the root.
fn root_names(code: &str, depth: usize) -> Vec<&str> {
    let up_to_root = "super::".repeat(depth);
    // An exported macro's `$crate` is the path by which its user reaches the crate.
    let starts = code.match_indices("crate::").filter(|&(at, _)| !code[..at].ends_with('$'));
    let paths =
        starts.map(|(at, root)| &code[at + root.len()..]).chain(code.split(&up_to_root).skip(1));
    paths.flat_map(first_names).collect()
}

/// The first name of a path, or of each path in a group such as `{a::b, c::{d, e}}`.
fn first_names(path: &str) -> Vec<&str> {
    let mut starts = vec![0];
    let mut level = 0;
    for (at, character) in path.char_indices() {
        level += i32::from(character == '{') - i32::from(character == '}');
        match (level, character) {
            (0, _) => break,
            (1, '{' | ',') => starts.push(at + 1),
            _ => {}
        }
    }
    let is_name = |character: char| character.is_alphanumeric() || character == '_';
    let names =
        starts.into_iter().filter_map(|at| path[at..].trim_start().split(|c| !is_name(c)).next());
    names.filter(|name| !name.is_empty()).collect()
}

/// What the file at `path`, relative to `src/`, uses and must not.
fn violations(path: &Path, source: &str) -> Vec<String> {
    let layer = path.iter().next().unwrap().to_str().unwrap();
    let (_, allowed) = LAYERS.iter().find(|(name, _)| *name == layer).expect("a known folder");
    let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
    let code = without_comments(source);

    let is_public =
        |name: &str| LAYERS.iter().all(|(folder, _)| *folder != name) && name != "diagnostics";
    let mut names = root_names(&code, depth);
    names.retain(|name| {
        !(*name == layer || allowed.contains(name) || CLIENTS.contains(&layer) && is_public(name))
    });
    let is_portable = !CLIENTS.contains(&layer) && !path.starts_with("runtime/host");
    if is_portable {
        names.extend(["libc", "asm!"].into_iter().filter(|name| code.contains(name)));
    }
    // Only the files directly under `isa/` may know of several back ends.
    if path.parent() != Some(Path::new("isa")) {
        let is_foreign = |name: &&str| !path.starts_with(Path::new("isa").join(name));
        names.extend(BACK_ENDS.into_iter().filter(is_foreign).filter(|name| {
            code.match_indices(&format!("{name}::")).any(|(at, _)| !code[..at].ends_with('_'))
        }));
    }
    names.iter().map(|name| format!("src/{} uses {name}", path.display())).collect()
}

#[test]
fn imports_point_one_way() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = Vec::new();
    for file in rust_files(&root) {
        let path = file.strip_prefix(&root).unwrap();
        if !path.starts_with("bin") && path != Path::new("lib.rs") {
            found.extend(violations(path, &fs::read_to_string(&file).unwrap()));
        }
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn each_way_to_import_upwards_is_seen() {
    let cases = [
        ("vm/a.rs", "use crate::runtime::Store;", 1),
        ("runtime/a.rs", "use crate::{vm::{A, B}, api::C,\n module};", 2),
        ("runtime/mod.rs", "fn f() -> super::Engine {}", 1),
        ("compiler/a/b.rs", "use super::super::super::isa; use super::super::c;", 1),
        ("wasi/a.rs", "use crate::{Caller, runtime::Store, diagnostics};", 2),
        ("isa/x64/a.rs", "use crate::isa::{riscv64::A, x64::B};", 1),
        ("runtime/a.rs", "fn f() { libc::getpid(); }", 1),
        ("vm/a.rs", "use crate::vm::A; // unlike crate::api::B", 0),
    ];
    for (path, source, count) in cases {
        assert_eq!(violations(Path::new(path), source).len(), count, "{source}");
    }
}
