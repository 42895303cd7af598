// BLAKE2b's compression of two streams at once: twelve unrolled rounds on 32 live vectors of 64-bit lanes.
#include "kernel.h"

typedef uint64_t Words __attribute__((vector_size(16)));
typedef uint8_t Bytes __attribute__((vector_size(16)));

enum { WORDS = 1 << 12 };
static Words streams[2][WORDS / 2], seed[8];

static const uint8_t schedule[10][16] = {
    {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, {14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3},
    {11, 8, 12, 0, 5, 2, 15, 13, 10, 14, 3, 6, 7, 1, 9, 4}, {7, 9, 3, 1, 13, 12, 11, 14, 2, 6, 5, 10, 4, 0, 15, 8},
    {9, 0, 5, 7, 2, 4, 10, 15, 14, 1, 11, 12, 6, 8, 3, 13}, {2, 12, 6, 10, 0, 11, 8, 3, 4, 13, 7, 5, 15, 14, 1, 9},
    {12, 5, 1, 15, 14, 13, 4, 10, 0, 7, 6, 3, 9, 2, 8, 11}, {13, 11, 7, 14, 12, 1, 3, 9, 5, 0, 15, 4, 8, 6, 2, 10},
    {6, 15, 14, 9, 11, 3, 0, 8, 12, 2, 13, 7, 1, 4, 10, 5}, {10, 2, 8, 4, 7, 6, 1, 5, 15, 11, 9, 14, 3, 12, 13, 0},
};

#define SHUFFLE(x, ...) ((Words)__builtin_shufflevector((Bytes)(x), (Bytes)(x), __VA_ARGS__))
static Words rotate_32(Words x) { return SHUFFLE(x, 4, 5, 6, 7, 0, 1, 2, 3, 12, 13, 14, 15, 8, 9, 10, 11); }
static Words rotate_24(Words x) { return SHUFFLE(x, 3, 4, 5, 6, 7, 0, 1, 2, 11, 12, 13, 14, 15, 8, 9, 10); }
static Words rotate_16(Words x) { return SHUFFLE(x, 2, 3, 4, 5, 6, 7, 0, 1, 10, 11, 12, 13, 14, 15, 8, 9); }
static Words rotate_63(Words x) { return x >> 63 | x << 1; }

NOINLINE static void compress(Words state[8], const Words *left, const Words *right, uint64_t length) {
    Words v[16], message[16];
#pragma unroll
    for (int i = 0; i < 8; i++) {
        v[i] = state[i], v[8 + i] = seed[i];
        message[2 * i] = __builtin_shufflevector(left[i], right[i], 0, 2);
        message[2 * i + 1] = __builtin_shufflevector(left[i], right[i], 1, 3);
    }
    v[12] ^= length;
#pragma unroll
    for (int round = 0; round < 12; round++) {
        // Four columns, then four diagonals.
#pragma unroll
        for (int i = 0; i < 8; i++) {
            int a = i % 4, b = 4 + (a + i / 4) % 4, c = 8 + (a + i / 4 * 2) % 4, d = 12 + (a + i / 4 * 3) % 4;
            v[a] += v[b] + message[schedule[round % 10][2 * i]], v[d] = rotate_32(v[d] ^ v[a]);
            v[c] += v[d], v[b] = rotate_24(v[b] ^ v[c]);
            v[a] += v[b] + message[schedule[round % 10][2 * i + 1]], v[d] = rotate_16(v[d] ^ v[a]);
            v[c] += v[d], v[b] = rotate_63(v[b] ^ v[c]);
        }
    }
#pragma unroll
    for (int i = 0; i < 8; i++) state[i] ^= v[i] ^ v[8 + i];
}

static void fill(Words *words, size_t count) {
    for (size_t i = 0; i < 2 * count; i++) words[i / 2][i % 2] = next_random() * 0x9e3779b97f4a7c15;
}

static void prepare(void) { fill(streams[0], WORDS / 2), fill(streams[1], WORDS / 2), fill(seed, 8); }

static uint32_t step(void) {
    Words state[8] = {0};
    for (size_t at = 0; at < WORDS / 2; at += 8) compress(state, streams[0] + at, streams[1] + at, 16 * at + 128);
    return mix(state[0][0], state[0][1]);
}
