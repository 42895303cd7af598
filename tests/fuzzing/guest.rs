//! A guest that passes the host's calls on to WASI, in a directory with a secret beside it.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use tempfile::TempDir;
use updraft::wasi::{self, WasiCtx, WasiCtxBuilder};
use updraft::{Engine, Instance, Linker, Memory, Module, Result, Store, Val};

/// The functions of the specification but `proc_exit`, with a letter for each parameter: `d` a
/// descriptor, `p` a pointer, `s` a path's pointer and length, `i` any other i32, and `l` an i64.
pub const FUNCTIONS: [(&str, &str); 45] = [
    ("args_get", "pp"),
    ("args_sizes_get", "pp"),
    ("environ_get", "pp"),
    ("environ_sizes_get", "pp"),
    ("clock_res_get", "ip"),
    ("clock_time_get", "ilp"),
    ("fd_advise", "dlli"),
    ("fd_allocate", "dll"),
    ("fd_close", "d"),
    ("fd_datasync", "d"),
    ("fd_fdstat_get", "dp"),
    ("fd_fdstat_set_flags", "di"),
    ("fd_fdstat_set_rights", "dll"),
    ("fd_filestat_get", "dp"),
    ("fd_filestat_set_size", "dl"),
    ("fd_filestat_set_times", "dlli"),
    ("fd_pread", "dpilp"),
    ("fd_prestat_get", "dp"),
    ("fd_prestat_dir_name", "dpi"),
    ("fd_pwrite", "dpilp"),
    ("fd_read", "dpip"),
    ("fd_readdir", "dpilp"),
    ("fd_renumber", "dd"),
    ("fd_seek", "dlip"),
    ("fd_sync", "d"),
    ("fd_tell", "dp"),
    ("fd_write", "dpip"),
    ("path_create_directory", "ds"),
    ("path_filestat_get", "disp"),
    ("path_filestat_set_times", "dislli"),
    ("path_link", "disds"),
    ("path_open", "disillip"),
    ("path_readlink", "dspip"),
    ("path_remove_directory", "ds"),
    ("path_rename", "dsds"),
    ("path_symlink", "sds"),
    ("path_unlink_file", "ds"),
    ("poll_oneoff", "ppip"),
    ("proc_raise", "i"),
    ("sched_yield", ""),
    ("random_get", "pi"),
    ("sock_accept", "dip"),
    ("sock_recv", "dpiipp"),
    ("sock_send", "dpiip"),
    ("sock_shutdown", "di"),
];

/// The descriptor of the preopened directory.
pub const ROOT: u32 = 3;
pub const MEMORY_BYTES: u32 = 1 << 16;
pub const SECRET: &[u8] = b"for the host's eyes only";
/// Where the paths of a call are put.
const PATHS: usize = 0xc000;

static MODULE: LazyLock<Module> = LazyLock::new(|| {
    let (mut imports, mut exports) = (String::new(), String::new());
    let mut forward = |name: &str, params: &[&str], result: &str| {
        let ty = format!("(param {}) {result}", params.join(" "));
        let arguments: String = (0..params.len()).map(|at| format!("(local.get {at})")).collect();
        imports += &format!(r#"(import "{}" "{name}" (func ${name} {ty}))"#, wasi::MODULE);
        exports += &format!(r#"(func (export "{name}") {ty} (call ${name} {arguments}))"#);
    };
    for (name, letters) in FUNCTIONS {
        let letters = letters.replace('s', "pi");
        let params: Vec<_> =
            letters.chars().map(|c| if c == 'l' { "i64" } else { "i32" }).collect();
        forward(name, &params, "(result i32)");
    }
    forward("proc_exit", &["i32"], "");
    let text = format!(r#"{imports} (memory (export "memory") 1) {exports}"#);
    Module::new(&Engine::default(), text).unwrap()
});

#[derive(Clone, Debug)]
pub enum Argument {
    Number(i64),
    Path(String),
}

pub struct Guest {
    pub store: Store<WasiCtx>,
    instance: Instance,
    memory: Memory,
    temporary: TempDir,
}

impl Guest {
    /// The guest starts with `file`, `dir/inner`, a link `link` to `file`, and three links that
    /// lead out: `up`, `leak` and `absolute`. Beside its directory is the file `secret`.
    pub fn new(builder: &mut WasiCtxBuilder) -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let (outside, root) =
            (temporary.path().join("outside"), temporary.path().join("outside/root"));
        fs::create_dir_all(root.join("dir")).unwrap();
        fs::write(outside.join("secret"), SECRET).unwrap();
        fs::write(root.join("file"), "0123456789").unwrap();
        fs::write(root.join("dir/inner"), "inner").unwrap();
        let links = [
            ("link", "file".into()),
            ("up", "..".into()),
            ("leak", "../secret".into()),
            ("absolute", outside.join("secret")),
        ];
        for (name, target) in links {
            std::os::unix::fs::symlink::<PathBuf, _>(target, root.join(name)).unwrap();
        }

        let context = builder.preopened_dir(root, "/sandbox").unwrap().build();
        let mut store = Store::new(MODULE.engine(), context);
        let mut linker = Linker::new(MODULE.engine());
        wasi::add_to_linker(&mut linker, |context| context).unwrap();
        let instance = linker.instantiate(&mut store, &MODULE).unwrap();
        let memory = instance.get_memory(&mut store, "memory").unwrap();
        Self { store, instance, memory, temporary }
    }

    /// The host's name for `path` in the guest's directory.
    pub fn host_path(&self, path: &str) -> PathBuf {
        self.temporary.path().join("outside/root").join(path)
    }

    pub fn memory(&mut self) -> &mut [u8] {
        self.memory.data_mut(&mut self.store)
    }

    /// Returns the function's error number.
    pub fn call(&mut self, name: &str, arguments: &[Argument]) -> Result<i32> {
        let (mut numbers, mut free) = (Vec::new(), PATHS);
        for argument in arguments {
            match argument {
                Argument::Number(number) => numbers.push(*number),
                Argument::Path(path) => {
                    self.memory.write(&mut self.store, free, path.as_bytes())?;
                    numbers.extend([free as i64, path.len() as i64]);
                    free += path.len();
                }
            }
        }
        let function = self.instance.get_func(&mut self.store, name).unwrap();
        let ty = function.ty(&self.store);
        assert_eq!(numbers.len(), ty.params().len(), "arguments of {name}");
        let values: Vec<_> = (numbers.into_iter().zip(ty.params()))
            .map(|(number, ty)| match ty {
                updraft::ValType::I64 => Val::I64(number),
                _ => Val::I32(number as i32),
            })
            .collect();
        let mut results = vec![Val::I32(0); ty.results().len()];
        function.call(&mut self.store, &values, &mut results)?;
        Ok(results[0].i32().unwrap())
    }

    /// All that a guest could change outside its directory, to compare before and after.
    pub fn outside(&self) -> String {
        use std::os::unix::fs::MetadataExt;
        let entries = fs::read_dir(self.temporary.path().join("outside")).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
        names.sort();
        let attributes = ["../..", "..", "../secret"].map(|path| {
            let metadata = fs::symlink_metadata(self.host_path(path)).unwrap();
            (metadata.len(), metadata.nlink(), metadata.modified().unwrap())
        });
        format!("{names:?} {attributes:?} {:?}", fs::read(self.host_path("../secret")).unwrap())
    }
}
