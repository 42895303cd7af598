//! The string builtins and imported string constants.

use super::passes;

#[test]
fn each_builtin_works_and_traps() {
    passes(
        r#"
        const [E, S, A] = ["externref", "(ref extern)", "(ref null $a)"];
        const types = { cast: [E, S], test: [E, "i32"], fromCharCodeArray: [`${A} i32 i32`, S], intoCharCodeArray: [`${E} ${A} i32`, "i32"],
            fromCharCode: ["i32", S], fromCodePoint: ["i32", S], charCodeAt: [`${E} i32`, "i32"], codePointAt: [`${E} i32`, "i32"],
            length: [E, "i32"], concat: [`${E} ${E}`, S], substring: [`${E} i32 i32`, S], equals: [`${E} ${E}`, "i32"], compare: [`${E} ${E}`, "i32"] };
        const imports = Object.entries(types).map(([name, [params, result]]) =>
            `(func (export "${name}") (import "wasm:js-string" "${name}") (param ${params}) (result ${result}))`);
        const s = make(`(module (type $a (array (mut i16))) ${imports.join("")}
            (func (export "array") (result (ref $a)) (array.new_default $a (i32.const 5))))`, undefined, { builtins: ["js-string"] });
        const text = "a\u{1f600}\ud800", array = s.array();
        alike([s.cast(text), s.test(text), s.test(1), s.length(text)], [text, 1, 0, 4]);
        alike([s.intoCharCodeArray(text, array, 1), s.fromCharCodeArray(array, 1, 5)], [4, text]);
        alike([s.fromCharCode(0x10061), s.fromCodePoint(0x1f600), s.fromCodePoint(0xd800)], [...text]);
        alike([0, 1, 2, 3].map((at) => s.codePointAt(text, at)), [97, 0x1f600, 0xde00, 0xd800]);
        alike([s.charCodeAt(text, 1), s.concat("a", "b"), s.substring("abc", 1, -1), s.substring("abc", 2, 1)], [0xd83d, "ab", "bc", ""]);
        alike([s.equals(null, null), s.equals("a", null), s.equals("a", s.fromCharCode(97))], [1, 0, 1]);
        alike([s.compare("a", "b"), s.compare("b", "b"), s.compare("\uffff", "\u{10000}")], [-1, 0, 1]);
        for (const run of [() => s.cast(null), () => s.charCodeAt("a", 1), () => s.codePointAt("a", -1), () => s.fromCodePoint(0x110000),
            () => s.intoCharCodeArray(text, array, 2), () => s.intoCharCodeArray(text, array, -1), () => s.fromCharCodeArray(array, 2, 1),
            () => s.fromCharCodeArray(null, 0, 0), () => s.equals(1, 1), () => s.compare(null, "")]) throws(WebAssembly.RuntimeError, run);"#,
    );
}

#[test]
fn supplied_imports_are_checked_when_compiling_and_not_listed() {
    passes(
        r#"
        const options = { builtins: ["js-string"], importedStringConstants: "'" };
        const module = new WebAssembly.Module(wat(`(module (global (export "g") (import "'" "größe") (ref extern)))`), options);
        alike([WebAssembly.Module.imports(module).length, new WebAssembly.Instance(module).exports.g.value], [0, "größe"]);
        for (const wrong of [`(import "'" "a" (global (mut externref)))`, `(import "wasm:js-string" "length" (func))`]) {
            const binary = wat(`(module ${wrong})`);
            alike([WebAssembly.validate(binary), WebAssembly.validate(binary, options)], [true, false]);
            throws(WebAssembly.CompileError, () => new WebAssembly.Module(binary, options));
        }"#,
    );
}
