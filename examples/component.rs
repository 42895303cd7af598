//! A host for a component. `wit/` has the world, and `guest/` a guest in Rust, which this builds.
//!
//! ```sh
//! rustup target add wasm32-wasip2
//! cargo run --example component
//! ```

use std::process::Command;

use updraft::component::{Component, Linker, Resource, ResourceTable, bindgen};
use updraft::wasi::{WasiCtx, WasiCtxBuilder, p2};
use updraft::{Engine, Result, Store, bail};

use self::example::indexer::library;
use self::exports::example::indexer::search::QueryError;

bindgen!({
    path: "examples/wit",
    imports: { default: trappable },
    with: { "example:indexer/library.document": Document },
});

pub(crate) struct Document {
    title: &'static str,
    lines: std::str::Lines<'static>,
}

struct Host {
    documents: ResourceTable,
    /// Rust's standard library imports WASI.
    wasi: WasiCtx,
}

impl library::Host for Host {
    fn log(&mut self, message: String) -> Result<()> {
        println!("the guest says: {message}");
        Ok(())
    }
}

impl library::HostDocument for Host {
    fn title(&mut self, document: Resource<Document>) -> Result<String> {
        Ok(self.documents.get(&document)?.title.into())
    }

    fn next_line(&mut self, document: Resource<Document>) -> Result<Option<String>> {
        Ok(self.documents.get_mut(&document)?.lines.next().map(Into::into))
    }

    fn drop(&mut self, document: Resource<Document>) -> Result<()> {
        self.documents.delete(document)?;
        Ok(())
    }
}

fn main() -> Result<()> {
    let engine = Engine::default();
    let component = Component::from_file(&engine, build_guest()?)?;
    let mut linker = Linker::new(&engine);
    Indexer::add_to_linker(&mut linker, |host: &mut Host| host)?;
    p2::add_to_linker(&mut linker, |host| &mut host.wasi)?;

    let wasi = WasiCtxBuilder::new().inherit_stderr().build();
    let mut store = Store::new(&engine, Host { documents: ResourceTable::new(), wasi });
    let indexer = Indexer::instantiate(&mut store, &component, &linker)?;
    let indices = indexer.example_indexer_search().index();

    let index = indices.call_constructor(&mut store)?;
    for (title, text) in [
        ("weather", "Warm air rises.\nCold air sinks."),
        ("flight", "A glider rises in an updraft."),
    ] {
        let document = store.data_mut().documents.push(Document { title, lines: text.lines() })?;
        indices.call_add(&mut store, index, Resource::new_borrow(document.rep()))?;
        store.data_mut().documents.delete(document)?;
    }

    let hits = indices.call_find(&mut store, index, "Rises")??;
    println!("{hits:?}");
    assert_eq!(
        hits.iter().map(|hit| hit.title.as_str()).collect::<Vec<_>>(),
        ["weather", "flight"]
    );
    let missing = indices.call_find(&mut store, index, "rain")?;
    assert!(matches!(missing, Err(QueryError::UnknownWord(word)) if word == "rain"));
    index.resource_drop(&mut store)
}

fn build_guest() -> Result<String> {
    let root = env!("CARGO_MANIFEST_DIR");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build",
        "--release",
        "--target=wasm32-wasip2",
        "--target-dir",
        &format!("{root}/target/guests"),
    ]);
    if !cargo.current_dir(format!("{root}/examples/guest")).status()?.success() {
        bail!("the guest did not build");
    }
    Ok(format!("{root}/target/guests/wasm32-wasip2/release/indexer.wasm"))
}
