//! From the validator's types to ours, for one component of a binary.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use wasmparser::component_types as theirs;
use wasmparser::types::{EntityType, TypesRef};
use wasmparser::{AbstractHeapType, PrimitiveValType};

use super::item_type::{ComponentItem, CoreItems, InstanceType, ModuleType};
use super::types::{Cases, Fields, FuncType, Origin, ResourceType, Type};
use crate::{
    Engine, ExternType, GlobalType, HeapType, MemoryType, Mutability, RefType, TableType, TagType,
    ValType,
};

const LATER: &str = "validation refuses the types of later proposals";

/// Each type is converted once, so one that names another twice stays as small as its definition.
#[derive(Default)]
pub(super) struct Converter {
    values: HashMap<theirs::ComponentDefinedTypeId, Type>,
    instances: HashMap<theirs::ComponentInstanceTypeId, InstanceType>,
    functions: HashMap<theirs::ComponentFuncTypeId, FuncType>,
    slots: HashMap<theirs::ResourceId, u32>,
    bound: HashSet<u32>,
    searched: HashSet<theirs::ComponentInstanceTypeId>,
}

impl Converter {
    pub fn slot_count(&self) -> usize {
        self.slots.len()
    }

    fn slot(&mut self, id: theirs::AliasableResourceId) -> u32 {
        let next = self.slots.len() as u32;
        *self.slots.entry(id.resource()).or_insert(next)
    }

    fn resource(&mut self, id: theirs::AliasableResourceId) -> ResourceType {
        ResourceType(Origin::Slot(self.slot(id)))
    }

    /// The slot of a resource type, unless it has been asked for before.
    pub fn unbound_slot(&mut self, ty: theirs::ComponentAnyTypeId) -> Option<u32> {
        let theirs::ComponentAnyTypeId::Resource(id) = ty else { return None };
        Some(self.slot(id)).filter(|&slot| self.bound.insert(slot))
    }

    /// Reports each such slot among an instance's exports, with the path to it.
    pub fn unbound_slots(
        &mut self,
        types: TypesRef<'_>,
        instance: theirs::ComponentInstanceTypeId,
        path: &[Arc<str>],
        report: &mut dyn FnMut(u32, Vec<Arc<str>>),
    ) {
        if !self.searched.insert(instance) {
            return;
        }
        for (name, item) in &types[instance].exports {
            let path = || [path, &[name.as_str().into()]].concat();
            match item.ty {
                theirs::ComponentEntityType::Instance(inner) => {
                    self.unbound_slots(types, inner, &path(), report);
                }
                theirs::ComponentEntityType::Type { created, .. }
                    if let Some(slot) = self.unbound_slot(created) =>
                {
                    report(slot, path());
                }
                _ => {}
            }
        }
    }

    fn value(&mut self, types: TypesRef<'_>, ty: theirs::ComponentValType) -> Type {
        use theirs::ComponentDefinedType as Defined;
        let id = match ty {
            theirs::ComponentValType::Primitive(ty) => return primitive(ty),
            theirs::ComponentValType::Type(id) => id,
        };
        if let Some(known) = self.values.get(&id) {
            return known.clone();
        }
        let mut case =
            |name: &str, ty: Option<_>| (name.into(), ty.map(|ty| self.value(types, ty)));
        let converted = match &types[id] {
            &Defined::Primitive(ty) => primitive(ty),
            Defined::Variant(variant) => {
                Type::Variant(Cases::new(variant.cases.iter().map(|(name, of)| case(name, of.ty))))
            }
            Defined::Enum(names) => {
                Type::Enum(Cases::new(names.iter().map(|name| case(name, None))))
            }
            &Defined::Option { ty, .. } => {
                Type::Option(Cases::new([case("none", None), case("some", Some(ty))]))
            }
            &Defined::Result { ok, err, .. } => {
                Type::Result(Cases::new([case("ok", ok), case("err", err)]))
            }
            Defined::Record(record) => Type::Record(
                self.fields(types, record.fields.iter().map(|(n, &ty)| (n.as_str(), ty))),
            ),
            Defined::Tuple(tuple) => {
                Type::Tuple(self.fields(types, tuple.types.iter().map(|&ty| ("", ty))))
            }
            &Defined::List { element, .. } => Type::List(self.value(types, element).into()),
            Defined::Flags(names) => Type::Flags(names.iter().map(ToString::to_string).collect()),
            &Defined::Own(id) => Type::Own(self.resource(id)),
            &Defined::Borrow(id) => Type::Borrow(self.resource(id)),
            _ => unreachable!("{LATER}"),
        };
        self.values.insert(id, converted.clone());
        converted
    }

    fn fields<'a>(
        &mut self,
        types: TypesRef<'_>,
        members: impl Iterator<Item = (&'a str, theirs::ComponentValType)>,
    ) -> Fields {
        Fields::new(members.map(|(name, ty)| (name.into(), self.value(types, ty))))
    }

    pub fn function(&mut self, types: TypesRef<'_>, id: theirs::ComponentFuncTypeId) -> FuncType {
        if let Some(known) = self.functions.get(&id) {
            return known.clone();
        }
        let params = types[id].params.iter().map(|(name, ty)| (name.as_str(), *ty));
        let converted = FuncType {
            params: Type::Tuple(self.fields(types, params)),
            results: Type::Tuple(
                self.fields(types, types[id].result.map(|ty| ("", ty)).into_iter()),
            ),
        };
        self.functions.insert(id, converted.clone());
        converted
    }

    pub fn item(
        &mut self,
        engine: &Engine,
        types: TypesRef<'_>,
        ty: theirs::ComponentEntityType,
    ) -> ComponentItem {
        use theirs::{ComponentAnyTypeId as Any, ComponentEntityType as Entity};
        match ty {
            Entity::Func(id) => ComponentItem::ComponentFunc(self.function(types, id)),
            Entity::Instance(id) if let Some(known) = self.instances.get(&id) => {
                ComponentItem::ComponentInstance(known.clone())
            }
            Entity::Instance(id) => {
                let exports = types[id].exports.iter();
                let exports =
                    exports.map(|(name, of)| (&name[..], self.item(engine, types, of.ty)));
                let instance = InstanceType(Arc::new(exports.collect()));
                self.instances.insert(id, instance.clone());
                ComponentItem::ComponentInstance(instance)
            }
            Entity::Type { created: Any::Resource(id), .. } => {
                ComponentItem::Resource(self.resource(id))
            }
            Entity::Type { created: Any::Defined(id), .. } => {
                ComponentItem::Type(self.value(types, theirs::ComponentValType::Type(id)))
            }
            Entity::Type { .. } => ComponentItem::OtherType,
            Entity::Module(id) => {
                let convert = |ty| core_item(engine, types, ty);
                let theirs::ModuleType { imports, exports, .. } = &types[id];
                ComponentItem::Module(ModuleType(Arc::new(CoreItems {
                    imports: imports.iter().map(|(name, ty)| (name.clone(), convert(ty))).collect(),
                    exports: exports.iter().map(|(name, ty)| (name.clone(), convert(ty))).collect(),
                })))
            }
            Entity::Component(_) => ComponentItem::Component,
            Entity::Value(_) => unreachable!("{LATER}"),
        }
    }
}

fn primitive(ty: PrimitiveValType) -> Type {
    match ty {
        PrimitiveValType::Bool => Type::Bool,
        PrimitiveValType::S8 => Type::S8,
        PrimitiveValType::U8 => Type::U8,
        PrimitiveValType::S16 => Type::S16,
        PrimitiveValType::U16 => Type::U16,
        PrimitiveValType::S32 => Type::S32,
        PrimitiveValType::U32 => Type::U32,
        PrimitiveValType::S64 => Type::S64,
        PrimitiveValType::U64 => Type::U64,
        PrimitiveValType::F32 => Type::Float32,
        PrimitiveValType::F64 => Type::Float64,
        PrimitiveValType::Char => Type::Char,
        PrimitiveValType::String => Type::String,
        PrimitiveValType::ErrorContext => unreachable!("{LATER}"),
    }
}

/// `None` for a type that takes part in subtyping beyond that of `funcref` and `externref`.
fn core_item(engine: &Engine, types: TypesRef<'_>, ty: &EntityType) -> Option<ExternType> {
    let function = |id: wasmparser::types::CoreTypeId| {
        let is_plain =
            types[id].is_final && types.rec_group_elements(types.rec_group_id_of(id)).len() == 1;
        let ty = is_plain.then(|| types[id].unwrap_func())?;
        let list = |of: &[_]| of.iter().copied().map(core_value).collect::<Option<Vec<_>>>();
        Some(crate::FuncType::new(engine, list(ty.params())?, list(ty.results())?))
    };
    Some(match *ty {
        EntityType::Func(id) | EntityType::FuncExact(id) => ExternType::Func(function(id)?),
        EntityType::Tag(id) => ExternType::Tag(TagType::new(function(id)?)),
        EntityType::Global(ty) => {
            let mutability = if ty.mutable { Mutability::Var } else { Mutability::Const };
            ExternType::Global(GlobalType::new(core_value(ty.content_type)?, mutability))
        }
        EntityType::Table(ty) if ty.table64 => {
            ExternType::Table(TableType::new64(reference(ty.element_type)?, ty.initial, ty.maximum))
        }
        EntityType::Table(ty) => {
            let (element, maximum) = (reference(ty.element_type)?, ty.maximum.map(|n| n as u32));
            ExternType::Table(TableType::new(element, ty.initial as u32, maximum))
        }
        EntityType::Memory(ty) => {
            let memory = match ty.memory64 {
                true => MemoryType::new64(ty.initial, ty.maximum),
                false => MemoryType::new(ty.initial as u32, ty.maximum.map(|n| n as u32)),
            };
            let page_size_log2 = ty.page_size_log2.unwrap_or(16) as u8;
            ExternType::Memory(memory.with_shared(ty.shared).with_page_size_log2(page_size_log2))
        }
    })
}

fn core_value(ty: wasmparser::ValType) -> Option<ValType> {
    Some(match ty {
        wasmparser::ValType::I32 => ValType::I32,
        wasmparser::ValType::I64 => ValType::I64,
        wasmparser::ValType::F32 => ValType::F32,
        wasmparser::ValType::F64 => ValType::F64,
        wasmparser::ValType::V128 => ValType::V128,
        wasmparser::ValType::Ref(ty) => ValType::Ref(reference(ty)?),
    })
}

fn reference(ty: wasmparser::RefType) -> Option<RefType> {
    let heap_type = match ty.heap_type() {
        wasmparser::HeapType::Abstract { ty: AbstractHeapType::Func, .. } => HeapType::Func,
        wasmparser::HeapType::Abstract { ty: AbstractHeapType::Extern, .. } => HeapType::Extern,
        _ => return None,
    };
    Some(RefType::new(ty.is_nullable(), heap_type))
}
