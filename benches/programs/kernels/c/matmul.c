// A product of matrices, in a loop that clang vectorizes when it may use SIMD.
#include "kernel.h"

enum { N = 120 };
static float a[N][N], b[N][N], product[N][N];

static void prepare(void) {
    for (size_t i = 0; i < N; i++)
        for (size_t j = 0; j < N; j++) a[i][j] = next_random() % 1000 / 7.0f, b[i][j] = next_random() % 1000 / 9.0f;
}

static uint32_t step(void) {
    uint32_t sum = 0;
    for (size_t i = 0; i < N; i++) {
        for (size_t j = 0; j < N; j++) product[i][j] = 0;
        for (size_t k = 0; k < N; k++)
            for (size_t j = 0; j < N; j++) product[i][j] += a[i][k] * b[k][j];
        for (size_t j = 0; j < N; j++) sum = mix(sum, (int32_t)product[i][j]);
    }
    return sum;
}
