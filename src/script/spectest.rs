//! The modules that scripts import from: `spectest`, and the `gc` function of `wasmtime`. An item is
//! made when it is first imported, so a script pays for no memory, and needs no feature, that it
//! does not use.

use super::value::format_value;
use crate::{
    Caller, Extern, Func, FuncType, Global, GlobalType, Memory, MemoryType, Mutability, Ref,
    RefType, Result, Store, Table, TableType, Val, ValType,
};

pub fn create<T: 'static>(
    store: &mut Store<T>,
    module: &str,
    name: &str,
    print: fn(&str),
) -> Result<Option<Extern>> {
    use ValType::{F32, F64, I32, I64};
    Ok(Some(match name {
        "gc" if module == "wasmtime" => {
            Func::wrap(store, |mut caller: Caller<'_, T>| caller.gc()).into()
        }
        _ if module != "spectest" => return Ok(None),
        "print" => printer(store, &[], print),
        "print_i32" => printer(store, &[I32], print),
        "print_i64" => printer(store, &[I64], print),
        "print_f32" => printer(store, &[F32], print),
        "print_f64" => printer(store, &[F64], print),
        "print_i32_f32" => printer(store, &[I32, F32], print),
        "print_f64_f64" => printer(store, &[F64, F64], print),
        "global_i32" => constant(store, I32, 666_i32.into())?,
        "global_i64" => constant(store, I64, 666_i64.into())?,
        "global_f32" => constant(store, F32, 666.6_f32.into())?,
        "global_f64" => constant(store, F64, 666.6_f64.into())?,
        "table" => table(store, TableType::new(RefType::FUNCREF, 10, Some(20)))?,
        "table64" => table(store, TableType::new64(RefType::FUNCREF, 10, Some(20)))?,
        "memory" => Memory::new(store, MemoryType::new(1, Some(2)))?.into(),
        "shared_memory" => Memory::new(store, MemoryType::shared(1, 2))?.into(),
        _ => return Ok(None),
    }))
}

/// Prints each argument on a line, in the reference interpreter's form: `13 : i32`.
fn printer<T: 'static>(store: &mut Store<T>, params: &[ValType], print: fn(&str)) -> Extern {
    let params = params.to_vec();
    let ty = FuncType::new(store.engine(), params.clone(), []);
    let function = Func::new(store, ty, move |caller, arguments, _| {
        for (value, ty) in arguments.iter().zip(&params) {
            print(&format!("{} : {ty}", format_value(&caller, value)));
        }
        Ok(())
    });
    function.into()
}

fn constant<T: 'static>(store: &mut Store<T>, ty: ValType, value: Val) -> Result<Extern> {
    Ok(Global::new(store, GlobalType::new(ty, Mutability::Const), value)?.into())
}

fn table<T: 'static>(store: &mut Store<T>, ty: TableType) -> Result<Extern> {
    Ok(Table::new(store, ty, Ref::Func(None))?.into())
}
