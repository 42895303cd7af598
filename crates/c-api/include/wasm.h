// The WebAssembly C API, as Updraft implements it. This file is generated from crates/c-api/src.
//
// The caller deletes what a function returns or puts in `out`, unless that is const, a cast, or a
// frame's instance. A function that makes a type, a vector or an engine takes over the parts it is given.

#ifndef WASM_H
#define WASM_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifndef WASM_API_EXTERN
#define WASM_API_EXTERN
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wasm_config_t wasm_config_t;
typedef struct wasm_engine_t wasm_engine_t;
typedef struct wasm_exporttype_t wasm_exporttype_t;
typedef struct wasm_extern_t wasm_extern_t;
typedef struct wasm_externtype_t wasm_externtype_t;
typedef struct wasm_foreign_t wasm_foreign_t;
typedef struct wasm_frame_t wasm_frame_t;
typedef struct wasm_func_t wasm_func_t;
typedef struct wasm_functype_t wasm_functype_t;
typedef struct wasm_global_t wasm_global_t;
typedef struct wasm_globaltype_t wasm_globaltype_t;
typedef struct wasm_importtype_t wasm_importtype_t;
typedef struct wasm_instance_t wasm_instance_t;
typedef struct wasm_memory_t wasm_memory_t;
typedef struct wasm_memorytype_t wasm_memorytype_t;
typedef struct wasm_module_t wasm_module_t;
typedef struct wasm_ref_t wasm_ref_t;
typedef struct wasm_shared_module_t wasm_shared_module_t;
typedef struct wasm_store_t wasm_store_t;
typedef struct wasm_table_t wasm_table_t;
typedef struct wasm_tabletype_t wasm_tabletype_t;
typedef struct wasm_trap_t wasm_trap_t;
typedef struct wasm_valtype_t wasm_valtype_t;

typedef char byte_t, wasm_byte_t;
typedef float float32_t;
typedef double float64_t;
typedef uint8_t wasm_externkind_t, wasm_mutability_t, wasm_valkind_t;
typedef uint32_t wasm_memory_pages_t, wasm_table_size_t;

enum wasm_externkind_enum { WASM_EXTERN_FUNC, WASM_EXTERN_GLOBAL, WASM_EXTERN_TABLE, WASM_EXTERN_MEMORY };
enum wasm_mutability_enum { WASM_CONST, WASM_VAR };
enum wasm_valkind_enum {
  WASM_I32 = 0,
  WASM_I64 = 1,
  WASM_F32 = 2,
  WASM_F64 = 3,
  WASM_EXTERNREF = 128,
  WASM_FUNCREF = 129,
};

typedef struct wasm_limits_t { uint32_t min, max; } wasm_limits_t;
static const uint32_t wasm_limits_max_default = UINT32_MAX;
static const size_t MEMORY_PAGE_SIZE = 65536;

typedef struct wasm_val_t {
  wasm_valkind_t kind;
  union { int32_t i32; int64_t i64; float f32; double f64; wasm_ref_t* ref; } of;
} wasm_val_t;

typedef struct wasm_byte_vec_t { size_t size; wasm_byte_t* data; } wasm_byte_vec_t;
typedef struct wasm_exporttype_vec_t { size_t size; wasm_exporttype_t** data; } wasm_exporttype_vec_t;
typedef struct wasm_extern_vec_t { size_t size; wasm_extern_t** data; } wasm_extern_vec_t;
typedef struct wasm_externtype_vec_t { size_t size; wasm_externtype_t** data; } wasm_externtype_vec_t;
typedef struct wasm_frame_vec_t { size_t size; wasm_frame_t** data; } wasm_frame_vec_t;
typedef struct wasm_functype_vec_t { size_t size; wasm_functype_t** data; } wasm_functype_vec_t;
typedef struct wasm_globaltype_vec_t { size_t size; wasm_globaltype_t** data; } wasm_globaltype_vec_t;
typedef struct wasm_importtype_vec_t { size_t size; wasm_importtype_t** data; } wasm_importtype_vec_t;
typedef struct wasm_memorytype_vec_t { size_t size; wasm_memorytype_t** data; } wasm_memorytype_vec_t;
typedef struct wasm_tabletype_vec_t { size_t size; wasm_tabletype_t** data; } wasm_tabletype_vec_t;
typedef struct wasm_val_vec_t { size_t size; wasm_val_t* data; } wasm_val_vec_t;
typedef struct wasm_valtype_vec_t { size_t size; wasm_valtype_t** data; } wasm_valtype_vec_t;
typedef wasm_byte_vec_t wasm_message_t, wasm_name_t;

// A callback gives up its results and its trap, and only borrows its arguments.
typedef wasm_trap_t* (*wasm_func_callback_t)(const wasm_val_vec_t* args, wasm_val_vec_t* results);
typedef wasm_trap_t* (*wasm_func_callback_with_env_t)(void* env, const wasm_val_vec_t* args, wasm_val_vec_t* results);

void wasm_byte_vec_copy(wasm_byte_vec_t* out, const wasm_byte_vec_t* vector);
void wasm_byte_vec_delete(wasm_byte_vec_t* vector);
void wasm_byte_vec_new(wasm_byte_vec_t* out, size_t size, const wasm_byte_t* data);
void wasm_byte_vec_new_empty(wasm_byte_vec_t* out);
void wasm_byte_vec_new_uninitialized(wasm_byte_vec_t* out, size_t size);

void wasm_config_delete(wasm_config_t* object);
wasm_config_t* wasm_config_new(void);

void wasm_engine_delete(wasm_engine_t* object);
wasm_engine_t* wasm_engine_new(void);
wasm_engine_t* wasm_engine_new_with_config(wasm_config_t* config);

wasm_exporttype_t* wasm_exporttype_copy(const wasm_exporttype_t* ty);
void wasm_exporttype_delete(wasm_exporttype_t* object);
const wasm_byte_vec_t* wasm_exporttype_name(const wasm_exporttype_t* ty);
wasm_exporttype_t* wasm_exporttype_new(wasm_byte_vec_t* name, wasm_externtype_t* ty);
const wasm_externtype_t* wasm_exporttype_type(const wasm_exporttype_t* ty);
void wasm_exporttype_vec_copy(wasm_exporttype_vec_t* out, const wasm_exporttype_vec_t* vector);
void wasm_exporttype_vec_delete(wasm_exporttype_vec_t* vector);
void wasm_exporttype_vec_new(wasm_exporttype_vec_t* out, size_t size, wasm_exporttype_t* const* data);
void wasm_exporttype_vec_new_empty(wasm_exporttype_vec_t* out);
void wasm_exporttype_vec_new_uninitialized(wasm_exporttype_vec_t* out, size_t size);

wasm_func_t* wasm_extern_as_func(wasm_extern_t* object);
const wasm_func_t* wasm_extern_as_func_const(const wasm_extern_t* object);
wasm_global_t* wasm_extern_as_global(wasm_extern_t* object);
const wasm_global_t* wasm_extern_as_global_const(const wasm_extern_t* object);
wasm_memory_t* wasm_extern_as_memory(wasm_extern_t* object);
const wasm_memory_t* wasm_extern_as_memory_const(const wasm_extern_t* object);
wasm_ref_t* wasm_extern_as_ref(wasm_extern_t* object);
const wasm_ref_t* wasm_extern_as_ref_const(const wasm_extern_t* object);
wasm_table_t* wasm_extern_as_table(wasm_extern_t* object);
const wasm_table_t* wasm_extern_as_table_const(const wasm_extern_t* object);
wasm_extern_t* wasm_extern_copy(const wasm_extern_t* object);
void wasm_extern_delete(wasm_extern_t* object);
void* wasm_extern_get_host_info(const wasm_extern_t* object);
uint8_t wasm_extern_kind(const wasm_extern_t* item);
bool wasm_extern_same(const wasm_extern_t* a, const wasm_extern_t* b);
void wasm_extern_set_host_info(wasm_extern_t* object, void* info);
void wasm_extern_set_host_info_with_finalizer(wasm_extern_t* object, void* info, void (*finalizer)(void*));
wasm_externtype_t* wasm_extern_type(const wasm_extern_t* item);
void wasm_extern_vec_copy(wasm_extern_vec_t* out, const wasm_extern_vec_t* vector);
void wasm_extern_vec_delete(wasm_extern_vec_t* vector);
void wasm_extern_vec_new(wasm_extern_vec_t* out, size_t size, wasm_extern_t* const* data);
void wasm_extern_vec_new_empty(wasm_extern_vec_t* out);
void wasm_extern_vec_new_uninitialized(wasm_extern_vec_t* out, size_t size);

wasm_functype_t* wasm_externtype_as_functype(wasm_externtype_t* ty);
const wasm_functype_t* wasm_externtype_as_functype_const(const wasm_externtype_t* ty);
wasm_globaltype_t* wasm_externtype_as_globaltype(wasm_externtype_t* ty);
const wasm_globaltype_t* wasm_externtype_as_globaltype_const(const wasm_externtype_t* ty);
wasm_memorytype_t* wasm_externtype_as_memorytype(wasm_externtype_t* ty);
const wasm_memorytype_t* wasm_externtype_as_memorytype_const(const wasm_externtype_t* ty);
wasm_tabletype_t* wasm_externtype_as_tabletype(wasm_externtype_t* ty);
const wasm_tabletype_t* wasm_externtype_as_tabletype_const(const wasm_externtype_t* ty);
wasm_externtype_t* wasm_externtype_copy(const wasm_externtype_t* ty);
void wasm_externtype_delete(wasm_externtype_t* object);
uint8_t wasm_externtype_kind(const wasm_externtype_t* ty);
void wasm_externtype_vec_copy(wasm_externtype_vec_t* out, const wasm_externtype_vec_t* vector);
void wasm_externtype_vec_delete(wasm_externtype_vec_t* vector);
void wasm_externtype_vec_new(wasm_externtype_vec_t* out, size_t size, wasm_externtype_t* const* data);
void wasm_externtype_vec_new_empty(wasm_externtype_vec_t* out);
void wasm_externtype_vec_new_uninitialized(wasm_externtype_vec_t* out, size_t size);

wasm_ref_t* wasm_foreign_as_ref(wasm_foreign_t* object);
const wasm_ref_t* wasm_foreign_as_ref_const(const wasm_foreign_t* object);
wasm_foreign_t* wasm_foreign_copy(const wasm_foreign_t* object);
void wasm_foreign_delete(wasm_foreign_t* object);
void* wasm_foreign_get_host_info(const wasm_foreign_t* object);
wasm_foreign_t* wasm_foreign_new(wasm_store_t* store);
bool wasm_foreign_same(const wasm_foreign_t* a, const wasm_foreign_t* b);
void wasm_foreign_set_host_info(wasm_foreign_t* object, void* info);
void wasm_foreign_set_host_info_with_finalizer(wasm_foreign_t* object, void* info, void (*finalizer)(void*));

wasm_frame_t* wasm_frame_copy(const wasm_frame_t* frame);
void wasm_frame_delete(wasm_frame_t* object);
uint32_t wasm_frame_func_index(const wasm_frame_t* frame);
size_t wasm_frame_func_offset(const wasm_frame_t* frame);
wasm_instance_t* wasm_frame_instance(const wasm_frame_t* frame);
size_t wasm_frame_module_offset(const wasm_frame_t* frame);
void wasm_frame_vec_copy(wasm_frame_vec_t* out, const wasm_frame_vec_t* vector);
void wasm_frame_vec_delete(wasm_frame_vec_t* vector);
void wasm_frame_vec_new(wasm_frame_vec_t* out, size_t size, wasm_frame_t* const* data);
void wasm_frame_vec_new_empty(wasm_frame_vec_t* out);
void wasm_frame_vec_new_uninitialized(wasm_frame_vec_t* out, size_t size);

wasm_extern_t* wasm_func_as_extern(wasm_func_t* object);
const wasm_extern_t* wasm_func_as_extern_const(const wasm_func_t* object);
wasm_ref_t* wasm_func_as_ref(wasm_func_t* object);
const wasm_ref_t* wasm_func_as_ref_const(const wasm_func_t* object);
wasm_trap_t* wasm_func_call(const wasm_func_t* func, const wasm_val_vec_t* args, wasm_val_vec_t* results);
wasm_func_t* wasm_func_copy(const wasm_func_t* object);
void wasm_func_delete(wasm_func_t* object);
void* wasm_func_get_host_info(const wasm_func_t* object);
wasm_func_t* wasm_func_new(wasm_store_t* store, const wasm_functype_t* ty, wasm_func_callback_t callback);
wasm_func_t* wasm_func_new_with_env(wasm_store_t* store, const wasm_functype_t* ty, wasm_func_callback_with_env_t callback, void* env, void (*finalizer)(void*));
size_t wasm_func_param_arity(const wasm_func_t* func);
size_t wasm_func_result_arity(const wasm_func_t* func);
bool wasm_func_same(const wasm_func_t* a, const wasm_func_t* b);
void wasm_func_set_host_info(wasm_func_t* object, void* info);
void wasm_func_set_host_info_with_finalizer(wasm_func_t* object, void* info, void (*finalizer)(void*));
wasm_functype_t* wasm_func_type(const wasm_func_t* func);

wasm_externtype_t* wasm_functype_as_externtype(wasm_functype_t* ty);
const wasm_externtype_t* wasm_functype_as_externtype_const(const wasm_functype_t* ty);
wasm_functype_t* wasm_functype_copy(const wasm_functype_t* ty);
void wasm_functype_delete(wasm_functype_t* object);
wasm_functype_t* wasm_functype_new(wasm_valtype_vec_t* params, wasm_valtype_vec_t* results);
const wasm_valtype_vec_t* wasm_functype_params(const wasm_functype_t* ty);
const wasm_valtype_vec_t* wasm_functype_results(const wasm_functype_t* ty);
void wasm_functype_vec_copy(wasm_functype_vec_t* out, const wasm_functype_vec_t* vector);
void wasm_functype_vec_delete(wasm_functype_vec_t* vector);
void wasm_functype_vec_new(wasm_functype_vec_t* out, size_t size, wasm_functype_t* const* data);
void wasm_functype_vec_new_empty(wasm_functype_vec_t* out);
void wasm_functype_vec_new_uninitialized(wasm_functype_vec_t* out, size_t size);

wasm_extern_t* wasm_global_as_extern(wasm_global_t* object);
const wasm_extern_t* wasm_global_as_extern_const(const wasm_global_t* object);
wasm_ref_t* wasm_global_as_ref(wasm_global_t* object);
const wasm_ref_t* wasm_global_as_ref_const(const wasm_global_t* object);
wasm_global_t* wasm_global_copy(const wasm_global_t* object);
void wasm_global_delete(wasm_global_t* object);
void wasm_global_get(const wasm_global_t* global, wasm_val_t* out);
void* wasm_global_get_host_info(const wasm_global_t* object);
wasm_global_t* wasm_global_new(wasm_store_t* store, const wasm_globaltype_t* ty, const wasm_val_t* value);
bool wasm_global_same(const wasm_global_t* a, const wasm_global_t* b);
void wasm_global_set(wasm_global_t* global, const wasm_val_t* value);
void wasm_global_set_host_info(wasm_global_t* object, void* info);
void wasm_global_set_host_info_with_finalizer(wasm_global_t* object, void* info, void (*finalizer)(void*));
wasm_globaltype_t* wasm_global_type(const wasm_global_t* global);

wasm_externtype_t* wasm_globaltype_as_externtype(wasm_globaltype_t* ty);
const wasm_externtype_t* wasm_globaltype_as_externtype_const(const wasm_globaltype_t* ty);
const wasm_valtype_t* wasm_globaltype_content(const wasm_globaltype_t* ty);
wasm_globaltype_t* wasm_globaltype_copy(const wasm_globaltype_t* ty);
void wasm_globaltype_delete(wasm_globaltype_t* object);
uint8_t wasm_globaltype_mutability(const wasm_globaltype_t* ty);
wasm_globaltype_t* wasm_globaltype_new(wasm_valtype_t* content, uint8_t mutability);
void wasm_globaltype_vec_copy(wasm_globaltype_vec_t* out, const wasm_globaltype_vec_t* vector);
void wasm_globaltype_vec_delete(wasm_globaltype_vec_t* vector);
void wasm_globaltype_vec_new(wasm_globaltype_vec_t* out, size_t size, wasm_globaltype_t* const* data);
void wasm_globaltype_vec_new_empty(wasm_globaltype_vec_t* out);
void wasm_globaltype_vec_new_uninitialized(wasm_globaltype_vec_t* out, size_t size);

wasm_importtype_t* wasm_importtype_copy(const wasm_importtype_t* ty);
void wasm_importtype_delete(wasm_importtype_t* object);
const wasm_byte_vec_t* wasm_importtype_module(const wasm_importtype_t* import);
const wasm_byte_vec_t* wasm_importtype_name(const wasm_importtype_t* import);
wasm_importtype_t* wasm_importtype_new(wasm_byte_vec_t* module, wasm_byte_vec_t* name, wasm_externtype_t* ty);
const wasm_externtype_t* wasm_importtype_type(const wasm_importtype_t* import);
void wasm_importtype_vec_copy(wasm_importtype_vec_t* out, const wasm_importtype_vec_t* vector);
void wasm_importtype_vec_delete(wasm_importtype_vec_t* vector);
void wasm_importtype_vec_new(wasm_importtype_vec_t* out, size_t size, wasm_importtype_t* const* data);
void wasm_importtype_vec_new_empty(wasm_importtype_vec_t* out);
void wasm_importtype_vec_new_uninitialized(wasm_importtype_vec_t* out, size_t size);

wasm_ref_t* wasm_instance_as_ref(wasm_instance_t* object);
const wasm_ref_t* wasm_instance_as_ref_const(const wasm_instance_t* object);
wasm_instance_t* wasm_instance_copy(const wasm_instance_t* object);
void wasm_instance_delete(wasm_instance_t* object);
void wasm_instance_exports(const wasm_instance_t* instance, wasm_extern_vec_t* out);
void* wasm_instance_get_host_info(const wasm_instance_t* object);
wasm_instance_t* wasm_instance_new(wasm_store_t* store, const wasm_module_t* module, const wasm_extern_vec_t* imports, wasm_trap_t** trap);
bool wasm_instance_same(const wasm_instance_t* a, const wasm_instance_t* b);
void wasm_instance_set_host_info(wasm_instance_t* object, void* info);
void wasm_instance_set_host_info_with_finalizer(wasm_instance_t* object, void* info, void (*finalizer)(void*));

wasm_extern_t* wasm_memory_as_extern(wasm_memory_t* object);
const wasm_extern_t* wasm_memory_as_extern_const(const wasm_memory_t* object);
wasm_ref_t* wasm_memory_as_ref(wasm_memory_t* object);
const wasm_ref_t* wasm_memory_as_ref_const(const wasm_memory_t* object);
wasm_memory_t* wasm_memory_copy(const wasm_memory_t* object);
wasm_byte_t* wasm_memory_data(wasm_memory_t* memory);
size_t wasm_memory_data_size(const wasm_memory_t* memory);
void wasm_memory_delete(wasm_memory_t* object);
void* wasm_memory_get_host_info(const wasm_memory_t* object);
bool wasm_memory_grow(wasm_memory_t* memory, uint32_t delta);
wasm_memory_t* wasm_memory_new(wasm_store_t* store, const wasm_memorytype_t* ty);
bool wasm_memory_same(const wasm_memory_t* a, const wasm_memory_t* b);
void wasm_memory_set_host_info(wasm_memory_t* object, void* info);
void wasm_memory_set_host_info_with_finalizer(wasm_memory_t* object, void* info, void (*finalizer)(void*));
uint32_t wasm_memory_size(const wasm_memory_t* memory);
wasm_memorytype_t* wasm_memory_type(const wasm_memory_t* memory);

wasm_externtype_t* wasm_memorytype_as_externtype(wasm_memorytype_t* ty);
const wasm_externtype_t* wasm_memorytype_as_externtype_const(const wasm_memorytype_t* ty);
wasm_memorytype_t* wasm_memorytype_copy(const wasm_memorytype_t* ty);
void wasm_memorytype_delete(wasm_memorytype_t* object);
const wasm_limits_t* wasm_memorytype_limits(const wasm_memorytype_t* ty);
wasm_memorytype_t* wasm_memorytype_new(const wasm_limits_t* limits);
void wasm_memorytype_vec_copy(wasm_memorytype_vec_t* out, const wasm_memorytype_vec_t* vector);
void wasm_memorytype_vec_delete(wasm_memorytype_vec_t* vector);
void wasm_memorytype_vec_new(wasm_memorytype_vec_t* out, size_t size, wasm_memorytype_t* const* data);
void wasm_memorytype_vec_new_empty(wasm_memorytype_vec_t* out);
void wasm_memorytype_vec_new_uninitialized(wasm_memorytype_vec_t* out, size_t size);

wasm_ref_t* wasm_module_as_ref(wasm_module_t* object);
const wasm_ref_t* wasm_module_as_ref_const(const wasm_module_t* object);
wasm_module_t* wasm_module_copy(const wasm_module_t* object);
void wasm_module_delete(wasm_module_t* object);
// The bytes hold machine code, so whoever made them must be trusted.
wasm_module_t* wasm_module_deserialize(wasm_store_t* store, const wasm_byte_vec_t* stored);
void wasm_module_exports(const wasm_module_t* module, wasm_exporttype_vec_t* out);
void* wasm_module_get_host_info(const wasm_module_t* object);
void wasm_module_imports(const wasm_module_t* module, wasm_importtype_vec_t* out);
wasm_module_t* wasm_module_new(wasm_store_t* store, const wasm_byte_vec_t* binary);
wasm_module_t* wasm_module_obtain(wasm_store_t* store, const wasm_shared_module_t* shared);
bool wasm_module_same(const wasm_module_t* a, const wasm_module_t* b);
void wasm_module_serialize(const wasm_module_t* module, wasm_byte_vec_t* out);
void wasm_module_set_host_info(wasm_module_t* object, void* info);
void wasm_module_set_host_info_with_finalizer(wasm_module_t* object, void* info, void (*finalizer)(void*));
wasm_shared_module_t* wasm_module_share(const wasm_module_t* module);
bool wasm_module_validate(wasm_store_t* store, const wasm_byte_vec_t* binary);

wasm_extern_t* wasm_ref_as_extern(wasm_ref_t* object);
const wasm_extern_t* wasm_ref_as_extern_const(const wasm_ref_t* object);
wasm_foreign_t* wasm_ref_as_foreign(wasm_ref_t* object);
const wasm_foreign_t* wasm_ref_as_foreign_const(const wasm_ref_t* object);
wasm_func_t* wasm_ref_as_func(wasm_ref_t* object);
const wasm_func_t* wasm_ref_as_func_const(const wasm_ref_t* object);
wasm_global_t* wasm_ref_as_global(wasm_ref_t* object);
const wasm_global_t* wasm_ref_as_global_const(const wasm_ref_t* object);
wasm_instance_t* wasm_ref_as_instance(wasm_ref_t* object);
const wasm_instance_t* wasm_ref_as_instance_const(const wasm_ref_t* object);
wasm_memory_t* wasm_ref_as_memory(wasm_ref_t* object);
const wasm_memory_t* wasm_ref_as_memory_const(const wasm_ref_t* object);
wasm_module_t* wasm_ref_as_module(wasm_ref_t* object);
const wasm_module_t* wasm_ref_as_module_const(const wasm_ref_t* object);
wasm_table_t* wasm_ref_as_table(wasm_ref_t* object);
const wasm_table_t* wasm_ref_as_table_const(const wasm_ref_t* object);
wasm_trap_t* wasm_ref_as_trap(wasm_ref_t* object);
const wasm_trap_t* wasm_ref_as_trap_const(const wasm_ref_t* object);
wasm_ref_t* wasm_ref_copy(const wasm_ref_t* object);
void wasm_ref_delete(wasm_ref_t* object);
void* wasm_ref_get_host_info(const wasm_ref_t* object);
bool wasm_ref_same(const wasm_ref_t* a, const wasm_ref_t* b);
void wasm_ref_set_host_info(wasm_ref_t* object, void* info);
void wasm_ref_set_host_info_with_finalizer(wasm_ref_t* object, void* info, void (*finalizer)(void*));

void wasm_shared_module_delete(wasm_shared_module_t* object);

void wasm_store_delete(wasm_store_t* object);
wasm_store_t* wasm_store_new(wasm_engine_t* engine);

wasm_extern_t* wasm_table_as_extern(wasm_table_t* object);
const wasm_extern_t* wasm_table_as_extern_const(const wasm_table_t* object);
wasm_ref_t* wasm_table_as_ref(wasm_table_t* object);
const wasm_ref_t* wasm_table_as_ref_const(const wasm_table_t* object);
wasm_table_t* wasm_table_copy(const wasm_table_t* object);
void wasm_table_delete(wasm_table_t* object);
wasm_ref_t* wasm_table_get(const wasm_table_t* table, uint32_t index);
void* wasm_table_get_host_info(const wasm_table_t* object);
bool wasm_table_grow(wasm_table_t* table, uint32_t delta, wasm_ref_t* init);
wasm_table_t* wasm_table_new(wasm_store_t* store, const wasm_tabletype_t* ty, wasm_ref_t* init);
bool wasm_table_same(const wasm_table_t* a, const wasm_table_t* b);
bool wasm_table_set(wasm_table_t* table, uint32_t index, wasm_ref_t* element);
void wasm_table_set_host_info(wasm_table_t* object, void* info);
void wasm_table_set_host_info_with_finalizer(wasm_table_t* object, void* info, void (*finalizer)(void*));
uint32_t wasm_table_size(const wasm_table_t* table);
wasm_tabletype_t* wasm_table_type(const wasm_table_t* table);

wasm_externtype_t* wasm_tabletype_as_externtype(wasm_tabletype_t* ty);
const wasm_externtype_t* wasm_tabletype_as_externtype_const(const wasm_tabletype_t* ty);
wasm_tabletype_t* wasm_tabletype_copy(const wasm_tabletype_t* ty);
void wasm_tabletype_delete(wasm_tabletype_t* object);
const wasm_valtype_t* wasm_tabletype_element(const wasm_tabletype_t* ty);
const wasm_limits_t* wasm_tabletype_limits(const wasm_tabletype_t* ty);
wasm_tabletype_t* wasm_tabletype_new(wasm_valtype_t* element, const wasm_limits_t* limits);
void wasm_tabletype_vec_copy(wasm_tabletype_vec_t* out, const wasm_tabletype_vec_t* vector);
void wasm_tabletype_vec_delete(wasm_tabletype_vec_t* vector);
void wasm_tabletype_vec_new(wasm_tabletype_vec_t* out, size_t size, wasm_tabletype_t* const* data);
void wasm_tabletype_vec_new_empty(wasm_tabletype_vec_t* out);
void wasm_tabletype_vec_new_uninitialized(wasm_tabletype_vec_t* out, size_t size);

wasm_ref_t* wasm_trap_as_ref(wasm_trap_t* object);
const wasm_ref_t* wasm_trap_as_ref_const(const wasm_trap_t* object);
wasm_trap_t* wasm_trap_copy(const wasm_trap_t* object);
void wasm_trap_delete(wasm_trap_t* object);
void* wasm_trap_get_host_info(const wasm_trap_t* object);
void wasm_trap_message(const wasm_trap_t* trap, wasm_byte_vec_t* out);
wasm_trap_t* wasm_trap_new(wasm_store_t* store, const wasm_byte_vec_t* message);
wasm_frame_t* wasm_trap_origin(const wasm_trap_t* trap);
bool wasm_trap_same(const wasm_trap_t* a, const wasm_trap_t* b);
void wasm_trap_set_host_info(wasm_trap_t* object, void* info);
void wasm_trap_set_host_info_with_finalizer(wasm_trap_t* object, void* info, void (*finalizer)(void*));
void wasm_trap_trace(const wasm_trap_t* trap, wasm_frame_vec_t* out);

void wasm_val_copy(wasm_val_t* out, const wasm_val_t* value);
void wasm_val_delete(wasm_val_t* value);
void wasm_val_vec_copy(wasm_val_vec_t* out, const wasm_val_vec_t* vector);
void wasm_val_vec_delete(wasm_val_vec_t* vector);
void wasm_val_vec_new(wasm_val_vec_t* out, size_t size, const wasm_val_t* data);
void wasm_val_vec_new_empty(wasm_val_vec_t* out);
void wasm_val_vec_new_uninitialized(wasm_val_vec_t* out, size_t size);

wasm_valtype_t* wasm_valtype_copy(const wasm_valtype_t* ty);
void wasm_valtype_delete(wasm_valtype_t* object);
uint8_t wasm_valtype_kind(const wasm_valtype_t* ty);
wasm_valtype_t* wasm_valtype_new(uint8_t kind);
void wasm_valtype_vec_copy(wasm_valtype_vec_t* out, const wasm_valtype_vec_t* vector);
void wasm_valtype_vec_delete(wasm_valtype_vec_t* vector);
void wasm_valtype_vec_new(wasm_valtype_vec_t* out, size_t size, wasm_valtype_t* const* data);
void wasm_valtype_vec_new_empty(wasm_valtype_vec_t* out);
void wasm_valtype_vec_new_uninitialized(wasm_valtype_vec_t* out, size_t size);

#define wasm_name wasm_byte_vec
#define wasm_name_copy wasm_byte_vec_copy
#define wasm_name_delete wasm_byte_vec_delete
#define wasm_name_new wasm_byte_vec_new
#define wasm_name_new_empty wasm_byte_vec_new_empty
#define wasm_name_new_new_uninitialized wasm_byte_vec_new_uninitialized
static inline void wasm_name_new_from_string(wasm_name_t* out, const char* text) { wasm_byte_vec_new(out, strlen(text), text); }
static inline void wasm_name_new_from_string_nt(wasm_name_t* out, const char* text) { wasm_byte_vec_new(out, 1 + strlen(text), text); }

static inline bool wasm_valkind_is_ref(wasm_valkind_t kind) { return kind >= WASM_EXTERNREF; }
static inline bool wasm_valkind_is_num(wasm_valkind_t kind) { return !wasm_valkind_is_ref(kind); }
static inline bool wasm_valtype_is_ref(const wasm_valtype_t* ty) { return wasm_valkind_is_ref(wasm_valtype_kind(ty)); }
static inline bool wasm_valtype_is_num(const wasm_valtype_t* ty) { return !wasm_valtype_is_ref(ty); }

static inline void wasm_val_init_ptr(wasm_val_t* out, void* pointer) {
  out->kind = sizeof pointer == 4 ? WASM_I32 : WASM_I64;
  memcpy(&out->of, &pointer, sizeof pointer);
}
static inline void* wasm_val_ptr(const wasm_val_t* value) {
  void* pointer;
  memcpy(&pointer, &value->of, sizeof pointer);
  return pointer;
}

static inline wasm_functype_t* updraft_functype_of(wasm_valtype_t** types, size_t params, size_t results) {
  wasm_valtype_vec_t lists[2];
  wasm_valtype_vec_new(&lists[0], params, types);
  wasm_valtype_vec_new(&lists[1], results, types + params);
  return wasm_functype_new(&lists[0], &lists[1]);
}
static inline wasm_valtype_t* wasm_valtype_new_i32(void) { return wasm_valtype_new(WASM_I32); }
#define WASM_I32_VAL(value) {.kind = WASM_I32, .of = {.i32 = value}}
static inline wasm_valtype_t* wasm_valtype_new_i64(void) { return wasm_valtype_new(WASM_I64); }
#define WASM_I64_VAL(value) {.kind = WASM_I64, .of = {.i64 = value}}
static inline wasm_valtype_t* wasm_valtype_new_f32(void) { return wasm_valtype_new(WASM_F32); }
#define WASM_F32_VAL(value) {.kind = WASM_F32, .of = {.f32 = value}}
static inline wasm_valtype_t* wasm_valtype_new_f64(void) { return wasm_valtype_new(WASM_F64); }
#define WASM_F64_VAL(value) {.kind = WASM_F64, .of = {.f64 = value}}
static inline wasm_valtype_t* wasm_valtype_new_externref(void) { return wasm_valtype_new(WASM_EXTERNREF); }
#define WASM_REF_VAL(value) {.kind = WASM_EXTERNREF, .of = {.ref = value}}
static inline wasm_valtype_t* wasm_valtype_new_funcref(void) { return wasm_valtype_new(WASM_FUNCREF); }
static inline wasm_functype_t* wasm_functype_new_0_0(void) {
  wasm_valtype_t* types[] = {NULL};
  return updraft_functype_of(types, 0, 0);
}
static inline wasm_functype_t* wasm_functype_new_0_1(wasm_valtype_t* a) {
  wasm_valtype_t* types[] = {a, NULL};
  return updraft_functype_of(types, 0, 1);
}
static inline wasm_functype_t* wasm_functype_new_0_2(wasm_valtype_t* a, wasm_valtype_t* b) {
  wasm_valtype_t* types[] = {a, b, NULL};
  return updraft_functype_of(types, 0, 2);
}
static inline wasm_functype_t* wasm_functype_new_1_0(wasm_valtype_t* a) {
  wasm_valtype_t* types[] = {a, NULL};
  return updraft_functype_of(types, 1, 0);
}
static inline wasm_functype_t* wasm_functype_new_1_1(wasm_valtype_t* a, wasm_valtype_t* b) {
  wasm_valtype_t* types[] = {a, b, NULL};
  return updraft_functype_of(types, 1, 1);
}
static inline wasm_functype_t* wasm_functype_new_1_2(wasm_valtype_t* a, wasm_valtype_t* b, wasm_valtype_t* c) {
  wasm_valtype_t* types[] = {a, b, c, NULL};
  return updraft_functype_of(types, 1, 2);
}
static inline wasm_functype_t* wasm_functype_new_2_0(wasm_valtype_t* a, wasm_valtype_t* b) {
  wasm_valtype_t* types[] = {a, b, NULL};
  return updraft_functype_of(types, 2, 0);
}
static inline wasm_functype_t* wasm_functype_new_2_1(wasm_valtype_t* a, wasm_valtype_t* b, wasm_valtype_t* c) {
  wasm_valtype_t* types[] = {a, b, c, NULL};
  return updraft_functype_of(types, 2, 1);
}
static inline wasm_functype_t* wasm_functype_new_2_2(wasm_valtype_t* a, wasm_valtype_t* b, wasm_valtype_t* c, wasm_valtype_t* d) {
  wasm_valtype_t* types[] = {a, b, c, d, NULL};
  return updraft_functype_of(types, 2, 2);
}
static inline wasm_functype_t* wasm_functype_new_3_0(wasm_valtype_t* a, wasm_valtype_t* b, wasm_valtype_t* c) {
  wasm_valtype_t* types[] = {a, b, c, NULL};
  return updraft_functype_of(types, 3, 0);
}
static inline wasm_functype_t* wasm_functype_new_3_1(wasm_valtype_t* a, wasm_valtype_t* b, wasm_valtype_t* c, wasm_valtype_t* d) {
  wasm_valtype_t* types[] = {a, b, c, d, NULL};
  return updraft_functype_of(types, 3, 1);
}
static inline wasm_functype_t* wasm_functype_new_3_2(wasm_valtype_t* a, wasm_valtype_t* b, wasm_valtype_t* c, wasm_valtype_t* d, wasm_valtype_t* e) {
  wasm_valtype_t* types[] = {a, b, c, d, e, NULL};
  return updraft_functype_of(types, 3, 2);
}
#define WASM_INIT_VAL WASM_REF_VAL(NULL)
#define WASM_EMPTY_VEC {0, NULL}
#define WASM_ARRAY_VEC(array) {sizeof(array) / sizeof((array)[0]), array}

#ifdef __cplusplus
}
#endif
#endif
