//! Sequences of WASI calls with good and bad arguments. Each must return an error number, and
//! together they must neither read nor change what is outside the guest's directory.

use updraft::Trap;
use updraft::wasi::{CapturedOutput, I32Exit, WasiCtxBuilder};

use super::choices::Choices;
use super::guest::{Argument, FUNCTIONS, Guest, MEMORY_BYTES, ROOT, SECRET};

const CALLS: usize = 100;
const LAST_ERRNO: i32 = 76;
const NAMES: [&str; 11] =
    ["file", "dir", "new", "other", "inner", "link", "up", "leak", "absolute", "secret", "."];

pub fn check(choices: &mut Choices<'_>) {
    let mut guest = Guest::new(
        WasiCtxBuilder::new()
            .arg("guest")
            .env("A", "b")
            .stdin("input")
            .stdout(CapturedOutput::new(99)),
    );
    let outside = guest.outside();
    // A guest that would sleep is stopped at once.
    let interrupt = guest.store.interrupt_handle();

    for _ in 0..CALLS {
        // Two good `iovec`s at address 0.
        let iovecs = [0x100u32, choices.below(64) as u32, 0x140, 0x40].map(u32::to_le_bytes);
        guest.memory()[..16].copy_from_slice(iovecs.as_flattened());
        let (name, arguments) = call(choices);
        if name == "poll_oneoff" {
            interrupt.interrupt();
        }
        match guest.call(name, &arguments) {
            Ok(errno) => assert!((0..=LAST_ERRNO).contains(&errno), "{name}{arguments:?}: {errno}"),
            Err(error) if name == "proc_raise" && error.downcast_ref::<I32Exit>().is_some() => {}
            Err(error) if name == "poll_oneoff" && error.trap() == Some(Trap::Interrupted) => {}
            Err(error) => panic!("{name}{arguments:?}: {error}"),
        }
        interrupt.clear();
        let read = &guest.memory()[0x100..0x180];
        assert!(!read.windows(8).any(|bytes| *bytes == SECRET[..8]), "{name}{arguments:?} leaked");
    }
    assert_eq!(guest.outside(), outside);
}

fn call(choices: &mut Choices<'_>) -> (&'static str, Vec<Argument>) {
    const READ_AND_PATHS: i64 = 0x3fff_ffbf;
    const WRITE: i64 = 0x40;
    let number = Argument::Number;
    match choices.below(8) {
        // Calls that mostly work, so that the others have something to work on.
        0 | 1 => {
            let (lookup, oflags) = (choices.below(2) as i64, choices.pick(&[0, 0, 1, 2, 9]));
            let rights = READ_AND_PATHS | choices.pick(&[0, WRITE]);
            let rest = [oflags, rights, READ_AND_PATHS | WRITE, 0, 0x200].map(number);
            let start = [descriptor(choices), number(lookup), path(choices)];
            ("path_open", start.into_iter().chain(rest).collect())
        }
        2 => {
            let name = choices.pick(&["fd_read", "fd_write"]);
            (name, vec![descriptor(choices), number(0), number(2), number(0x200)])
        }
        3 => {
            let (name, letters) = choices.pick(&FUNCTIONS[27..37]);
            (name, letters.chars().map(|letter| argument(choices, name, letter)).collect())
        }
        _ => {
            let (name, letters) = choices.pick(&FUNCTIONS);
            (name, letters.chars().map(|letter| argument(choices, name, letter)).collect())
        }
    }
}

fn argument(choices: &mut Choices<'_>, function: &str, letter: char) -> Argument {
    let end = i64::from(MEMORY_BYTES);
    Argument::Number(match letter {
        'd' => return descriptor(choices),
        's' => return path(choices),
        'p' => choices.pick(&[0, 0, 0x100, 0x100, 0x203, end - 4, end - 1, end, -8, -1]),
        // A huge allocation would work, and fill the disk.
        _ if function == "fd_allocate" => choices.pick(&[0, 1, 5000, -1, i64::MIN]),
        _ if choices.one_in(4) => choices.integer(),
        _ => choices.below(3) as i64,
    })
}

fn descriptor(choices: &mut Choices<'_>) -> Argument {
    Argument::Number(match choices.below(16) {
        0..8 => ROOT.into(),
        8..15 => choices.below(9) as i64,
        _ => choices.integer(),
    })
}

fn path(choices: &mut Choices<'_>) -> Argument {
    let mut names: Vec<_> =
        (0..choices.pick(&[1, 1, 1, 2, 2, 3])).map(|_| choices.pick(&NAMES)).collect();
    if choices.one_in(4) {
        names.insert(choices.below(names.len() + 1), "..");
    }
    Argument::Path(names.join("/") + choices.pick(&["", "", "", "", "/", "//", "\0"]))
}
