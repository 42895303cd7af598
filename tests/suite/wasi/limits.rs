//! Fuel and interruption inside WASI calls, and calls that are long enough to be cut into pieces.

use std::fs;

use tempfile::TempDir;
use updraft::wasi::{self, WasiCtx};
use updraft::{Caller, Config, Engine, Instance, Linker, Memory, Module, Result, Store};

use super::*;

const MIB: u32 = 1 << 20;
/// Where the data of a long call is.
const DATA: u32 = 0x1_0000;

/// How long that data can be. A 32-bit process cannot share a gigabyte.
const LARGE: u32 = if usize::BITS == 64 { 1024 * MIB } else { 384 * MIB };
const PAGES: u32 = (DATA + LARGE) >> 16;

/// A guest with that much memory, and the file `file` open as descriptor 4.
struct Large {
    store: Store<WasiCtx>,
    instance: Instance,
    memory: Memory,
    folder: TempDir,
}

impl Large {
    /// Each export but `chain` makes a call on as many bytes as its parameter says.
    fn new(config: &Config, sharing: &str) -> Self {
        let transfer = |name: &str, offset: &str| {
            format!(
                r#"(func (export "{name}") (param i32) (result i32)
                  (i32.store (i32.const 0) (i32.const {DATA})) (i32.store (i32.const 4) (i32.const 3))
                  (i32.store (i32.const 8) (i32.const {}))
                  (i32.store (i32.const 12) (i32.sub (local.get 0) (i32.const 3)))
                  (call ${name} (i32.const 4) (i32.const 0) (i32.const 2) {offset} (i32.const {OUT})))"#,
                DATA + 3
            )
        };
        let imports = [
            ("random_get", "i32 i32"),
            ("fd_read", "i32 i32 i32 i32"),
            ("fd_write", "i32 i32 i32 i32"),
            ("fd_pread", "i32 i32 i32 i64 i32"),
            ("fd_pwrite", "i32 i32 i32 i64 i32"),
            ("fd_allocate", "i32 i64 i64"),
            ("fd_readdir", "i32 i32 i32 i64 i32"),
            ("poll_oneoff", "i32 i32 i32 i32"),
            ("path_open", "i32 i32 i32 i32 i32 i64 i64 i32 i32"),
        ];
        let text = format!(
            r#"{} (import "{}" "proc_exit" (func $exit (param i32)))
            (import "host" "interrupt" (func $interrupt))
            (memory (export "memory") {PAGES} {PAGES} {sharing})
            (data (i32.const 32) "file")
            (func (export "open") (param i32) (result i32)
              (call $path_open (i32.const 3) (i32.const 0) (i32.const 32) (i32.const 4)
                (i32.const {CREAT}) (i64.const {READ_WRITE}) (i64.const 0) (i32.const 0) (i32.const {OUT})))
            (func (export "random_get") (param i32) (result i32)
              (call $random_get (i32.const {DATA}) (local.get 0)))
            (func (export "fd_allocate") (param i32) (result i32)
              (call $fd_allocate (i32.const 4) (i64.const 0) (i64.extend_i32_u (local.get 0))))
            (func (export "fd_readdir") (param i32) (result i32)
              (call $fd_readdir (i32.const 3) (i32.const {DATA}) (local.get 0) (i64.const 0) (i32.const {OUT})))
            (func (export "poll_oneoff") (param i32) (result i32)
              (call $poll_oneoff (i32.const 0x1000_0000) (i32.const {DATA})
                (i32.div_u (local.get 0) (i32.const 48)) (i32.const {OUT})))
            (func (export "chain") (param $exits i32) (result i32)
              (call $interrupt)
              (if (local.get $exits) (then (call $exit (i32.const 0))))
              (call $random_get (i32.const {DATA}) (i32.const 8)))
            {} {} {} {}"#,
            imports.map(|(name, params)| import(name, params)).concat(),
            wasi::MODULE,
            transfer("fd_read", ""),
            transfer("fd_write", ""),
            transfer("fd_pread", "(i64.const 1)"),
            transfer("fd_pwrite", "(i64.const 1)"),
        );
        let engine = Engine::new(config).unwrap();
        let mut linker = Linker::new(&engine);
        wasi::add_to_linker(&mut linker, |context| context).unwrap();
        let interrupt = |caller: Caller<'_, WasiCtx>| caller.interrupt_handle().interrupt();
        linker.func_wrap("host", "interrupt", interrupt).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let context = WasiCtxBuilder::new().preopened_dir(&folder, "/").unwrap().build();
        let mut store = Store::new(&engine, context);
        if store.get_fuel().is_ok() {
            store.set_fuel(u64::MAX).unwrap();
        }
        let instance =
            linker.instantiate(&mut store, &Module::new(&engine, text).unwrap()).unwrap();
        let memory = instance.get_memory(&mut store, "memory").unwrap();
        // As if another thread had it.
        assert_eq!(memory.shared(&store).is_some(), sharing == "shared");
        let mut guest = Self { store, instance, memory, folder };
        assert_eq!(guest.call("open", 0).unwrap(), OK);
        guest
    }

    fn call(&mut self, name: &str, bytes: u32) -> Result<i32> {
        self.instance.get_typed_func(&mut self.store, name)?.call(&mut self.store, bytes)
    }

    fn bytes(&self, address: u32, length: u32) -> Vec<u8> {
        let mut bytes = vec![0; length as usize];
        self.memory.read(&self.store, address as usize, &mut bytes).unwrap();
        bytes
    }

    /// Returns how many bytes the call says that it has moved.
    fn transfer(&mut self, name: &str, bytes: u32) -> u32 {
        assert_eq!(self.call(name, bytes).unwrap(), OK, "{name}");
        u32::from_le_bytes(self.bytes(OUT, 4).try_into().unwrap())
    }

    fn file(&self) -> Vec<u8> {
        fs::read(self.folder.path().join("file")).unwrap()
    }
}

#[test]
fn a_transfer_of_several_pieces_is_whole() {
    const LENGTH: u32 = 2 * MIB + 5;
    for sharing in ["", "shared"] {
        let mut guest = Large::new(&Config::new(), sharing);
        assert_eq!(guest.call("random_get", LENGTH).unwrap(), OK);
        let random = guest.bytes(DATA, LENGTH);
        assert!(random.chunks(64).all(|chunk| chunk.iter().any(|&byte| byte != 0)));
        assert_eq!(guest.transfer("fd_write", LENGTH), LENGTH);
        assert!(guest.file() == random);
        assert_eq!(guest.transfer("fd_pread", 3 * MIB), LENGTH - 1);
        assert!(guest.bytes(DATA, LENGTH - 1) == random[1..]);

        guest.memory.write(&mut guest.store, DATA as usize, &random).unwrap();
        assert_eq!(guest.transfer("fd_pwrite", LENGTH), LENGTH);
        assert!(guest.file()[1..] == random);
        fs::write(guest.folder.path().join("file"), random.repeat(2)).unwrap();
        guest.memory.write(&mut guest.store, DATA as usize, &vec![0; LENGTH as usize]).unwrap();
        assert_eq!(guest.transfer("fd_read", 4 * MIB), LENGTH);
        assert!(guest.bytes(DATA, LENGTH) == random);
    }
}

#[test]
fn an_allocation_of_several_pieces_is_whole_or_refused_at_once() {
    use std::os::unix::fs::MetadataExt;
    let mut guest = guest();
    let fd = guest.open("file", 0, READ_WRITE).unwrap();
    assert_eq!(wasi!(guest.fd_allocate(fd, 0, 1u64 << 60)), NOSPC);
    assert_eq!(guest.host_text("file"), "0123456789");
    assert_eq!(wasi!(guest.fd_allocate(fd, 5, 33 * MIB)), OK);
    let metadata = fs::metadata(guest.host_path("file")).unwrap();
    assert_eq!(metadata.len(), u64::from(33 * MIB + 5));
    assert!(metadata.blocks() * 512 >= metadata.len());
}

#[test]
fn a_call_costs_a_unit_of_fuel_for_each_kib_and_does_nothing_if_it_cannot_pay() {
    let names = [
        "fd_write",
        "fd_pwrite",
        "fd_allocate",
        "random_get",
        "fd_read",
        "fd_pread",
        "fd_readdir",
        "poll_oneoff",
    ];
    for name in names {
        let mut guest = Large::new(Config::new().consume_fuel(true), "");
        guest.store.set_fuel(200).unwrap();
        assert_eq!(guest.call(name, 3 * MIB).unwrap_err().trap(), Some(Trap::OutOfFuel), "{name}");
        assert_eq!((guest.file(), guest.bytes(DATA, 99)), (vec![], vec![0; 99]), "{name}");

        let [short, long] = [48, 48 * 1024].map(|bytes| {
            guest.store.set_fuel(1000).unwrap();
            assert_eq!(guest.call(name, bytes).unwrap(), OK, "{name}");
            1000 - guest.store.get_fuel().unwrap()
        });
        assert_eq!(long - short, 48, "{name}");
    }
}

#[test]
fn no_call_is_made_once_an_interrupt_is_pending() {
    let mut guest = Large::new(&Config::new(), "");
    for exits in [0, 1] {
        assert_eq!(guest.call("chain", exits).unwrap_err().trap(), Some(Trap::Interrupted));
    }
    assert_eq!(guest.bytes(DATA, 8), [0; 8]);
}

/// The interrupt comes when the first bytes have been moved, and the last never are.
#[test]
fn an_interrupt_ends_a_long_call_part_way() {
    for name in ["random_get", "fd_read", "fd_pread"] {
        let mut guest = Large::new(&Config::new(), "shared");
        let file = fs::File::create(guest.folder.path().join("file")).unwrap();
        file.set_len(2 * u64::from(LARGE)).unwrap();
        let (shared, handle) =
            (guest.memory.shared(&guest.store).unwrap(), guest.store.interrupt_handle());
        let ends = [DATA, DATA + LARGE - 8].map(|address| address as usize);
        ends.iter().for_each(|&address| shared.write(address, &[1; 8]).unwrap());
        let is_untouched = |address| {
            let mut bytes = [0; 8];
            shared.read(address, &mut bytes).unwrap();
            bytes == [1; 8]
        };
        thread::scope(|scope| {
            scope.spawn(|| {
                while is_untouched(ends[0]) {
                    thread::yield_now();
                }
                handle.interrupt();
            });
            assert_eq!(guest.call(name, LARGE).unwrap_err().trap(), Some(Trap::Interrupted));
        });
        assert!(is_untouched(ends[1]), "{name}");
    }
}
