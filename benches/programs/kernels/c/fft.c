// A radix-2 fast Fourier transform, in doubles.
#include "kernel.h"

enum { BITS = 12, N = 1 << BITS };
typedef struct { double re, im; } Complex;
static Complex samples[N], spectrum[N], roots[N / 2];

static Complex times(Complex a, Complex b) { return (Complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }

static void prepare(void) {
    // Halves the angle of -i until it is an Nth of a turn.
    Complex root = {0, -1};
    for (int order = 4; order < N; order *= 2) {
        root.re = __builtin_sqrt((1 + root.re) / 2);
        root.im /= 2 * root.re;
    }
    roots[0] = (Complex){1, 0};
    for (size_t i = 1; i < N / 2; i++) roots[i] = times(roots[i - 1], root);
    for (size_t i = 0; i < N; i++) samples[i].re = next_random() % 2000 - 1000.0;
}

static uint32_t step(void) {
    for (uint32_t i = 0; i < N; i++) spectrum[__builtin_bitreverse32(i) >> (32 - BITS)] = samples[i];
    for (size_t half = 1, stride = N / 2; half < N; half *= 2, stride /= 2)
        for (Complex *group = spectrum; group < spectrum + N; group += 2 * half)
            for (size_t k = 0; k < half; k++) {
                Complex even = group[k], odd = times(group[k + half], roots[k * stride]);
                group[k] = (Complex){even.re + odd.re, even.im + odd.im};
                group[k + half] = (Complex){even.re - odd.re, even.im - odd.im};
            }
    uint32_t sum = 0;
    for (size_t i = 0; i < N; i++) sum = mix(sum, (int32_t)(spectrum[i].re + spectrum[i].im));
    return sum;
}
