//! Runs a case on wasmi, an interpreter that shares no code with Updraft's compiler or runtime.

use wasmi::errors::{ErrorKind, InstantiationError};
use wasmi::{Config, Engine, Error, F32, F64, Instance, Module, Store, TrapCode, Val};

use super::case::{self, Action, Case, Kind, Step, Transcript, Value};

/// Far more than a case needs. It ends a loop that shrinking has made endless.
const FUEL: u64 = 100_000_000;

pub fn run(case: &Case) -> Transcript {
    // An engine for each case, since it never frees a function.
    let mut config = Config::default();
    config.wasm_custom_page_sizes(true).wasm_wide_arithmetic(true).consume_fuel(true);
    let engine = Engine::new(&config);
    let mut store = Store::new(&engine, ());
    store.set_fuel(FUEL).unwrap();
    let module = Module::new(&engine, &case.wasm);
    let instance = match module.and_then(|module| Instance::new(&mut store, &module, &[])) {
        Ok(instance) => instance,
        Err(error) => return vec![error_line(&error)],
    };
    let steps = (case.steps.iter())
        .map(|step| take(step, &mut store, instance).unwrap_or_else(|error| error_line(&error)));
    ["instantiated".to_owned()].into_iter().chain(steps).collect()
}

fn take(step: &Step, store: &mut Store<()>, instance: Instance) -> Result<String, Error> {
    Ok(match &step.action {
        Action::Call { arguments, results } => {
            let function = instance.get_func(&*store, &step.export).unwrap();
            let ty = function.ty(&*store);
            let arguments: Vec<_> = (arguments.iter().zip(ty.params()))
                .map(|(&Value(kind, bits), &ty)| match kind {
                    Kind::I32 => Val::I32(bits as i32),
                    Kind::I64 => Val::I64(bits as i64),
                    Kind::F32 => Val::F32(F32::from_bits(bits as u32)),
                    Kind::F64 => Val::F64(F64::from_bits(bits as u64)),
                    Kind::V128 => Val::V128(bits.into()),
                    Kind::Ref => Val::default_for_ty(ty),
                })
                .collect();
            let mut results = vec![Val::I32(0); results.len()];
            function.call(store, &arguments, &mut results)?;
            case::values_line(results.into_iter().map(value))
        }
        Action::Refuel => {
            let global = instance.get_global(&*store, &step.export).unwrap();
            global.set(store, Val::I32(case::FUEL as i32))?;
            String::new()
        }
        Action::ReadGlobal(_) => case::values_line([value(
            instance.get_global(&*store, &step.export).unwrap().get(store),
        )]),
        Action::ReadMemory => {
            case::memory_line(instance.get_memory(&*store, &step.export).unwrap().data(&*store))
        }
        Action::ReadTable => {
            let table = instance.get_table(&*store, &step.export).unwrap();
            case::table_line(table.size(&*store), |at| table.get(&*store, at).unwrap().is_null())
        }
    })
}

fn value(val: Val) -> Value {
    match val {
        Val::I32(value) => Value(Kind::I32, (value as u32).into()),
        Val::I64(value) => Value(Kind::I64, (value as u64).into()),
        Val::F32(value) => Value(Kind::F32, value.to_bits().into()),
        Val::F64(value) => Value(Kind::F64, value.to_bits().into()),
        Val::V128(value) => Value(Kind::V128, value.as_u128()),
        Val::FuncRef(reference) => Value(Kind::Ref, (!reference.is_null()).into()),
        Val::ExternRef(reference) => Value(Kind::Ref, (!reference.is_null()).into()),
    }
}

/// Names a trap as Updraft does.
fn error_line(error: &Error) -> String {
    let trap = match (error.as_trap_code(), error.kind()) {
        (Some(TrapCode::UnreachableCodeReached), _) => "Unreachable",
        (Some(TrapCode::IndirectCallToNull), _) => "UninitializedElement",
        (Some(TrapCode::IntegerDivisionByZero), _) => "DivisionByZero",
        (Some(TrapCode::BadConversionToInteger), _) => "InvalidConversion",
        (Some(code), _) => return format!("trap {code:?}"),
        (_, ErrorKind::Instantiation(InstantiationError::ElementSegmentDoesNotFit { .. })) => {
            "TableOutOfBounds"
        }
        _ => return format!("error: {error}"),
    };
    format!("trap {trap}")
}
