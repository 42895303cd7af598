//! Runs a case on Updraft.

use updraft::{Error, ErrorKind, Instance, Module, Result, Store, StoreLimits, Trap, Val};

use super::case::{self, Action, Case, Kind, Step, Transcript, Value};
use super::mode::{AMPLE_FUEL, Mode};

/// More than any generated module uses, and little enough that a mutated one stays quick.
const MEMORY_LIMIT_BYTES: usize = 16 << 20;

pub fn run(case: &Case, mode: Mode) -> Transcript {
    match Module::new(mode.engine(), &case.wasm) {
        Ok(module) => run_module(case, &module, AMPLE_FUEL),
        Err(error) => vec![format!("refused: {error}")],
    }
}

/// `fuel` is for instantiation and again for each step, if the engine counts it.
pub fn run_module(case: &Case, module: &Module, fuel: u64) -> Transcript {
    let mut store = Store::new(module.engine(), ());
    store.set_limits(StoreLimits::new().total_memory(MEMORY_LIMIT_BYTES));
    let is_metered = store.set_fuel(fuel).is_ok();
    let instance = match Instance::new(&mut store, module, &[]) {
        Ok(instance) => instance,
        Err(error) => return vec![error_line(&error)],
    };
    let steps = case.steps.iter().map(|step| {
        if is_metered {
            store.set_fuel(fuel).unwrap();
        }
        take(step, &mut store, instance).unwrap_or_else(|error| error_line(&error))
    });
    ["instantiated".to_owned()].into_iter().chain(steps).collect()
}

fn take(step: &Step, store: &mut Store<()>, instance: Instance) -> Result<String> {
    Ok(match &step.action {
        Action::Call { arguments, results } => {
            let function = instance.get_func(&mut *store, &step.export).unwrap();
            let ty = function.ty(&*store);
            let arguments: Vec<_> = (arguments.iter().zip(ty.params()))
                .map(|(&Value(kind, bits), ty)| match kind {
                    Kind::I32 => Val::I32(bits as i32),
                    Kind::I64 => Val::I64(bits as i64),
                    Kind::F32 => Val::F32(bits as u32),
                    Kind::F64 => Val::F64(bits as u64),
                    Kind::V128 => Val::V128(bits),
                    Kind::Ref => Val::default_for_ty(&ty).unwrap(),
                })
                .collect();
            let mut results = vec![Val::I32(0); results.len()];
            function.call(store, &arguments, &mut results)?;
            case::values_line(results.into_iter().map(value))
        }
        Action::Refuel => {
            let global = instance.get_global(&mut *store, &step.export).unwrap();
            global.set(store, Val::I32(case::FUEL as i32))?;
            String::new()
        }
        Action::ReadGlobal(kind) => {
            let global = instance.get_global(&mut *store, &step.export).unwrap();
            let value = value(global.get(store));
            assert_eq!(value.0, *kind);
            case::values_line([value])
        }
        Action::ReadMemory => {
            let memory = instance.get_memory(&mut *store, &step.export).unwrap();
            if !memory.is_shared(&*store) {
                return Ok(case::memory_line(memory.data(store)));
            }
            let mut bytes = vec![0; memory.data_size(&*store)];
            memory.read(store, 0, &mut bytes)?;
            case::memory_line(&bytes)
        }
        Action::ReadTable => {
            let table = instance.get_table(&mut *store, &step.export).unwrap();
            case::table_line(table.size(&*store), |at| {
                table.get(&mut *store, at).unwrap().is_null()
            })
        }
    })
}

fn value(val: Val) -> Value {
    match val {
        Val::I32(value) => Value(Kind::I32, (value as u32).into()),
        Val::I64(value) => Value(Kind::I64, (value as u64).into()),
        Val::F32(bits) => Value(Kind::F32, bits.into()),
        Val::F64(bits) => Value(Kind::F64, bits.into()),
        Val::V128(bits) => Value(Kind::V128, bits),
        Val::FuncRef(None) | Val::ExternRef(None) | Val::AnyRef(None) | Val::ExnRef(None) => {
            Value(Kind::Ref, 0)
        }
        _ => Value(Kind::Ref, 1),
    }
}

fn error_line(error: &Error) -> String {
    match (error.trap(), error.kind()) {
        // wasmi does not tell these two apart.
        (Some(Trap::UndefinedElement), _) => "trap TableOutOfBounds".to_owned(),
        (Some(trap), _) => format!("trap {trap:?}"),
        (None, ErrorKind::Exception(_)) => "exception".to_owned(),
        (None, _) => format!("error: {error}"),
    }
}
