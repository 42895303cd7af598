//! What `--help` says around the flags.

use clap::Command;
use updraft::Feature;

use super::wasmtime;

pub const USAGE: &str = "\
updraft [FLAGS] [FILE]... [-- ARGS...]
       updraft run [FLAGS] FILE [ARGS]...
       updraft compile [FLAGS] FILE [-o OUT]
       updraft serve [FLAGS] FILE";

const AFTER_FEATURES: &str = "\
Spelling:
  As in V8: --flag, --no-flag, --noflag, --flag=value, with dashes or underscores, before or
  after the files. With `run`, every word after the file is the guest's.

Examples:
  updraft run --dir=. program.wasm input.txt    run a WASI program
  updraft --invoke fib fib.wat -- 30            call an export
  updraft lib.wat main.wat -e 'run(1, 2.5)'     main.wat imports from \"lib\"
  updraft glue.js main.js -- input.txt          run JavaScript, as d8 does
  updraft --shell fib.wat                       load a module, then show the prompt
  updraft --test spec/                          run every script under a directory
  updraft --timeout=2s - < program.wasm         stream a module and run it with a limit
  updraft compile a.wasm -o a.cwasm             store a module with its machine code
  updraft --invoke 'greet(\"you\")' app.wasm      call a component's export
  updraft serve --addr=127.0.0.1:80 app.wasm    answer HTTP requests with a component
  updraft --cpu=rva23 --print-wasm-code a.wat   show the RISC-V code of a module";

pub fn text(command: Command) -> String {
    let names: Vec<_> = Feature::ALL.iter().map(|feature| feature.name()).collect();
    let rows: Vec<_> = names.chunks(5).map(|row| row.join(", ")).collect();
    let features = format!(
        "Features:\n  All are on. --no-wasm-FEATURE refuses modules that use one of:\n  {}",
        rows.join(",\n  ")
    );
    let after = format!("{features}\n\n{}\n\n{AFTER_FEATURES}", wasmtime::help());
    command.after_help(after).render_help().to_string()
}
