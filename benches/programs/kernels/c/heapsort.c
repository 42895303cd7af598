// Heapsort: dependent loads, and branches that are hard to predict.
#include "kernel.h"

enum { N = 20000 };
static uint32_t numbers[N], heap[N];

static void prepare(void) {
    for (size_t i = 0; i < N; i++) numbers[i] = next_random();
}

static void sift_down(uint32_t value, size_t hole, size_t end) {
    for (size_t child; (child = 2 * hole + 1) < end; hole = child) {
        if (child + 1 < end && heap[child] < heap[child + 1]) child++;
        if (value >= heap[child]) break;
        heap[hole] = heap[child];
    }
    heap[hole] = value;
}

static uint32_t step(void) {
    for (size_t i = N; i--;) sift_down(numbers[i], i, N);
    uint32_t sum = 0;
    for (size_t end = N; end--;) {
        sum = mix(sum, heap[0]);
        sift_down(heap[end], 0, end);
    }
    return sum;
}
