//! Names this build by its source, so that stored machine code runs only in the build that made it.
//! The version number does not change with every release.

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "serialize")]
    {
        let mut source = Vec::new();
        for folder in ["src/compiler", "src/isa", "src/module", "src/runtime", "src/vm"] {
            println!("cargo::rerun-if-changed={folder}");
            for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
                let path = entry?.into_path();
                if path.extension().is_some_and(|extension| extension == "rs") {
                    source.extend(std::fs::read(path)?);
                }
            }
        }
        let hash = twox_hash::XxHash3_64::oneshot(&source);
        println!("cargo::rustc-env=UPDRAFT_SOURCE_HASH={hash:016x}");
    }
    Ok(())
}
