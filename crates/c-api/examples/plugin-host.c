// plugin-host PLUGIN NUMBER: calls a plug-in's `run`, within limits on its fuel and its memory.

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <updraft.h>

typedef struct {
  wasm_store_t* store;
  wasm_memory_t* memory;
} Plugin;

static void require(bool has_worked) {
  if (has_worked) return;
  fprintf(stderr, "error: %s\n", updraft_last_error());
  exit(1);
}

// The guest chooses the address and the length, so the host checks them.
static wasm_trap_t* log_line(void* env, const wasm_val_vec_t* args, wasm_val_vec_t* results) {
  (void)results;
  Plugin* plugin = env;
  uint32_t start = args->data[0].of.i32, length = args->data[1].of.i32;
  if (!plugin->memory || (uint64_t)start + length > wasm_memory_data_size(plugin->memory) || length > 200) {
    char text[] = "the line is out of bounds";
    return wasm_trap_new(plugin->store, &(wasm_message_t)WASM_ARRAY_VEC(text));
  }
  printf("plug-in: %.*s\n", (int)length, wasm_memory_data(plugin->memory) + start);
  return NULL;
}

static wasm_module_t* load(wasm_store_t* store, const char* path) {
  static char source[16 << 20];
  FILE* file = fopen(path, "rb");
  if (!file) perror(path), exit(1);
  size_t size = fread(source, 1, sizeof source, file);
  fclose(file);
  return updraft_module_new(store, source, size);
}

int main(int argc, char** argv) {
  if (argc != 3) return fputs("usage: plugin-host PLUGIN NUMBER\n", stderr), 2;
  wasm_config_t* config = wasm_config_new();
  updraft_config_set_consume_fuel(config, true);
  wasm_engine_t* engine = wasm_engine_new_with_config(config);
  require(engine);
  Plugin plugin = {wasm_store_new(engine), NULL};
  require(updraft_store_set_fuel(plugin.store, 1000000));
  require(updraft_store_set_limits(plugin.store, &(updraft_limits_t){.total_bytes = 64 << 20}));

  wasm_functype_t* type = wasm_functype_new_2_0(wasm_valtype_new_i32(), wasm_valtype_new_i32());
  wasm_func_t* log = wasm_func_new_with_env(plugin.store, type, log_line, &plugin, NULL);
  updraft_linker_t* linker = updraft_linker_new(plugin.store);
  require(updraft_linker_define(linker, "host", "log", wasm_func_as_extern(log)));

  wasm_module_t* module = load(plugin.store, argv[1]);
  require(module);
  wasm_instance_t* instance = updraft_linker_instantiate(linker, module, NULL);
  require(instance);
  wasm_extern_t *memory = updraft_instance_export(instance, "memory"), *run = updraft_instance_export(instance, "run");
  require(memory && run);
  plugin.memory = wasm_extern_as_memory(memory);

  wasm_val_t argument = WASM_I64_VAL(atoll(argv[2])), result;
  wasm_trap_t* trap = wasm_func_call(wasm_extern_as_func(run), &(wasm_val_vec_t){1, &argument}, &(wasm_val_vec_t){1, &result});
  require(!trap);
  printf("%" PRId64 "\n", result.of.i64);

  wasm_extern_delete(run);
  wasm_extern_delete(memory);
  wasm_instance_delete(instance);
  wasm_module_delete(module);
  updraft_linker_delete(linker);
  wasm_func_delete(log);
  wasm_functype_delete(type);
  wasm_store_delete(plugin.store);
  wasm_engine_delete(engine);
}
