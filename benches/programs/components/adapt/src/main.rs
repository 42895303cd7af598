//! `adapt MODULE COMPONENT`

use std::error::Error;
use std::{env, fs};

use wasi_preview1_component_adapter_provider as adapter;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let [module, component] = &arguments[..] else {
        return Err("usage: adapt MODULE COMPONENT".into());
    };
    let (name, code) = (
        adapter::WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME,
        adapter::WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER,
    );
    let bytes = wit_component::ComponentEncoder::default()
        .module(&fs::read(module)?)?
        .adapter(name, code)?
        .encode()?;
    Ok(fs::write(component, bytes)?)
}
