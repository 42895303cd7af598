//! The bounds that a host sets on loading.

use updraft::*;

fn functions(count: usize) -> Vec<u8> {
    let body = "(drop (i32.div_u (local.get 0) (local.get 0)))".repeat(20);
    let all =
        (0..count).map(|n| format!("(func (param i32) {body} (call {} (i32.const 1)))", n + 1));
    let last = r#"(func (param i32)) (export "run" (func 0))"#;
    wat::parse_str(all.collect::<String>() + last).unwrap()
}

#[track_caller]
fn assert_is_over<T: std::fmt::Debug>(outcome: Result<T>, limit: usize) {
    let error = outcome.unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Module(e) if e.kind() == ModuleErrorKind::Limit));
    assert!(error.to_string().contains(&format!("over the limit of {limit} bytes")), "{error}");
}

#[test]
fn a_module_may_be_as_large_as_its_limit() {
    let binary = functions(3);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &binary).unwrap();
    let loads = |limit| {
        let engine = Engine::new(Config::new().max_module_size(limit)).unwrap();
        [
            Module::new(&engine, &binary).map(drop),
            Module::from_vec(&engine, binary.clone()).map(drop),
            Module::from_file(&engine, &file).map(drop),
            Module::from_reader(&engine, &binary[..]).map(drop),
            Module::validate(&engine, &binary),
        ]
    };
    assert!(loads(binary.len()).iter().all(Result::is_ok));
    for limit in [0, binary.len() - 1] {
        loads(limit).into_iter().for_each(|outcome| assert_is_over(outcome, limit));
    }
    let engine = Engine::new(Config::new().max_module_size(20)).unwrap();
    assert_is_over(Module::new(&engine, "(module (; a long comment ;))"), 20);
}

#[test]
fn machine_code_stays_within_its_limit() {
    const LIMIT: usize = 64 << 10;
    for is_lazy in [false, true] {
        let engine =
            Engine::new(Config::new().max_code_size(LIMIT).lazy_compilation(is_lazy)).unwrap();
        let run = |count| {
            let (module, mut store) =
                (Module::from_vec(&engine, functions(count))?, Store::new(&engine, ()));
            let instance = Instance::new(&mut store, &module, &[])?;
            instance.get_typed_func::<i32, ()>(&mut store, "run")?.call(&mut store, 1)
        };
        run(20).unwrap();
        assert_is_over(run(1000), LIMIT);
    }
}

#[test]
fn an_interrupt_stops_compiling() {
    let (handle, binary, mut config) = (InterruptHandle::default(), functions(2000), Config::new());
    let at_first_function = handle.clone();
    diagnostics::trace_compile_times(&mut config, move |_| at_first_function.interrupt());
    let engine = Engine::new(config.lazy_compilation(false)).unwrap();
    let error = Module::new(&engine.interrupted_by(&handle), &binary).unwrap_err();
    assert_eq!(error.trap(), Some(Trap::Interrupted));
    Module::new(&engine, "(module)").unwrap();

    let mut stream = ModuleStream::new(&engine.interrupted_by(&handle));
    assert_eq!(stream.push(&binary).unwrap_err().trap(), Some(Trap::Interrupted));
    handle.clear();
    Module::validate(&engine.interrupted_by(&handle), &binary).unwrap();
}
