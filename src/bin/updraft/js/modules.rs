//! ES modules. Each is a file, and its name is its absolute path.

use std::path::{self, Path};

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Exception, Module, Result};
use url::Url;

use super::native;

pub struct Files;

/// A file is one module by whatever link it is reached.
pub fn name_of(path: &Path) -> String {
    let whole = path.canonicalize().or_else(|_| path::absolute(path));
    whole.as_deref().unwrap_or(path).to_string_lossy().into()
}

pub fn declare<'js>(ctx: &Ctx<'js>, name: &str, source: &str) -> Result<Module<'js>> {
    let module = Module::declare(ctx.clone(), name, source)?;
    module.meta()?.set("url", Url::from_file_path(name).map(String::from).ok())?;
    Ok(module)
}

impl Resolver for Files {
    /// As in d8, a bare name is a path too.
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        base: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        let url = Url::from_file_path(name_of(Path::new(base)))
            .ok()
            .and_then(|base| base.join(name).ok());
        let path = url.filter(|url| url.scheme() == "file").and_then(|url| url.to_file_path().ok());
        let refuse = || {
            Exception::throw_type(
                ctx,
                &format!("cannot import {name:?}: only files can be imported"),
            )
        };
        Ok(name_of(&path.ok_or_else(refuse)?))
    }
}

impl Loader for Files {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        attributes: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        let source = native::read_source(ctx, name)?;
        match attributes.map(|attributes| attributes.get_type()).transpose()?.flatten().as_deref() {
            None => declare(ctx, name, &source),
            Some("json") => declare(
                ctx,
                name,
                &format!("export default JSON.parse({});", serde_json::Value::from(source)),
            ),
            Some(other) => Err(Exception::throw_type(
                ctx,
                &format!("cannot import a module of type {other:?}"),
            )),
        }
    }
}
