//! The prompt, on a terminal and from a pipe.

use super::terminal::Terminal;
use super::{Folder, MATH, SAY_HI, program};

const UP: &str = "\x1b[A";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";

#[test]
fn the_prompt_loads_calls_and_outlives_errors() {
    let folder = Folder::new().with("math.wasm", wat::parse_str(MATH).unwrap());
    let mut terminal = Terminal::start(folder.command(&[]));
    terminal.enter("add(1, 2)\r").expect("no module is loaded");
    terminal.enter("load(\"math.wasm\")\r").expect("\n");
    terminal.enter("invert(0)\r").expect("integer divide by zero");
    terminal.enter("(module (func (result i32)))\r").expect("type mismatch");
    terminal.enter("(assert_return (get \"count\") (i32.const 0))\r").expect("\nok\r\n");
    terminal
        .enter("(assert_return (get \"count\") (i32.const 1))\r")
        .expect("actual (i32.const 0)");
    terminal.enter("add(40, 2)\r").expect("\n42\r\n");
    assert_eq!(terminal.enter("quit()\r").status(), Some(0));
}

#[test]
fn input_goes_on_until_its_parentheses_close() {
    let folder = Folder::new();
    let mut terminal = Terminal::start(folder.command(&[]));
    terminal
        .enter("(module ;; )\r(func (export \":)\") (result i32)\r(i32.const 0x2a)))\r")
        .expect("0x2a)))")
        .expect("\n");
    terminal.enter("\":)\"()\r").expect("\n42\r\n");
    assert_eq!(terminal.enter(CTRL_D).status(), Some(0));
}

#[test]
fn tab_completes_exports_commands_and_files() {
    let folder = Folder::new();
    let mut terminal = Terminal::start(folder.command(&[]));
    terminal.enter("lo\t\"ma\t\")\r").expect("\n");
    terminal.enter("ad\t40, 2)\r").expect("\n42\r\n");
    terminal.enter("math.inv\t1)\r").expect("\n1\r\n");
    terminal.enter("disas\tad\t)\r").expect("i32.add");
}

#[test]
fn history_lasts_from_one_run_to_the_next() {
    let folder = Folder::new();
    for keys in ["add(40, 2)", UP] {
        let mut terminal = Terminal::start(folder.command(&["--shell", "math.wat"]));
        terminal.enter(keys).press("\r").expect("\n42\r\n");
        terminal.enter(UP).press("\r").expect("\n42\r\n");
        assert_eq!(terminal.enter(CTRL_D).status(), Some(0));
    }
}

#[test]
fn ctrl_c_stops_the_guest_and_keeps_what_is_loaded() {
    let folder = Folder::new().with("forever.wat", program("", &format!("{SAY_HI} (loop (br 0))")));
    let mut terminal = Terminal::start(folder.command(&["--shell", "math.wat", "forever.wat"]));
    terminal.expect("hi\r\n").press(CTRL_C).expect("interrupt");
    terminal.enter("bump()\r").expect("\n");
    terminal.enter("_start()\r").expect("hi\r\n").press(CTRL_C).expect("interrupt");
    terminal.enter("half a line").press(CTRL_C).expect("\n");
    terminal.enter("count\r").expect("\n1\r\n");
}

#[test]
fn a_run_of_scripts_shows_progress_on_a_terminal() {
    let folder = Folder::new().with("all/a.wast", "(module)").with("all/b.wast", "(module)");
    let mut terminal = Terminal::start(folder.command(&["--test", "all"]));
    terminal.expect("[1/2] a ").expect("\r\x1b[Kok   all/a.wast").expect("[2/2] b ");
    assert_eq!(terminal.expect("\n0 passed, 0 failed\r\n").status(), Some(0));
}

#[test]
fn piped_input_runs_without_a_prompt() {
    let folder = Folder::new().with("exit.wat", program("", "(call $exit (i32.const 5))"));
    let input = "\u{feff}load('math.wat')\r\n\r\n(; a\ncomment ;)\nadd(1,\n 2)\nnonsense\ninvert(0)\nload(\"exit.wat\")\nadd(2, 2)";
    let run = folder.pipe(&[], input);
    assert_eq!(run.exits(0).says(&["nonsense", "divide by zero", "status 5"]).stdout, "3\n4\n");
    folder.pipe(&[], "quit(4)\nhelp\n").exits(4);
    folder.pipe(&[], "(module\n").says(&["expected `)`"]);
    folder
        .pipe(&[], "(module\n)\n(assert_invalid (module) \"\")")
        .exits(1)
        .shows(&["<stdin>:3:", "a valid module"]);
    folder.pipe(&[], b"\0asm\x01\0\0\0").exits(1).says(&["`updraft -`"]);
}

#[test]
fn what_is_loaded_can_be_looked_at() {
    let folder = Folder::new();
    let ask = |input| folder.pipe(&["--shell", "math.wat"], input);
    ask("help").shows(&["load(", "exports(", "memory(", "disassemble(", "quit("]);
    ask("exports()").shows(&[
        "math:",
        "memory: ",
        "count: ",
        "add: ",
        "(param i32 i32) (result i32)",
    ]);
    ask("bump()\ncount").prints("1\n");
    ask("memory(0x10, 6)").prints(&format!("00000010  68 65 6c 6c 6f 00{:30}  hello.\n", ""));
    ask("memory(65535, 2)").says(&["out of bounds", "65536 bytes"]);
    ask("memory(1, 2, 3, 4)").says(&["wrong arguments"]);
    for function in
        ["disassemble(divide)", "disassemble($divide)", "disassemble(2)", "trace(\"divide\")"]
    {
        ask(function).shows(&["i32.div_u"]);
    }
    ask("disassemble(nothing)\ndisassemble(99)").exits(0).says(&["nothing", "99"]);
}
