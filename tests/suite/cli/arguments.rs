//! Every word of the command line is received by something, or nothing runs.

use super::{Folder, SAY_HI, print_strings, program};

/// Prints when it is instantiated, and has no `_start`.
fn noisy_library() -> String {
    program("", "")
        .replace(r#"(func (export "_start") )"#, &format!("(func $f {SAY_HI}) (start $f)"))
}

fn folder() -> Folder {
    Folder::new()
        .with("hi.wat", program("", SAY_HI))
        .with("noisy.wat", noisy_library())
        .with("script.wast", "(module) (module)")
        .with("notes.txt", "pears")
}

#[test]
fn arguments_that_nothing_receives_are_refused() {
    let folder = folder();
    folder.run(&["noisy.wat"]).prints("hi\n");
    for line in [
        "-- x",
        "--shell -- x",
        "noisy.wat -- x",
        "run noisy.wat x",
        "noisy.wat script.wast -- x",
        "--test script.wast -- x",
        "noisy.wat math.wat -e bump() -- x",
        "--invoke=bump noisy.wat math.wat -- x",
        "run --preload=lib=hi.wat noisy.wat x",
    ] {
        let words: Vec<_> = line.split(' ').collect();
        folder.run(&words).is_refused(&["nothing would receive the argument `x`"]);
    }
}

#[test]
fn a_program_receives_arguments_wherever_it_stands() {
    let reactor = print_strings("args").replace("_start", "show");
    let folder = folder().with("reactor.wat", reactor);
    folder.run(&["hi.wat", "math.wat", "--", "x"]).prints("hi\n");
    folder.run(&["math.wat", "hi.wat", "--", "x"]).prints("hi\n");
    folder.run(&["-e", r#"load("hi.wat")"#, "--", "x"]).prints("hi\n");
    folder.run(&["--invoke=show", "reactor.wat", "--", "x"]).prints("reactor.wat\0x\0");
    folder.run(&["reactor.wat", "-e", "show()", "--", "x"]).prints("reactor.wat\0x\0");
    folder.pipe(&["-", "--", "x"], program("", SAY_HI)).prints("hi\n");
    folder.pipe(&["math.wat", "/dev/stdin", "--", "x"], program("", SAY_HI)).prints("hi\n");
}

#[test]
fn parameters_that_do_not_fit_are_refused() {
    let folder = folder();
    for (parameters, message) in [
        (&["1"][..], "add takes 2 arguments, not 1"),
        (&["1", "2", "3"], "add takes 2 arguments, not 3"),
        (&["1", "x"], "argument 2 of add: \"x\" is not a value of type i32"),
    ] {
        let line = [&["hi.wat", "math.wat", "--invoke=add", "--"], parameters].concat();
        folder.run(&line).is_refused(&[message]);
    }
}

#[test]
fn a_later_word_that_is_no_input_is_refused() {
    let folder = folder();
    for word in ["filter", "notes.txt", "."] {
        folder.run(&["hi.wat", word]).is_refused(&["go after `--`"]);
    }
}

#[test]
fn words_that_others_make_idle_are_refused() {
    let folder = folder();
    for (line, message) in [
        ("hi.wat --help", "--help runs nothing"),
        ("hi.wat -V", "--version runs nothing"),
        ("--compile-only hi.wat -- x", "arguments would have no effect"),
        ("--compile-only --invoke=bump math.wat", "--invoke would have no effect"),
        ("hi.wat script.wast --invoke=f", "this is a script"),
        ("hi.wat - -", "given twice"),
        ("--dir=. --read-only-dir=. hi.wat", "two different directories"),
        ("--preload=a=math.wat --preload=a=noisy.wat hi.wat", "two different files"),
        ("run", "needs a file"),
    ] {
        folder.run(&line.split(' ').collect::<Vec<_>>()).is_refused(&[message]);
    }
}
