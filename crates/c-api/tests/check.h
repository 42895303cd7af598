// What the C tests share. Each is a program that ends with status 0, and leaks nothing.

#include <stdio.h>
#include <stdlib.h>
#include <updraft.h>

#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\nlast error: %s\n", __FILE__, __LINE__, #condition, updraft_last_error()), abort()))

#define FAILED_WITH(text) (strstr(updraft_last_error(), text) != NULL)

static inline wasm_module_t* compile(wasm_store_t* store, const char* text) {
  wasm_module_t* module = updraft_module_new(store, text, strlen(text));
  CHECK(module);
  return module;
}

static inline wasm_instance_t* instantiate(wasm_store_t* store, const char* text, wasm_extern_t* import) {
  wasm_module_t* module = compile(store, text);
  wasm_extern_vec_t imports = {import != NULL, &import};
  wasm_instance_t* instance = wasm_instance_new(store, module, &imports, NULL);
  CHECK(instance);
  wasm_module_delete(module);
  return instance;
}

static inline wasm_trap_t* call(wasm_instance_t* instance, const char* name, size_t count, wasm_val_t* values, wasm_val_t* result) {
  wasm_func_t* function = wasm_extern_as_func(updraft_instance_export(instance, name));
  wasm_val_vec_t args = {count, values}, results = {result != NULL, result};
  wasm_trap_t* trap = wasm_func_call(function, &args, &results);
  wasm_func_delete(function);
  return trap;
}

// Deletes the trap.
static inline bool says(wasm_trap_t* trap, const char* text) {
  CHECK(trap);
  wasm_message_t message;
  wasm_trap_message(trap, &message);
  bool is_found = strstr(message.data, text);
  wasm_byte_vec_delete(&message);
  wasm_trap_delete(trap);
  return is_found;
}

static inline void count(void* counter) { ++*(int*)counter; }
