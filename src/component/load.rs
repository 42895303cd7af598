//! Validates a component's binary, and turns it and those nested in it into [`Definition`]s.

use std::ops::Range;

use wasmparser::types::TypesRef;
use wasmparser::{
    CanonicalFunction, CanonicalOption, Chunk, ComponentAlias, ComponentExternalKind,
    ComponentInstance, ComponentOuterAliasKind, ComponentType, ExternalKind, Parser, Payload,
    Validator, WasmFeatures,
};

use super::convert::Converter;
use super::definition::*;
use super::error::{ComponentError, printable};
use super::item_type::ComponentItem;
use super::names::Named;
use crate::{Engine, Module, Result};

/// Validation here takes any core module. The engine then loads each by its own settings.
const FEATURES: WasmFeatures = WasmFeatures::WASM3
    .union(WasmFeatures::THREADS)
    .union(WasmFeatures::LEGACY_EXCEPTIONS)
    .union(WasmFeatures::CUSTOM_PAGE_SIZES)
    .union(WasmFeatures::WIDE_ARITHMETIC)
    .union(WasmFeatures::COMPONENT_MODEL)
    .union(WasmFeatures::CM_IMPLEMENTS);

const ASYNC: WasmFeatures = WasmFeatures::CM_ASYNC
    .union(WasmFeatures::CM_ASYNC_STACKFUL)
    .union(WasmFeatures::CM_MORE_ASYNC_BUILTINS)
    .union(WasmFeatures::CM_ERROR_CONTEXT);

pub(super) struct Loaded {
    pub engine: Engine,
    /// Inner ones come first, so the last is the whole.
    pub definitions: Vec<Definition>,
    pub modules: Vec<Module>,
    pub imports: Named<ComponentItem>,
    pub exports: Named<ComponentItem>,
    /// The binary with its core modules cut out.
    #[cfg_attr(not(feature = "serialize"), expect(dead_code, reason = "only storing reads it"))]
    pub skeleton: Vec<u8>,
}

/// Gives the core module that has this range in the binary, and how many bytes of the input it took.
pub(super) type NextModule<'a> = dyn FnMut(Range<usize>) -> Result<(Module, usize)> + 'a;

/// A component whose end has not been read yet.
struct Open {
    parser: Parser,
    steps: Vec<Step>,
    converter: Converter,
    imports: Vec<String>,
    exports: Vec<(String, (Sort, u32))>,
    /// How many types, instances and functions the steps so far have added.
    types: u32,
    instances: u32,
    functions: u32,
}

/// `input` is a binary or a skeleton.
pub(super) fn load(
    engine: &Engine,
    mut input: &[u8],
    next_module: &mut NextModule<'_>,
) -> Result<Loaded> {
    let mut parser = Parser::new(0);
    parser.set_features(FEATURES);
    let (mut validator, mut open) =
        (Validator::new_with_features(FEATURES), vec![Open::new(parser)]);
    let (mut definitions, mut modules, mut skeleton) = (Vec::new(), Vec::new(), Vec::new());
    loop {
        let (is_root, current) =
            (open.len() == 1, open.last_mut().expect("the root ends the loop"));
        let Chunk::Parsed { payload, consumed } =
            current.parser.parse(input, true).map_err(refusal)?
        else {
            unreachable!("the parser knows that no more is to come")
        };
        skeleton.extend(input.split_off(..consumed).expect("the parser read as much"));
        match &payload {
            Payload::Version { encoding: wasmparser::Encoding::Module, .. } if is_root => {
                return Err(ComponentError::Invalid("this is a core module".into()).into());
            }
            Payload::End(offset) => {
                let mut ended = open.pop().expect("it was open");
                let types = validator.types(0).expect("it was open");
                let interface = is_root.then(|| ended.interface(engine, types));
                validator.end(*offset).map_err(refusal)?;
                definitions.push(ended.into_definition());
                match interface {
                    Some([imports, exports]) => {
                        let engine = engine.clone();
                        return Ok(Loaded {
                            engine,
                            definitions,
                            modules,
                            imports,
                            exports,
                            skeleton,
                        });
                    }
                    None => open
                        .last_mut()
                        .expect("not the root")
                        .steps
                        .push(Step::Component(definitions.len() - 1)),
                }
                continue;
            }
            _ => _ = validator.payload(&payload).map_err(refusal)?,
        }
        match payload {
            Payload::ComponentSection { parser, .. } => open.push(Open::new(parser)),
            Payload::ModuleSection { parser, unchecked_range: range } => {
                let (module, taken) = next_module(range.start as usize..range.end as usize)?;
                for payload in parser.parse_all(module.binary()) {
                    payload
                        .and_then(|payload| validator.payload(&payload).map(drop))
                        .map_err(refusal)?;
                }
                input = &input[taken..];
                current.steps.push(Step::Module(modules.len()));
                modules.push(module);
            }
            payload => {
                let types = validator.types(0).expect("a component is open");
                current.section(engine, types, payload).map_err(refusal)?;
                current.bind_resources(types);
            }
        }
    }
}

fn refusal(error: wasmparser::Error) -> ComponentError {
    let message = format!("{} (at offset {:#x})", printable(error.message()), error.offset());
    let Some(missing) = error.missing_wasm_feature() else {
        return ComponentError::Invalid(message);
    };
    let needs = match missing.intersects(ASYNC) {
        true => "the async ABI of WASI 0.3",
        false => "a proposal that is later than WASI 0.2",
    };
    ComponentError::Unsupported(format!(
        "the component needs {needs}, which is not supported: {message}"
    ))
}

impl Open {
    fn new(parser: Parser) -> Self {
        let (steps, imports, exports) = (Vec::new(), Vec::new(), Vec::new());
        let converter = Converter::default();
        Self { parser, steps, converter, imports, exports, types: 0, instances: 0, functions: 0 }
    }

    /// Adds the steps of a section that has been validated.
    fn section(
        &mut self,
        engine: &Engine,
        types: TypesRef<'_>,
        payload: Payload<'_>,
    ) -> wasmparser::Result<()> {
        match payload {
            Payload::ComponentImportSection(imports) => {
                for import in imports {
                    let (name, kind) = import.map(|import| (import.name.name, import.ty.kind()))?;
                    self.imports.push(name.into());
                    self.steps.push(Step::Import(sort(kind), name.into()));
                }
            }
            Payload::ComponentExportSection(exports) => {
                for export in exports {
                    let (name, sort, index) =
                        export.map(|e| (e.name.name, sort(e.kind), e.index))?;
                    self.exports.push((name.into(), (sort, index)));
                    self.steps.push(Step::Outer { sort, levels: 0, index });
                }
            }
            Payload::ComponentTypeSection(section) => {
                for ty in section {
                    self.steps.push(match ty? {
                        ComponentType::Resource { dtor, .. } => Step::Resource { destructor: dtor },
                        _ => Step::Type,
                    });
                }
            }
            Payload::InstanceSection(section) => {
                section
                    .into_iter()
                    .try_for_each(|i| i.map(|i| self.steps.push(core_instance(i))))?;
            }
            Payload::ComponentInstanceSection(section) => {
                section.into_iter().try_for_each(|i| i.map(|i| self.steps.push(instance(i))))?;
            }
            Payload::ComponentAliasSection(section) => {
                section.into_iter().try_for_each(|a| a.map(|a| self.steps.extend(alias(a))))?;
            }
            Payload::ComponentCanonicalSection(section) => {
                for function in section {
                    let step = self.canonical(engine, types, function?);
                    self.steps.push(step);
                }
            }
            _ => {}
        }
        self.functions = types.component_function_count();
        Ok(())
    }

    fn canonical(
        &mut self,
        engine: &Engine,
        types: TypesRef<'_>,
        function: CanonicalFunction,
    ) -> Step {
        let mut type_of =
            |index| self.converter.function(types, types.component_function_at(index));
        match function {
            CanonicalFunction::Lift { core_func_index: function, options: list, .. } => {
                self.functions += 1;
                Step::Lift { function, ty: type_of(self.functions - 1), options: options(&list) }
            }
            CanonicalFunction::Lower { func_index: function, options: list } => {
                let ty = type_of(function);
                let signature = Signature::lowered(engine, &ty);
                Step::Lower { function, ty, options: options(&list), signature }
            }
            CanonicalFunction::ResourceNew { resource } => Step::ResourceNew(resource),
            CanonicalFunction::ResourceDrop { resource } => Step::ResourceDrop(resource),
            CanonicalFunction::ResourceRep { resource } => Step::ResourceRep(resource),
            _ => unreachable!("validation refuses the built-ins of later proposals"),
        }
    }

    /// A type can name only a resource that is among the types, or that an instance exports.
    fn bind_resources(&mut self, types: TypesRef<'_>) {
        let (type_count, instance_count) =
            (types.component_type_count(), types.component_instance_count());
        for index in std::mem::replace(&mut self.types, type_count)..type_count {
            let slot = self.converter.unbound_slot(types.component_any_type_at(index));
            let from = (Sort::Type, index);
            self.steps.extend(slot.map(|slot| Step::Bind { slot, from, path: Vec::new() }));
        }
        for index in std::mem::replace(&mut self.instances, instance_count)..instance_count {
            let from = (Sort::Instance, index);
            let bind = &mut |slot, path| self.steps.push(Step::Bind { slot, from, path });
            self.converter.unbound_slots(types, types.component_instance_at(index), &[], bind);
        }
    }

    /// The types of the imports and of the exports.
    fn interface(&mut self, engine: &Engine, types: TypesRef<'_>) -> [Named<ComponentItem>; 2] {
        let mut convert = |item: Option<&wasmparser::component_types::ComponentItem>| {
            self.converter.item(engine, types, item.expect("it was validated").ty)
        };
        let imports =
            self.imports.iter().map(|n| (&n[..], convert(types.component_item_for_import(n))));
        let imports = imports.collect();
        let exports =
            self.exports.iter().map(|(n, _)| (&n[..], convert(types.component_item_for_export(n))));
        [imports, exports.collect()]
    }

    fn into_definition(self) -> Definition {
        let exports = self.exports.iter().map(|(name, item)| (&name[..], *item)).collect();
        Definition { steps: self.steps, slots: self.converter.slot_count(), exports }
    }
}

fn sort(kind: ComponentExternalKind) -> Sort {
    match kind {
        ComponentExternalKind::Module => Sort::Module,
        ComponentExternalKind::Func => Sort::Func,
        ComponentExternalKind::Type => Sort::Type,
        ComponentExternalKind::Instance => Sort::Instance,
        ComponentExternalKind::Component => Sort::Component,
        ComponentExternalKind::Value => unreachable!("validation refuses values"),
    }
}

fn core_sort(kind: ExternalKind) -> CoreSort {
    match kind {
        ExternalKind::Func | ExternalKind::FuncExact => CoreSort::Func,
        ExternalKind::Table => CoreSort::Table,
        ExternalKind::Memory => CoreSort::Memory,
        ExternalKind::Global => CoreSort::Global,
        ExternalKind::Tag => CoreSort::Tag,
    }
}

fn core_instance(instance: wasmparser::Instance<'_>) -> Step {
    match instance {
        wasmparser::Instance::Instantiate { module_index: module, args } => Step::CoreInstantiate {
            module,
            arguments: args.iter().map(|a| (a.name, a.index)).collect(),
        },
        wasmparser::Instance::FromExports(items) => {
            Step::CoreBundle(items.iter().map(|e| (e.name, (core_sort(e.kind), e.index))).collect())
        }
    }
}

fn instance(instance: ComponentInstance<'_>) -> Step {
    match instance {
        ComponentInstance::Instantiate { component_index: component, args } => {
            let arguments = args.iter().map(|a| (a.name, (sort(a.kind), a.index))).collect();
            Step::Instantiate { component, arguments }
        }
        ComponentInstance::FromExports(items) => {
            Step::Bundle(items.iter().map(|e| (e.name.name, (sort(e.kind), e.index))).collect())
        }
    }
}

fn alias(alias: ComponentAlias<'_>) -> Option<Step> {
    Some(match alias {
        ComponentAlias::InstanceExport { kind, instance_index: instance, name } => {
            Step::Alias { sort: sort(kind), instance, name: name.into() }
        }
        ComponentAlias::CoreInstanceExport { kind, instance_index: instance, name } => {
            Step::CoreAlias { sort: core_sort(kind), instance, name: name.into() }
        }
        ComponentAlias::Outer { kind, count: levels, index } => {
            let sort = match kind {
                ComponentOuterAliasKind::CoreModule => Sort::Module,
                ComponentOuterAliasKind::Type => Sort::Type,
                ComponentOuterAliasKind::Component => Sort::Component,
                ComponentOuterAliasKind::CoreType => return None,
            };
            Step::Outer { sort, levels, index }
        }
    })
}

fn options(list: &[CanonicalOption]) -> OptionIndices {
    let mut options = OptionIndices::default();
    for option in list {
        match *option {
            CanonicalOption::UTF8 => options.encoding = Encoding::Utf8,
            CanonicalOption::UTF16 => options.encoding = Encoding::Utf16,
            CanonicalOption::CompactUTF16 => options.encoding = Encoding::Latin1OrUtf16,
            CanonicalOption::Memory(index) => options.memory = Some(index),
            CanonicalOption::Realloc(index) => options.realloc = Some(index),
            CanonicalOption::PostReturn(index) => options.post_return = Some(index),
            _ => unreachable!("validation refuses the options of later proposals"),
        }
    }
    options
}
