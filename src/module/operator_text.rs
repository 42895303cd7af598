//! Operators much as the text format writes them, for listings.

use std::collections::BTreeMap;

use wasmparser::{
    BlockType, BrTable, Catch, FunctionBody, HeapType, Ieee32, Ieee64, MemArg, MemArgTarget,
    Operator, Ordering, RefType, ResumeTable, TryTable, V128, ValType,
};

/// The text of each operator of a valid body, by its offset in the module.
pub fn operators_by_offset(body: &FunctionBody<'_>) -> BTreeMap<u64, String> {
    let readers = body.get_operators_reader().into_iter();
    let operators = readers.flat_map(|reader| reader.into_iter_with_offsets());
    operators.map_while(Result::ok).map(|(operator, offset)| (offset, text(&operator))).collect()
}

macro_rules! define_text {
    ($(@$proposal:ident $operator:ident $({ $($field:ident: $ty:ty),* })? => $visit:ident ($($arity:tt)*))*) => {
        fn text(operator: &Operator<'_>) -> String {
            match operator {
                $(Operator::$operator $({ $($field),* })? => {
                    join(stringify!($visit), &[$($($field),*)?])
                })*
                _ => format!("{operator:?}"),
            }
        }
    };
}
wasmparser::for_each_operator!(define_text);

fn join(visitor_method: &str, immediates: &[&dyn Immediate]) -> String {
    let immediates = immediates.iter().map(|immediate| immediate.text());
    let words = std::iter::once(mnemonic(visitor_method)).chain(immediates);
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// `visit_i32_atomic_rmw8_add_u` becomes `i32.atomic.rmw8.add_u`.
fn mnemonic(visitor_method: &str) -> String {
    const NAMESPACES: &str = "i32 i64 f32 f64 v128 i8x16 i16x8 i32x4 i64x2 f32x4 f64x2 local global \
        memory table data elem ref struct array i31 any extern atomic rmw rmw8 rmw16 rmw32";
    let mut rest = visitor_method.trim_start_matches("visit_").trim_start_matches("typed_");
    let mut mnemonic = String::new();
    while let Some((word, tail)) = rest.split_once('_')
        && NAMESPACES.split(' ').any(|namespace| namespace == word)
    {
        mnemonic.extend([word, "."]);
        rest = tail;
    }
    mnemonic + rest
}

trait Immediate {
    fn text(&self) -> String;
}

macro_rules! shown_as {
    ($format:literal: $($ty:ty),*) => {
        $(impl Immediate for $ty {
            fn text(&self) -> String {
                format!($format, self)
            }
        })*
    };
}
shown_as!("{}": u8, u32, i32, i64, ValType, RefType);
shown_as!("{:?}": [u8; 16], Vec<ValType>, Ordering, ResumeTable);

impl Immediate for Ieee32 {
    fn text(&self) -> String {
        format!("{:?}", f32::from(*self))
    }
}

impl Immediate for Ieee64 {
    fn text(&self) -> String {
        format!("{:?}", f64::from(*self))
    }
}

impl Immediate for V128 {
    fn text(&self) -> String {
        format!("{:#034x}", self.i128())
    }
}

impl Immediate for HeapType {
    fn text(&self) -> String {
        match self {
            Self::Abstract { ty, .. } => format!("{ty:?}").to_lowercase(),
            Self::Concrete(index) | Self::Exact(index) => {
                index.as_module_index().map(|index| index.to_string()).unwrap_or_default()
            }
        }
    }
}

impl Immediate for BlockType {
    fn text(&self) -> String {
        match self {
            Self::Empty => String::new(),
            Self::Type(ty) => format!("(result {ty})"),
            Self::FuncType(index) => format!("(type {index})"),
        }
    }
}

impl Immediate for MemArg {
    fn text(&self) -> String {
        let offset =
            if self.offset == 0 { String::new() } else { format!("offset={}", self.offset) };
        match self.target {
            MemArgTarget::Memory(memory @ 1..) => {
                format!("{memory} {offset}").trim_end().to_owned()
            }
            _ => offset,
        }
    }
}

impl Immediate for BrTable<'_> {
    fn text(&self) -> String {
        let targets = self.targets().map_while(Result::ok).chain([self.default()]);
        targets.map(|depth| depth.to_string()).collect::<Vec<_>>().join(" ")
    }
}

impl Immediate for TryTable {
    fn text(&self) -> String {
        let catches = self.catches.iter().map(|catch| match catch {
            Catch::One { tag, label } => format!(" (catch {tag} {label})"),
            Catch::OneRef { tag, label } => format!(" (catch_ref {tag} {label})"),
            Catch::All { label } => format!(" (catch_all {label})"),
            Catch::AllRef { label } => format!(" (catch_all_ref {label})"),
        });
        (self.ty.text() + &catches.collect::<String>()).trim_start().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_read_as_text() {
        let target = MemArgTarget::Memory(0);
        let memarg = MemArg { align: 0, max_align: 0, offset: 8, target, ordering: None };
        assert_eq!(text(&Operator::I32AtomicRmw8AddU { memarg }), "i32.atomic.rmw8.add_u offset=8");
        assert_eq!(text(&Operator::I64ExtendI32S), "i64.extend_i32_s");
        assert_eq!(text(&Operator::BrIf { relative_depth: 2 }), "br_if 2");
        assert_eq!(text(&Operator::Loop { blockty: BlockType::Empty }), "loop");
    }
}
