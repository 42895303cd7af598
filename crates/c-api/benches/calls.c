// Times a call in each direction. It uses wasm.h alone, so it links with any engine.

#include <stdio.h>
#include <time.h>
#include <wasm.h>

enum { CALLS = 5000000, ROUNDS = 5 };

// (import "" "" (func $host (param i32 i32) (result i32)))
// (func (export "a") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))
// (func (export "b") (param i32 i32) (result i32)
//   (loop (br_if 0 (local.tee 0 (call $host (local.get 0) (local.get 1))))) (local.get 0))
static char module_bytes[] =
    "\0asm\1\0\0\0\1\7\1\x60\2\x7f\x7f\1\x7f\2\5\1\0\0\0\0\3\3\2\0\0\7\x09\2\1a\0\1\1b\0\2"
    "\x0a\x1b\2\7\0\x20\0\x20\1\x6a\x0b\x11\0\3\x40\x20\0\x20\1\x10\0\x22\0\x0d\0\x0b\x20\0\x0b";

static wasm_trap_t* add(const wasm_val_vec_t* args, wasm_val_vec_t* results) {
  results->data[0] = (wasm_val_t)WASM_I32_VAL(args->data[0].of.i32 + args->data[1].of.i32);
  return NULL;
}

// Calls the function until it has counted down to zero. Gives the nanoseconds of a step, at best.
static double count_down(wasm_extern_t* function) {
  double best = 1e9;
  for (int round = 0; round < ROUNDS; round++) {
    wasm_val_t args[] = {WASM_I32_VAL(CALLS), WASM_I32_VAL(-1)}, result = WASM_INIT_VAL;
    wasm_val_vec_t arg_vector = WASM_ARRAY_VEC(args), results = {1, &result};
    wasm_func_t* callee = wasm_extern_as_func(function);
    clock_t start = clock();
    while (args[0].of.i32 != 0) {
      if (wasm_func_call(callee, &arg_vector, &results)) return -1;
      args[0].of.i32 = result.of.i32;
    }
    double time = 1e9 * (clock() - start) / CLOCKS_PER_SEC / CALLS;
    best = time < best ? time : best;
  }
  return best;
}

int main(void) {
  wasm_store_t* store = wasm_store_new(wasm_engine_new());
  wasm_module_t* module = wasm_module_new(store, &(wasm_byte_vec_t){sizeof module_bytes - 1, module_bytes});
  wasm_functype_t* type = wasm_functype_new_2_1(wasm_valtype_new_i32(), wasm_valtype_new_i32(), wasm_valtype_new_i32());
  wasm_extern_t* host = wasm_func_as_extern(wasm_func_new(store, type, add));
  wasm_extern_vec_t exports;
  wasm_instance_exports(wasm_instance_new(store, module, &(wasm_extern_vec_t){1, &host}, NULL), &exports);
  printf("into the guest: %.1f ns\n", count_down(exports.data[0]));
  printf("out to the host: %.1f ns\n", count_down(exports.data[1]));
}
