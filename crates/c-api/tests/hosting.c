// Threads, stored code, imports by name, WASI, fuel, interruption and limits.

#include <pthread.h>

#include "check.h"

static const char* const GUEST =
    "(memory 1) (func (export \"grow\") (result i32) (memory.grow (i32.const 1))) (func (export \"spin\") (loop (br 0)))";

static const char* const PROGRAM =
    "(import \"wasi_snapshot_preview1\" \"fd_write\" (func $write (param i32 i32 i32 i32) (result i32)))"
    "(import \"wasi_snapshot_preview1\" \"proc_exit\" (func $exit (param i32))) (import \"lib\" \"grow\" (func $grow (result i32)))"
    "(memory (export \"memory\") 1) (data (i32.const 0) \"\\08\\00\\00\\00\\02\\00\\00\\00hi\")"
    "(func (export \"_start\") (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16))) (call $exit (call $grow)))";

static wasm_engine_t* engine;

static void* run_shared(void* shared) {
  wasm_store_t* store = wasm_store_new(engine);
  wasm_module_t* module = wasm_module_obtain(store, shared);
  wasm_instance_t* instance = wasm_instance_new(store, module, NULL, NULL);
  wasm_val_t result;
  CHECK(updraft_store_set_fuel(store, 10) && !call(instance, "grow", 0, NULL, &result) && result.of.i32 == 1);
  wasm_instance_delete(instance);
  wasm_module_delete(module);
  wasm_store_delete(store);
  return NULL;
}

static void* interrupt(void* interrupter) {
  updraft_interrupter_interrupt(interrupter);
  return NULL;
}

static void check_sharing(wasm_store_t* store) {
  wasm_module_t* module = compile(store, GUEST);
  wasm_byte_vec_t stored, binary;
  updraft_module_binary(module, &binary);
  wasm_module_serialize(module, &stored);
  wasm_module_delete(module);
  CHECK(wasm_module_validate(store, &binary) && !wasm_module_deserialize(store, &binary) && !wasm_module_new(store, &stored));
  module = wasm_module_deserialize(store, &stored);
  wasm_shared_module_t* shared = wasm_module_share(module);
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) CHECK(!pthread_create(&threads[i], NULL, run_shared, shared));
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  wasm_shared_module_delete(shared);
  wasm_module_delete(module);
  wasm_byte_vec_delete(&stored);
  wasm_byte_vec_delete(&binary);
}

static void check_wasi(wasm_store_t* store, wasm_instance_t* library) {
  updraft_wasi_t* wasi = updraft_wasi_new();
  updraft_output_t* output = updraft_wasi_capture_stdout(wasi, 100);
  CHECK(!updraft_wasi_add_dir(wasi, "/dev/null", "/", false) && FAILED_WITH("/dev/null"));
  updraft_store_set_wasi(store, wasi);
  updraft_linker_t* linker = updraft_linker_new(store);
  wasm_module_t* module = compile(store, PROGRAM);
  wasm_trap_t* trap;
  CHECK(updraft_linker_define_wasi(linker) && !updraft_linker_instantiate(linker, module, &trap) && says(trap, "`grow`"));
  CHECK(updraft_linker_define_instance(linker, "lib", library));
  wasm_instance_t* program = updraft_linker_instantiate(linker, module, &trap);
  CHECK(program && !trap);

  int32_t status;
  wasm_byte_vec_t text;
  trap = call(program, "_start", 0, NULL, NULL);
  updraft_output_contents(output, &text);
  CHECK(updraft_trap_exit_status(trap, &status) && status == 1 && text.size == 2 && !memcmp(text.data, "hi", 2));
  wasm_byte_vec_delete(&text);
  wasm_trap_delete(trap);
  wasm_instance_delete(program);
  wasm_module_delete(module);
  updraft_linker_delete(linker);
  updraft_output_delete(output);
  updraft_wasi_delete(wasi);
}

int main(void) {
  wasm_config_t* config = wasm_config_new();
  updraft_config_set_consume_fuel(config, true);
  updraft_config_set_interruptible(config, true);
  CHECK(updraft_config_set_feature(config, "multi-memory", false) && !updraft_config_set_feature(config, "magic", true));
  engine = wasm_engine_new_with_config(config);
  wasm_store_t* store = wasm_store_new(engine);
  CHECK(!updraft_module_new(store, "(memory 1) (memory 1)", 21));
  check_sharing(store);

  updraft_limits_t limits = {.memory_bytes = 2 * MEMORY_PAGE_SIZE};
  CHECK(updraft_store_set_limits(store, &limits) && updraft_store_set_fuel(store, 1000));
  wasm_instance_t* instance = instantiate(store, GUEST, NULL);
  check_wasi(store, instance);
  wasm_val_t result;
  uint64_t fuel;
  CHECK(!call(instance, "grow", 0, NULL, &result) && result.of.i32 == -1);
  CHECK(updraft_store_get_fuel(store, &fuel) && 0 < fuel && fuel < 1000);
  wasm_trap_t* trap = call(instance, "spin", 0, NULL, NULL);
  CHECK(updraft_trap_is_out_of_fuel(trap) && !updraft_trap_is_interrupted(trap) && says(trap, "fuel"));

  pthread_t thread;
  updraft_interrupter_t* interrupter = updraft_interrupter_new(store);
  CHECK(updraft_store_set_fuel(store, INT64_MAX) && !pthread_create(&thread, NULL, interrupt, interrupter));
  trap = call(instance, "spin", 0, NULL, NULL);
  CHECK(updraft_trap_is_interrupted(trap) && says(trap, "interrupt"));
  pthread_join(thread, NULL);

  updraft_interrupter_delete(interrupter);
  wasm_instance_delete(instance);
  wasm_store_delete(store);
  wasm_engine_delete(engine);
}
