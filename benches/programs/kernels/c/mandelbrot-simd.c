// The Mandelbrot set, four points at a time: float arithmetic, and a mask that ends the loop.
#include <wasm_simd128.h>

#include "kernel.h"

typedef float Floats __attribute__((vector_size(16)));
typedef int32_t Counts __attribute__((vector_size(16)));

int size = 128;

static void prepare(void) {}

static Counts escape_times(Floats x, float y) {
    Floats re = {0}, im = {0};
    Counts counts = {0}, inside = ~counts;
    for (int i = 0; i < 100; i++) {
        Floats re_squared = re * re, im_squared = im * im;
        inside &= re_squared + im_squared <= 4;
        if (!wasm_v128_any_true((v128_t)inside)) break;
        counts -= inside;
        im = 2 * re * im + y;
        re = re_squared - im_squared + x;
    }
    return counts;
}

static uint32_t step(void) {
    float pixel = 2.5f / size;
    uint32_t sum = 0;
    for (int row = 0; row < size; row++)
        for (int column = 0; column < size; column += 4) {
            Counts counts = escape_times(((Floats){0, 1, 2, 3} + (float)column) * pixel - 2, row * pixel - 1.25f);
            for (int lane = 0; lane < 4; lane++) sum = mix(sum, counts[lane]);
        }
    return sum;
}
