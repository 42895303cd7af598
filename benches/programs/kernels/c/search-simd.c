// Byte searches, with loops that branch on any_true, all_true and bitmask.
#include <wasm_simd128.h>

#include "kernel.h"

enum { N = 1 << 16 };
static uint8_t text[N + 16];

static void prepare(void) {
    for (size_t i = 0; i < N; i++) text[i] = next_random() % 700 ? 'a' + next_random() % 26 : '\n';
}

NOINLINE static size_t string_length(const uint8_t *string) {
    const uint8_t *at = string;
    while (wasm_i8x16_all_true(wasm_v128_load(at))) at += 16;
    while (*at) at++;
    return at - string;
}

NOINLINE static size_t find_byte(size_t at, size_t end, uint8_t byte) {
    for (; at < end; at += 16) {
        v128_t equal = wasm_i8x16_eq(wasm_v128_load(text + at), wasm_i8x16_splat(byte));
        if (wasm_v128_any_true(equal)) return at + __builtin_ctz(wasm_i8x16_bitmask(equal));
    }
    return end;
}

NOINLINE static uint32_t count_word(size_t end, const char word[3]) {
    v128_t first = wasm_i8x16_splat(word[0]), last = wasm_i8x16_splat(word[2]);
    uint32_t count = 0;
    for (size_t at = 0; at < end; at += 16) {
        v128_t starts = wasm_i8x16_eq(wasm_v128_load(text + at), first);
        v128_t ends = wasm_i8x16_eq(wasm_v128_load(text + at + 2), last);
        for (uint32_t mask = wasm_i8x16_bitmask(wasm_v128_and(starts, ends)); mask; mask &= mask - 1)
            count += text[at + __builtin_ctz(mask) + 1] == word[1];
    }
    return count;
}

static uint32_t step(void) {
    size_t end = string_length(text);
    uint32_t sum = count_word(end, "the");
    for (size_t at = 0; at < end; at++) sum = mix(sum, at = find_byte(at, end, '\n'));
    return sum;
}
