//! `Module`, `validate` and `compile`.

use rquickjs::{ArrayBuffer, IntoJs, Result, Value};

use crate::js::idl::{self, Call};
use crate::js::members::Members;
use crate::js::quickjs;
use crate::js::strings::{self, Builtin};
use crate::js::wrapper::{Compiled, Kind};
use crate::{ExternType, GlobalType, ImportType, Module, Mutability};

/// What a module counts for, with its machine code, for each byte of its binary.
const BYTES_FOR_EACH: usize = 3;

pub fn define(namespace: &Members<'_, '_>) -> Result<()> {
    namespace.method("validate", 1, validate)?.method("compile", 1, compile)?;
    let (_, statics) = namespace.interface("Module", 1, construct)?;
    statics.method("exports", 1, exports)?.method("imports", 1, imports)?;
    statics.method("customSections", 2, custom_sections).map(drop)
}

/// An import that the binding supplies itself.
pub enum Supplied {
    Builtin(Builtin),
    Constant,
}

impl Compiled {
    pub fn supplied(&self, import: &ImportType<'_>) -> Option<Supplied> {
        if self.string_constants.as_deref() == Some(import.module()) {
            return Some(Supplied::Constant);
        }
        let is_builtin = self.has_string_builtins && import.module() == strings::MODULE;
        is_builtin
            .then(|| Builtin::named(self.module.engine(), import.name()).map(Supplied::Builtin))?
    }

    fn check_supplied(&self) -> std::result::Result<(), String> {
        for import in self.module.imports() {
            let supplied = match self.supplied(&import) {
                Some(Supplied::Builtin(builtin)) => ExternType::Func(builtin.ty),
                Some(Supplied::Constant) => {
                    ExternType::Global(GlobalType::new(strings::STRING, Mutability::Const))
                }
                None => continue,
            };
            if !supplied.matches(&import.ty()) {
                let (module, name, ty) = (import.module(), import.name(), import.ty());
                return Err(format!("{module:?}.{name:?} is imported as {ty}, but is {supplied}"));
            }
        }
        Ok(())
    }
}

/// The arguments of anything that compiles.
pub struct Source {
    binary: Vec<u8>,
    builtins: Vec<String>,
    string_constants: Option<String>,
}

impl Source {
    pub fn of<'js>(call: &Call<'_, 'js>, options: &Value<'js>) -> Result<Self> {
        let binary = call.bytes(&call.argument(0))?;
        let builtins =
            call.member(options, "builtins")?.map(|names| call.sequence(&names)).transpose()?;
        let builtins = builtins.iter().flatten().map(idl::string).collect::<Result<_>>()?;
        let constants =
            call.member(options, "importedStringConstants")?.filter(|name| !name.is_null());
        Ok(Self {
            binary,
            builtins,
            string_constants: constants.as_ref().map(idl::string).transpose()?,
        })
    }

    /// The inner error says why the options do not fit the module.
    fn load(
        self,
        load: impl FnOnce(Vec<u8>) -> crate::Result<Module>,
    ) -> crate::Result<std::result::Result<Compiled, String>> {
        let Self { binary, mut builtins, string_constants } = self;
        let has_string_builtins = builtins.iter().any(|name| name == "js-string");
        let compiled = Compiled { module: load(binary)?, has_string_builtins, string_constants };
        builtins.sort();
        if let Some(pair) = builtins.windows(2).find(|pair| pair[0] == pair[1]) {
            return Ok(Err(format!("the builtins {:?} are named twice", pair[0])));
        }
        Ok(compiled.check_supplied().map(|()| compiled))
    }

    fn compile<'js>(self, call: &Call<'_, 'js>) -> Result<Kind<'js>> {
        call.owe(self.binary.len().saturating_mul(BYTES_FOR_EACH));
        call.collect_if_due();
        let compile = call.compile.borrow().clone();
        let compiled = call.or_raise(self.load(|binary| compile(binary)))?;
        compiled.map(Kind::Module).map_err(|why| call.throw("CompileError", why))
    }

    /// A promise of the module, which is compiled at once.
    pub fn promise<'js>(self, call: &Call<'_, 'js>) -> Result<Value<'js>> {
        quickjs::settled(&call.new_wrapper(self.compile(call)?, Some(call.known("Module")))?, false)
    }
}

pub fn unwrap<'js>(call: &Call<'_, 'js>, value: &Value<'js>) -> Result<Compiled> {
    call.unwrap(value, "Module", |kind| {
        if let Kind::Module(compiled) = kind { Some(compiled) } else { None }
    })
}

fn validate<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let source = Source::of(call, &call.argument(1))?;
    let is_valid = if source.builtins.is_empty() && source.string_constants.is_none() {
        Module::validate(&call.engine, &source.binary).is_ok()
    } else {
        matches!(source.load(|binary| Module::from_vec(&call.engine, binary)), Ok(Ok(_)))
    };
    is_valid.into_js(&call.ctx)
}

fn compile<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    call.promised(|| Source::of(call, &call.argument(1))?.promise(call))
}

fn construct<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let source = Source::of(call, &call.argument(1))?;
    call.new_wrapper(source.compile(call)?, Some(call.prototype()?))
}

fn kind_name(ty: &ExternType) -> &'static str {
    match ty {
        ExternType::Func(_) => "function",
        ExternType::Table(_) => "table",
        ExternType::Memory(_) => "memory",
        ExternType::Global(_) => "global",
        ExternType::Tag(_) => "tag",
    }
}

fn exports<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let (compiled, text) = (unwrap(call, &call.argument(0))?, |text: &str| text.into_js(&call.ctx));
    call.array(compiled.module.exports().map(|export| {
        call.record([("name", text(export.name())?), ("kind", text(kind_name(&export.ty()))?)])
    }))
}

fn imports<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let (compiled, text) = (unwrap(call, &call.argument(0))?, |text: &str| text.into_js(&call.ctx));
    let imports = compiled.module.imports().filter(|import| compiled.supplied(import).is_none());
    call.array(imports.map(|import| {
        let kind = text(kind_name(&import.ty()))?;
        call.record([
            ("module", text(import.module())?),
            ("name", text(import.name())?),
            ("kind", kind),
        ])
    }))
}

fn custom_sections<'js>(call: &Call<'_, 'js>) -> Result<Value<'js>> {
    let compiled = unwrap(call, &call.argument(0))?;
    // A name with a lone surrogate is that of no section.
    let name =
        call.required(1)?.get::<rquickjs::Coerced<rquickjs::String<'js>>>()?.0.to_string().ok();
    let sections = name.iter().flat_map(|name| compiled.module.custom_sections(name));
    call.array(
        sections.map(|bytes| Ok(ArrayBuffer::new_copy(call.ctx.clone(), bytes)?.into_value())),
    )
}
