// Types, vectors, globals, tables, memories, references and host info.

#include "check.h"

static const char* const ITEMS =
    "(import \"env\" \"g\" (global $g (mut externref)))"
    "(memory (export \"memory\") 1 2) (table (export \"table\") 1 funcref) (tag (export \"tag\")) (type $box (struct))"
    "(func (export \"swap\") (param externref) (result externref) (global.get $g) (global.set $g (local.get 0)))"
    "(func (export \"box\") (result anyref) (struct.new $box))"
    "(func (export \"is_box\") (param anyref) (result i32) (ref.test (ref $box) (local.get 0)))";

static void check_types(const wasm_module_t* module) {
  wasm_importtype_vec_t imports;
  wasm_exporttype_vec_t original, exports;
  wasm_module_imports(module, &imports);
  wasm_module_exports(module, &original);
  wasm_exporttype_vec_copy(&exports, &original);
  wasm_exporttype_vec_delete(&original);

  const wasm_externtype_t* import = wasm_importtype_type(imports.data[0]);
  const wasm_globaltype_t* global = wasm_externtype_as_globaltype_const(import);
  CHECK(imports.size == 1 && !memcmp(wasm_importtype_module(imports.data[0])->data, "env", 3));
  CHECK(wasm_globaltype_mutability(global) == WASM_VAR && wasm_valtype_is_ref(wasm_globaltype_content(global)));
  CHECK(!wasm_externtype_as_functype_const(import));

  const wasm_externtype_t* types[4];
  for (int i = 0; i < 4; i++) types[i] = wasm_exporttype_type(exports.data[i]);
  const wasm_tabletype_t* table = wasm_externtype_as_tabletype_const(types[1]);
  CHECK(wasm_memorytype_limits(wasm_externtype_as_memorytype_const(types[0]))->max == 2);
  CHECK(wasm_tabletype_limits(table)->max == wasm_limits_max_default);
  CHECK(wasm_valtype_kind(wasm_tabletype_element(table)) == WASM_FUNCREF);
  CHECK(wasm_externtype_kind(types[2]) == UPDRAFT_EXTERN_TAG && wasm_exporttype_name(exports.data[3])->size == 4);
  CHECK(wasm_valtype_kind(wasm_functype_results(wasm_externtype_as_functype_const(types[3]))->data[0]) == WASM_EXTERNREF);
  wasm_importtype_vec_delete(&imports);
  wasm_exporttype_vec_delete(&exports);

  wasm_limits_t limits = {0, 1};
  CHECK(!wasm_valtype_new(77) && !wasm_tabletype_new(wasm_valtype_new_i32(), &limits));
}

static void check_memory_and_table(wasm_store_t* store, const wasm_extern_vec_t* exports) {
  wasm_memory_t* memory = wasm_extern_as_memory(exports->data[0]);
  CHECK(wasm_memory_grow(memory, 1) && !wasm_memory_grow(memory, 1) && FAILED_WITH("maximum"));
  CHECK(wasm_memory_size(memory) == 2 && wasm_memory_data_size(memory) == 2 * MEMORY_PAGE_SIZE);
  CHECK(wasm_memory_data(memory)[MEMORY_PAGE_SIZE] == 0 && !wasm_extern_as_table(exports->data[0]));

  wasm_table_t* table = wasm_extern_as_table(exports->data[1]);
  wasm_ref_t* function = wasm_extern_as_ref(exports->data[3]);
  CHECK(wasm_table_grow(table, 2, function) && wasm_table_size(table) == 3);
  wasm_ref_t* element = wasm_table_get(table, 2);
  CHECK(wasm_ref_same(element, function) && wasm_ref_as_func(element) && !wasm_table_get(table, 0));
  CHECK(!wasm_table_set(table, 3, NULL) && !wasm_table_set(table, 0, wasm_memory_as_ref(memory)));
  wasm_ref_delete(element);

  wasm_limits_t backwards = {2, 1};
  wasm_memorytype_t* type = wasm_memorytype_new(&backwards);
  CHECK(!wasm_memory_new(store, type));
  wasm_memorytype_delete(type);
}

int main(void) {
  wasm_engine_t* engine = wasm_engine_new();
  wasm_store_t *store = wasm_store_new(engine), *other = wasm_store_new(engine);
  wasm_module_t* module = compile(store, ITEMS);
  check_types(module);
  wasm_module_delete(module);

  wasm_val_t value = WASM_INIT_VAL, result;
  wasm_globaltype_t* type = wasm_globaltype_new(wasm_valtype_new_externref(), WASM_VAR);
  wasm_global_t* global = wasm_global_new(store, type, &value);
  wasm_instance_t* instance = instantiate(store, ITEMS, wasm_global_as_extern(global));
  wasm_extern_vec_t exports;
  wasm_instance_exports(instance, &exports);
  check_memory_and_table(store, &exports);

  // Host info belongs to the object, and lasts while a guest has that.
  int finalized = 0;
  value.of.ref = wasm_foreign_as_ref(wasm_foreign_new(store));
  wasm_ref_set_host_info_with_finalizer(value.of.ref, &finalized, count);
  CHECK(!call(instance, "swap", 1, &value, &result) && !result.of.ref);
  wasm_val_delete(&value);
  CHECK(updraft_store_gc(store) && finalized == 0);
  wasm_global_get(global, &result);
  CHECK(wasm_foreign_get_host_info(wasm_ref_as_foreign(result.of.ref)) == &finalized);
  wasm_val_delete(&result);
  wasm_global_set(global, &result);
  CHECK(updraft_store_gc(store) && finalized == 1);

  wasm_extern_t* again = updraft_instance_export(instance, "memory");
  wasm_extern_set_host_info_with_finalizer(again, &finalized, count);
  wasm_extern_delete(again);
  CHECK(wasm_extern_get_host_info(exports.data[0]) == &finalized && !wasm_extern_get_host_info(exports.data[1]));

  CHECK(!call(instance, "box", 0, NULL, &value) && !call(instance, "is_box", 1, &value, &result) && result.of.i32);
  wasm_val_copy(&result, &value);
  CHECK(wasm_ref_same(result.of.ref, value.of.ref) && !wasm_ref_as_foreign(value.of.ref));
  wasm_val_delete(&result);
  CHECK(!wasm_global_new(other, type, &value) && FAILED_WITH("another store"));

  wasm_store_delete(store);
  CHECK(finalized == 2);
  wasm_val_delete(&value);
  wasm_extern_vec_delete(&exports);
  wasm_instance_delete(instance);
  wasm_global_delete(global);
  wasm_globaltype_delete(type);
  wasm_store_delete(other);
  wasm_engine_delete(engine);
}
