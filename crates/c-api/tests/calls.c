// Calls in both directions, their mistakes, and traps with their frames.

#include "check.h"

static wasm_store_t* store;
static wasm_trap_t* thrown;

// With 0 it traps, and with 1 it gives a result of the wrong type.
static wasm_trap_t* scale(void* env, const wasm_val_vec_t* args, wasm_val_vec_t* results) {
  (void)env;
  if (args->data[0].of.i32 == 0) {
    wasm_message_t message;
    wasm_name_new_from_string_nt(&message, "zero");
    thrown = wasm_trap_new(store, &message);
    wasm_name_delete(&message);
    return wasm_trap_copy(thrown);
  }
  results->data[0].kind = args->data[0].of.i32 == 1 ? WASM_I64 : WASM_F64;
  results->data[0].of.f64 = args->data[0].of.i32 * args->data[1].of.f32;
  return NULL;
}

static const char* const RELAY =
    "(import \"\" \"\" (func $next (param i32 f32) (result f64)))"
    "(func $relay (export \"f\") (param i32 f32) (result f64) (call $next (local.get 0) (local.get 1)))"
    "(func (export \"vector\") (result v128) (v128.const i64x2 0 0))";

static wasm_trap_t* delete_store(const wasm_val_vec_t* args, wasm_val_vec_t* results) {
  (void)args, (void)results;
  wasm_store_delete(store);
  return NULL;
}

// Makes a vector of as many results as its argument says.
static wasm_trap_t* replace(const wasm_val_vec_t* args, wasm_val_vec_t* results) {
  wasm_val_t values[] = {WASM_I32_VAL(42), WASM_I32_VAL(43)};
  wasm_val_vec_new(results, args->data[0].of.i32, values);
  return NULL;
}

static void check_replaced_results(void) {
  wasm_functype_t* type = wasm_functype_new_1_1(wasm_valtype_new_i32(), wasm_valtype_new_i32());
  wasm_func_t* function = wasm_func_new(store, type, replace);
  for (int length = 0; length < 3; length++) {
    wasm_val_t in[] = {WASM_I32_VAL(length)}, out[] = {WASM_I32_VAL(0)};
    wasm_val_vec_t args = WASM_ARRAY_VEC(in), results = WASM_ARRAY_VEC(out);
    wasm_trap_t* trap = wasm_func_call(function, &args, &results);
    CHECK(length == 1 ? !trap && out[0].of.i32 == 42 : trap != NULL);
    wasm_trap_delete(trap);
  }
  wasm_func_delete(function);
  wasm_functype_delete(type);
}

static size_t allocations;
static void on_malloc(const volatile void* pointer, size_t size) { (void)pointer, (void)size, allocations++; }
static void on_free(const volatile void* pointer) { (void)pointer; }
int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void*, size_t), void (*)(const volatile void*));

int main(void) {
  wasm_engine_t* engine = wasm_engine_new();
  store = wasm_store_new(engine);
  check_replaced_results();
  int finalized = 0;
  wasm_functype_t* type = wasm_functype_new_2_1(wasm_valtype_new_i32(), wasm_valtype_new_f32(), wasm_valtype_new_f64());
  wasm_func_t* host = wasm_func_new_with_env(store, type, scale, &finalized, count);
  wasm_functype_delete(type);
  CHECK(wasm_func_param_arity(host) == 2 && wasm_func_result_arity(host) == 1);

  // Two instances of one module, the outer calling the inner.
  wasm_module_t* module = compile(store, RELAY);
  wasm_extern_t* import = wasm_func_as_extern(host);
  wasm_extern_vec_t imports = {1, &import};
  wasm_instance_t* inner = wasm_instance_new(store, module, &imports, NULL);
  import = updraft_instance_export(inner, "f");
  wasm_instance_t* outer = wasm_instance_new(store, module, &imports, NULL);

  wasm_val_t args[] = {WASM_I32_VAL(3), WASM_F32_VAL(0.5f)}, result = WASM_INIT_VAL;
  CHECK(!call(outer, "f", 2, args, &result) && result.kind == WASM_F64 && result.of.f64 == 1.5);

  wasm_val_vec_t arg_vector = WASM_ARRAY_VEC(args), results = {1, &result};
  CHECK(!wasm_func_call(wasm_extern_as_func(import), &arg_vector, &results));
  CHECK(__sanitizer_install_malloc_and_free_hooks(on_malloc, on_free));
  CHECK(!wasm_func_call(wasm_extern_as_func(import), &arg_vector, &results) && allocations == 0);
  CHECK(says(call(outer, "f", 1, args, &result), "1 arguments") && allocations > 0);
  CHECK(says(call(outer, "f", 2, args, NULL), "room for 0 results"));
  CHECK(says(call(outer, "vector", 0, NULL, &result), "v128"));
  CHECK(says(call(outer, "missing", 0, NULL, NULL), "`func` is null"));
  args[0].of.i32 = 1;
  CHECK(says(call(outer, "f", 2, args, &result), "expected an f64, found an i64"));
  args[0].kind = WASM_F32;
  CHECK(says(call(outer, "f", 2, args, &result), "expected an i32, found an f32"));

  args[0] = (wasm_val_t)WASM_I32_VAL(0);
  wasm_trap_t* trap = call(outer, "f", 2, args, &result);
  CHECK(wasm_trap_same(trap, thrown));
  wasm_frame_vec_t trace;
  wasm_trap_trace(trap, &trace);
  wasm_frame_t* origin = wasm_trap_origin(trap);
  CHECK(trace.size == 2 && wasm_frame_func_index(origin) == 1 && wasm_frame_func_offset(origin) == 5);
  CHECK(wasm_frame_module_offset(origin) == wasm_frame_module_offset(trace.data[1]));
  CHECK(wasm_instance_same(wasm_frame_instance(origin), inner) && !wasm_instance_same(inner, outer));
  CHECK(wasm_instance_same(wasm_frame_instance(trace.data[1]), outer));
  wasm_name_t name;
  CHECK(updraft_frame_func_name(origin, &name) && !strcmp(name.data, "relay"));
  CHECK(says(trap, "zero") && says(thrown, "zero"));
  wasm_name_delete(&name);
  wasm_frame_delete(origin);
  wasm_frame_vec_delete(&trace);

  wasm_store_t* other = wasm_store_new(engine);
  CHECK(!wasm_instance_new(other, module, &imports, &trap) && says(trap, "another store"));
  CHECK(!wasm_instance_new(store, module, NULL, &trap) && says(trap, "import"));
  CHECK(!updraft_module_new(store, "(func i32.add)", 14) && FAILED_WITH("type mismatch"));
  wasm_store_delete(other);

  // A store that is deleted in a callback lasts until the call ends, and its handles after that.
  type = wasm_functype_new_0_0();
  wasm_func_t* deleter = wasm_func_new(store, type, delete_store);
  wasm_instance_t* last = instantiate(store, "(import \"\" \"\" (func)) (func (export \"f\") (call 0))", wasm_func_as_extern(deleter));
  CHECK(finalized == 0 && !call(last, "f", 0, NULL, NULL) && finalized == 1);
  CHECK(says(wasm_func_call(host, &arg_vector, &results), "the store has been deleted"));

  wasm_functype_delete(type);
  wasm_func_delete(deleter);
  wasm_func_delete(host);
  wasm_extern_delete(import);
  wasm_instance_delete(inner);
  wasm_instance_delete(outer);
  wasm_instance_delete(last);
  wasm_module_delete(module);
  wasm_engine_delete(engine);
}
