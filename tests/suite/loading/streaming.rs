//! Modules that arrive in pieces.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use updraft::{ModuleErrorKind, diagnostics};
use wasmparser::{Parser, Payload};

use super::*;

fn body_ends(binary: &[u8]) -> Vec<usize> {
    let end = |payload| match payload {
        Ok(Payload::CodeSectionEntry(body)) => Some(body.range().end as usize),
        _ => None,
    };
    Parser::new(0).parse_all(binary).filter_map(end).collect()
}

#[test]
fn every_chunk_size_gives_a_working_module() {
    let (engine, binary) = (Engine::default(), binary(EVERY_SECTION));
    for size in 1..=binary.len() {
        assert_eq!(run(&stream(&engine, &binary, size).unwrap()), 1234, "chunks of {size}");
    }
}

#[test]
fn truncation_at_every_offset_is_reported_as_for_a_whole_module() {
    let (engine, binary) = (Engine::default(), binary(EVERY_SECTION));
    for length in 1..binary.len() {
        let part = &binary[..length];
        let expected = verdict(Module::from_vec(&engine, part.to_vec()));
        // A module can end between two sections, if it has promised no later one.
        assert_eq!(expected.is_none(), wasmparser::validate(part).is_ok(), "{length} bytes");
        if let Some(error) = &expected {
            assert!(error.message().contains("truncated"), "{error}");
        }
        for size in [1, 7, length] {
            assert_eq!(verdict(stream(&engine, part, size)), expected, "{length} bytes");
        }
    }
}

#[test]
fn a_function_is_compiled_when_its_last_byte_arrives() {
    let compiled = Arc::new(AtomicUsize::new(0));
    let (mut config, counter) = (Config::new(), compiled.clone());
    diagnostics::trace_compile_times(&mut config, move |_| _ = counter.fetch_add(1, Relaxed));
    let binary = binary(EVERY_SECTION);
    let ends = body_ends(&binary);
    let mut stream = ModuleStream::new(&engine(&config));
    for (offset, byte) in binary.iter().enumerate() {
        stream.push(&[*byte]).unwrap();
        let complete = ends.iter().filter(|&&end| end <= offset + 1).count();
        assert_eq!(compiled.load(Relaxed), complete, "after {offset}");
    }
    assert_eq!(compiled.load(Relaxed), 4);
}

#[test]
fn an_error_comes_with_the_last_byte_of_its_function_and_stays() {
    let binary = binary("(module (func) (func i32.add drop) (func))");
    let end = body_ends(&binary)[1];
    let mut stream = ModuleStream::new(&Engine::default());
    stream.push(&binary[..end - 1]).unwrap();
    let error = refusal(stream.push(&binary[end - 1..end]));
    assert_eq!(error.function(), Some(1));
    assert_eq!(refusal(stream.push(&binary[end..])), error);
    assert_eq!(refusal(stream.finish()), error);
}

#[test]
fn another_kind_of_file_is_refused_at_its_first_byte() {
    let error = refusal(ModuleStream::new(&Engine::default()).push(b"<"));
    assert!(error.message().contains("not a WebAssembly binary"), "{error}");
}

/// Gives five bytes at a time, is interrupted in between, and then ends or fails.
struct Unsteady<'a> {
    rest: &'a [u8],
    was_interrupted: bool,
    fails: bool,
}

impl Read for Unsteady<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.was_interrupted ^= true;
        if self.was_interrupted {
            Err(io::ErrorKind::Interrupted.into())
        } else if self.rest.is_empty() && self.fails {
            Err(io::Error::other("the line went dead"))
        } else {
            self.rest.read(&mut buffer[..5])
        }
    }
}

#[test]
fn a_reader_may_be_slow_interrupted_or_broken() {
    let (engine, binary) = (Engine::default(), binary(EVERY_SECTION));
    let read = |fails| {
        Module::from_reader(&engine, Unsteady { rest: &binary, was_interrupted: false, fails })
    };
    assert_eq!(run(&read(false).unwrap()), 1234);
    let error = refusal(read(true));
    assert_eq!(error.kind(), ModuleErrorKind::Io);
    assert!(error.message().contains("the line went dead"), "{error}");
}
