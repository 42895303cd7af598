// ChaCha20, four blocks at a time: sixteen live vectors, with rotates by shifts and by shuffles.
#include "kernel.h"

typedef uint32_t Words __attribute__((vector_size(16)));
typedef uint8_t Bytes __attribute__((vector_size(16)));

static uint32_t state[16] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574};

#define SHUFFLE(x, ...) ((Words)__builtin_shufflevector((Bytes)(x), (Bytes)(x), __VA_ARGS__))
static Words rotate_16(Words x) { return SHUFFLE(x, 2, 3, 0, 1, 6, 7, 4, 5, 10, 11, 8, 9, 14, 15, 12, 13); }
static Words rotate_8(Words x) { return SHUFFLE(x, 3, 0, 1, 2, 7, 4, 5, 6, 11, 8, 9, 10, 15, 12, 13, 14); }
static Words rotate(Words x, int bits) { return x << bits | x >> (32 - bits); }

__attribute__((always_inline)) static void quarter_round(Words *x, int a, int b, int c, int d) {
    x[a] += x[b], x[d] = rotate_16(x[d] ^ x[a]);
    x[c] += x[d], x[b] = rotate(x[b] ^ x[c], 12);
    x[a] += x[b], x[d] = rotate_8(x[d] ^ x[a]);
    x[c] += x[d], x[b] = rotate(x[b] ^ x[c], 7);
}

static void prepare(void) {
    for (int i = 4; i < 16; i++) state[i] = next_random();
}

static uint32_t step(void) {
    Words sums = {0};
    for (uint32_t block = 0; block < 1024; block += 4) {
        Words start[16], x[16];
#pragma unroll
        for (int i = 0; i < 16; i++) x[i] = start[i] = i == 12 ? (Words){0, 1, 2, 3} + block : (Words){0} + state[i];
        for (int round = 0; round < 20; round += 2) {
            quarter_round(x, 0, 4, 8, 12), quarter_round(x, 1, 5, 9, 13);
            quarter_round(x, 2, 6, 10, 14), quarter_round(x, 3, 7, 11, 15);
            quarter_round(x, 0, 5, 10, 15), quarter_round(x, 1, 6, 11, 12);
            quarter_round(x, 2, 7, 8, 13), quarter_round(x, 3, 4, 9, 14);
        }
#pragma unroll
        for (int i = 0; i < 16; i++) sums += x[i] + start[i];
    }
    return mix(mix(mix(sums[0], sums[1]), sums[2]), sums[3]);
}
