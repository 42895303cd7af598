//! JavaScript files, d8's globals and the web's, and the prompt in JavaScript.

use super::terminal::Terminal;
use super::{Folder, MATH, Run};

/// Defines `math`, the exports of `math.wasm`.
const GLUE: &str =
    "var math = new WebAssembly.Instance(new WebAssembly.Module(readbuffer('math.wasm'))).exports;";

fn folder() -> Folder {
    Folder::new().with("math.wasm", wat::parse_str(MATH).unwrap()).with("glue.js", GLUE)
}

fn run(flags: &[&str], script: &str) -> Run {
    folder().with("main.js", script).run(&[&["glue.js", "main.js"], flags].concat())
}

#[test]
fn files_and_texts_run_in_order_in_one_context() {
    let folder =
        folder().with("main.js", "#!/bin/updraft\nprint(math.add(x, +arguments[0]), scriptArgs)");
    let words = ["-e", "var x = 40", "glue.js", "main.js", "-e", "x + 1", "--", "2", "--b"];
    folder.run(&words).prints("42 2,--b\n");
    folder.run(&["--js", "-e", "print([1].at(0))"]).prints("1\n");
    folder.pipe(&["--js", "-"], "print('piped')").prints("piped\n");
    folder.run(&["math.wat", "-e", "add(1, 2)"]).prints("3\n");
    folder.with("a.js", "print(arguments)").run(&["run", "a.js", "--help"]).prints("--help\n");
}

#[test]
fn files_load_as_people_save_them() {
    let utf16: Vec<u8> =
        "\u{feff}print('é')\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder =
        Folder::new().with("a.js", "\u{feff}print('é')").with("B.JS", utf16).with("c.js", "");
    folder.run(&["a.js", "B.JS", "c.js"]).prints("é\né\n");
    folder.run(&["missing.js"]).exits(1).says(&["missing.js: No such file"]);
}

#[test]
fn words_that_javascript_cannot_use_are_refused() {
    run(&["--compile-only"], "print(1)").is_refused(&["JavaScript has to run"]);
    run(&["--invoke", "f"], "print(1)").is_refused(&["--invoke needs a module"]);
    run(&["notes.txt"], "print(1)").is_refused(&["notes.txt"]);
}

#[test]
fn d8s_globals_work() {
    let script = "write('a', 1); print(); printErr('b'); console.log(read('text'), read('text', 'binary').byteLength);
        load('glue.js'); d8.file.execute('glue.js'); print(readline(), readline(), readline(), performance.now() > 0);
        print(typeof gc, typeof os); try { try { quit(3); } finally { print('no'); } } catch { print('no'); }";
    let run = folder().with("text", "é").with("main.js", script).pipe(&["main.js"], "one\r\ntwo");
    assert_eq!(run.exits(3).stdout, "a 1\né 2\none two undefined true\nundefined undefined\n");
    assert_eq!(run.stderr, "b\n");
    folder().run(&["--js", "-e", "new Promise(() => quit()); print('no'); quit(1)"]).prints("");
}

#[test]
fn flags_add_globals() {
    let script = "gc(); write(os.system('echo', ['a b']), typeof quit); os.system('false')";
    let flags = ["--expose-gc", "--enable-os-system", "--omit-quit"];
    run(&flags, script).exits(1).shows(&["a b\n undefined"]).says(&["false: exit status: 1"]);
    let random = |flags| run(flags, "print(Math.random(), crypto.randomUUID())").stdout;
    assert_eq!(random(&["--random-seed=1"]), random(&["--random-seed=1"]));
    assert_ne!(random(&[]), random(&[]));
}

#[test]
fn text_is_encoded_and_decoded() {
    let script = r"const decoder = new TextDecoder(), bytes = new TextEncoder().encode('\ufeffé\ud800');
        print(bytes, decoder.decode(bytes.subarray(0, 4), { stream: true }) + decoder.decode(bytes.slice(4).buffer));
        print(JSON.stringify(new TextEncoder().encodeInto('😀é', new Uint8Array(5))), atob(btoa('x')));
        print(new TextDecoder('utf-16le').decode(new Uint16Array([0x3a9])), new TextDecoder('latin1').decode(new Uint8Array([128])));
        new TextDecoder('utf8', { fatal: true }).decode(new Uint8Array([255]));";
    let output = "239,187,191,195,169,239,191,189 é\u{fffd}\n{\"read\":2,\"written\":4} x\nΩ €\n";
    run(&[], script)
        .exits(1)
        .shows(&[output])
        .says(&["main.js:5", "TypeError: the bytes are not valid utf-8"]);
}

#[test]
fn arrays_copy_between_signed_and_unsigned_and_waiting_sleeps() {
    let script =
        "const bytes = new Uint8Array([255, 1, 2, 3]), signed = new Int8Array(bytes.buffer);
        signed.set(bytes.subarray(0, 3), 1); print(signed);
        const shared = new Int32Array(new SharedArrayBuffer(4, { maxByteLength: 8 }));
        print(Atomics.wait(shared, 0, 1), Atomics.wait(shared, 0, 0, 1));";
    run(&[], script).prints("-1,-1,1,2\nnot-equal timed-out\n");
}

#[test]
fn urls_parse_and_only_files_are_fetched() {
    let script = "const url = new URL('../b c?x=1&x=2#h', 'https://example.invalid:443/d/e/');
        url.searchParams.set('x', 'é &'); url.port = 8; print(url, url.origin, url.searchParams.get('x'), URL.canParse('b'));
        const { instance } = await WebAssembly.instantiateStreaming(fetch(new URL('math.wasm', import.meta.url)));
        print(instance.exports.add(1, 2), await (await fetch('data:;base64,aGk=')).text(), (await fetch('glue.js')).ok);
        for (const url of ['missing', 'other://name/glue.js']) await fetch(url).catch((error) => print(error.name));";
    let expected = "https://example.invalid:8/d/b%20c?x=%C3%A9+%26#h https://example.invalid:8 é & false\n\
        3 hi true\nTypeError\nTypeError\n";
    folder().with("main.mjs", script).run(&["main.mjs"]).prints(expected);
}

#[test]
fn jobs_come_before_timers_and_timers_in_their_order() {
    let script = "const late = Promise.reject(1);
        setTimeout(() => { late.catch(print); setTimeout(print, 1, 'last'); }, 0);
        clearTimeout(setTimeout(print, 0, 'no')); queueMicrotask(() => print('job'));
        let turns = 0; const interval = setInterval(() => ++turns == 2 && clearInterval(interval)); print('first');";
    run(&[], script).prints("first\njob\n1\nlast\n");
}

#[test]
fn modules_import_files_and_await() {
    let main = "import { n } from './lib/a b.mjs'; import data from './data.json' with { type: 'json' };
        await new Promise((resolve) => setTimeout(resolve, 1));
        print(n, data[0], (await import('./lib/../lib/a%20b.mjs')).n, import.meta.url.endsWith('/main.js'));";
    let folder = Folder::new().with("main.js", main).with("data.json", "[\"\u{2028}é\"]");
    let folder = folder.with("lib/a b.mjs", "print('once'); export const n = 1;");
    folder
        .run(&["--module", "main.js", "-e", "print('after')"])
        .prints("once\n1 \u{2028}é 1 true\nafter\n");
    folder.run(&["main.js"]).exits(1).says(&["main.js:1", "SyntaxError"]);
    let folder = folder
        .with("stuck.mjs", "await new Promise(() => {})")
        .with("lost.mjs", "import './no.mjs'");
    folder.run(&["stuck.mjs"]).exits(1).says(&["nothing will settle"]);
    folder.run(&["lost.mjs"]).exits(1).says(&["no.mjs: No such file"]);
}

#[test]
fn what_nothing_catches_is_shown_with_its_place_and_stack() {
    let trap = [
        "main.js:2:",
        "RuntimeError: integer divide by zero",
        "at divide (wasm:",
        "at f (main.js:2:",
    ];
    run(&[], "\nfunction f() { math.invert(0); }\nf()").exits(1).says(&trap);
    run(&[], "\nthrow { code: '\\x1b' }")
        .exits(1)
        .says(&["main.js:2:", "uncaught {code: \"\\u001b\"}"]);
    run(&[], "let a;\nlet a").exits(1).says(&["main.js:2:", "SyntaxError"]);
    run(&[], "function f() { f(); } f()").exits(1).says(&["RangeError", "at f (main.js:1:"]);
    run(&["--stack-size=64"], "function f() { math.add(1, 2); f(); } f()")
        .exits(1)
        .says(&["RangeError"]);
    run(&[], "setInterval(() => {}, 1); (async () => null.a)()")
        .exits(1)
        .says(&["main.js:1:", "TypeError"]);
    run(&[], "setTimeout(() => a)").exits(1).says(&["ReferenceError"]);
    run(&[], "throw { get a() { throw 1; } }").exits(1).says(&["throws when it is printed"]);
}

#[test]
fn limits_stop_both_languages() {
    for script in [
        "for (;;) try { for (;;); } catch {}",
        "for (;;) try { math.spin(); } catch {}",
        "for (;;) new Promise(() => { for (;;); });",
        "(async () => { for (;;) await 0; })()",
        "WebAssembly.promising(math.spin)().catch(print)",
        "/(a+)+b/.test('a'.repeat(99))",
        "setTimeout(print, 1e9)",
        "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)",
        "os.system('sh', ['-c', 'exec 2>&-; while echo; do sleep 1; done'])",
    ] {
        run(&["--timeout=300ms", "--enable-os-system"], script)
            .exits(134)
            .says(&["timeout after 300ms"]);
    }
    run(&["--fuel=1000"], "try { math.spin(); } catch {}")
        .exits(134)
        .says(&["main.js:1:", "all fuel consumed"]);
    run(&["--wasm-max-mem-pages=1"], "math.memory.grow(1)")
        .exits(1)
        .says(&["RangeError", "limit on memory size"]);
    run(&["--no-wasm-simd"], "").exits(1).says(&["CompileError"]);
}

#[test]
fn the_compilers_flags_reach_what_javascript_compiles() {
    run(&["--print-wasm-code"], "print(math.add(1, 2))").exits(0).shows(&["i32.add", "3\n"]);
    run(&["--trace-liftoff", "--stats"], "")
        .exits(0)
        .shows(&["stack ["])
        .says(&["functions_compiled"]);
    let folder = Folder::new().with("good.js", "").with("bad.js", "Promise.reject(1)");
    folder.run(&["--test", "bad.js", "good.js"]).exits(1).shows(&[
        "FAIL bad.js",
        "ok   good.js",
        "1 passed, 1 failed",
    ]);
}

#[test]
fn piped_input_is_javascript_once_a_file_is() {
    let input = "math.add(1,\n2)\nnull.a\nlet a = `\n`; /*\n*/ [a, 1n, { b: new Uint8Array(1) }]\nsetTimeout(print, 1, 'end'); undefined";
    let run = folder().pipe(&["glue.js", "--shell"], input);
    assert_eq!(
        run.exits(0).says(&["TypeError"]).stdout,
        "3\n[\"\\n\", 1n, {b: Uint8Array [0]}]\nend\n"
    );
}

#[test]
fn ctrl_c_stops_a_script_and_keeps_the_context() {
    let folder = folder();
    let mut terminal = Terminal::start(folder.command(&["glue.js", "--shell"]));
    terminal.enter("print(40 + 2); for (;;);\r").expect("42").press("\x03").expect("interrupted");
    terminal.enter("math.add(100,\r23)\r").expect("123");
    assert_eq!(terminal.enter("quit(4)\r").status(), Some(4));
}
