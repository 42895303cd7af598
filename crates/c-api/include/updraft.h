// What Updraft adds to the WebAssembly C API. This file is generated from crates/c-api/src.
//
// A function that fails returns NULL, false or zero, and updraft_last_error says why. The caller
// deletes what a function returns or puts in `out`.

#ifndef UPDRAFT_H
#define UPDRAFT_H

#include <wasm.h>

#ifdef __cplusplus
extern "C" {
#endif

// What wasm_valtype_kind and wasm_extern_kind give for the two that wasm.h has no name for.
enum { UPDRAFT_V128 = 4, UPDRAFT_EXTERN_TAG = 4 };

typedef struct updraft_interrupter_t updraft_interrupter_t;
typedef struct updraft_linker_t updraft_linker_t;
typedef struct updraft_output_t updraft_output_t;
typedef struct updraft_wasi_t updraft_wasi_t;

// Zero leaves a limit as it is by default.
typedef struct updraft_limits_t {
  size_t memory_bytes;    // of each memory
  size_t total_bytes;     // of all memories, tables and the heap
  size_t table_elements;  // of each table
  size_t instances;
} updraft_limits_t;

// Makes every NaN that arithmetic produces the canonical one.
void updraft_config_set_canonicalize_nans(wasm_config_t* config, bool value);
// How many threads validate and compile a module. Zero is one for each core.
void updraft_config_set_compile_threads(wasm_config_t* config, size_t value);
// Makes guests use fuel. A store has none until updraft_store_set_fuel.
void updraft_config_set_consume_fuel(wasm_config_t* config, bool value);
// Compiles for a set of extensions, such as "x86-64-v2", and not for all that the machine has.
bool updraft_config_set_cpu(wasm_config_t* config, const char* name);
// Checks each access in code, with small reservations and no signal handler.
void updraft_config_set_explicit_bounds_checks(wasm_config_t* config, bool value);
// Turns a feature, such as "simd" or "gc", on or off. All are on at first.
bool updraft_config_set_feature(wasm_config_t* config, const char* name, bool enable);
// Lets updraft_interrupter_interrupt stop a guest that computes.
void updraft_config_set_interruptible(wasm_config_t* config, bool value);
// Compiles each function at its first call. It is on at first.
void updraft_config_set_lazy_compilation(wasm_config_t* config, bool value);
// Refuses a module of more bytes.
void updraft_config_set_max_module_size(wasm_config_t* config, size_t value);
// The bytes of stack that a guest may use.
void updraft_config_set_max_wasm_stack(wasm_config_t* config, size_t value);

// Gives the function's name in the name section, with a zero at its end, if it has one.
bool updraft_frame_func_name(const wasm_frame_t* frame, wasm_byte_vec_t* out);

// The export of this name, which the caller deletes, or NULL.
wasm_extern_t* updraft_instance_export(const wasm_instance_t* instance, const char* name);

void updraft_interrupter_delete(updraft_interrupter_t* object);
// Makes the store's running call, or else its next one, end with a trap.
void updraft_interrupter_interrupt(const updraft_interrupter_t* interrupter);
// Makes a handle that any thread may use, also after the store is gone.
updraft_interrupter_t* updraft_interrupter_new(const wasm_store_t* store);

// Why the last call on this thread that failed did so, or NULL. It is valid until the next one fails.
const char* updraft_last_error(void);

// Defines an import. The item stays the caller's. Fails if the name has been defined.
bool updraft_linker_define(updraft_linker_t* linker, const char* module, const char* name, const wasm_extern_t* item);
// Defines each export of an instance, under one module name.
bool updraft_linker_define_instance(updraft_linker_t* linker, const char* module, const wasm_instance_t* instance);
// Defines WASI preview 1. A guest gets what updraft_store_set_wasi has given to the store.
bool updraft_linker_define_wasi(updraft_linker_t* linker);
void updraft_linker_delete(updraft_linker_t* object);
// As wasm_instance_new, with the linker's imports. A failure names each that is missing.
wasm_instance_t* updraft_linker_instantiate(const updraft_linker_t* linker, const wasm_module_t* module, wasm_trap_t** trap);
// Makes a list of imports by name, for instances in this store.
updraft_linker_t* updraft_linker_new(const wasm_store_t* store);

// Gives the module's binary.
void updraft_module_binary(const wasm_module_t* module, wasm_byte_vec_t* out);
// As wasm_module_new, for a module in the text format or in the binary one.
wasm_module_t* updraft_module_new(wasm_store_t* store, const wasm_byte_t* source, size_t size);

// Gives all that has been written so far.
void updraft_output_contents(const updraft_output_t* output, wasm_byte_vec_t* out);
void updraft_output_delete(updraft_output_t* object);

// Collects garbage, and runs the finalizers of what only the guests had. Fails in a callback.
bool updraft_store_gc(const wasm_store_t* store);
// Gives the fuel that is left. Fails unless the engine consumes fuel.
bool updraft_store_get_fuel(const wasm_store_t* store, uint64_t* fuel);
// Fails unless the engine consumes fuel. An operator costs one unit.
bool updraft_store_set_fuel(const wasm_store_t* store, uint64_t fuel);
// Bounds what the store's guests can allocate. Fails in a callback.
bool updraft_store_set_limits(const wasm_store_t* store, const updraft_limits_t* limits);
// Gives these to the store's guests, in place of what they had. `wasi` stays the caller's.
void updraft_store_set_wasi(const wasm_store_t* store, const updraft_wasi_t* wasi);

// Whether the guest ended by calling proc_exit, and with which status.
bool updraft_trap_exit_status(const wasm_trap_t* trap, int32_t* status);
// Whether an interrupter stopped the guest.
bool updraft_trap_is_interrupted(const wasm_trap_t* trap);
// Whether the guest ran out of fuel.
bool updraft_trap_is_out_of_fuel(const wasm_trap_t* trap);

// Appends an argument. The first is the program's name.
void updraft_wasi_add_arg(updraft_wasi_t* wasi, const char* argument);
// Lets the guest use the directory `host`, which it knows as `guest`.
bool updraft_wasi_add_dir(updraft_wasi_t* wasi, const char* host, const char* guest, bool writable);
// The same for its standard error.
updraft_output_t* updraft_wasi_capture_stderr(updraft_wasi_t* wasi, size_t limit);
// Collects up to `limit` bytes of the guest's standard output.
updraft_output_t* updraft_wasi_capture_stdout(updraft_wasi_t* wasi, size_t limit);
void updraft_wasi_delete(updraft_wasi_t* object);
// Gives the guest the process's three standard streams.
void updraft_wasi_inherit_stdio(updraft_wasi_t* wasi);
// Starts with no arguments, variables or directories, an empty input, and output that is discarded.
updraft_wasi_t* updraft_wasi_new(void);
// Sets an environment variable.
void updraft_wasi_set_env(updraft_wasi_t* wasi, const char* name, const char* value);
// Gives the guest a copy of these bytes as its input.
void updraft_wasi_set_stdin(updraft_wasi_t* wasi, const wasm_byte_vec_t* input);

#ifdef __cplusplus
}
#endif
#endif
