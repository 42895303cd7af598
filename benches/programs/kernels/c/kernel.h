// What the C kernels share. Each defines prepare() and step(), and gets the exports setup and run.
#include <stddef.h>
#include <stdint.h>

#define NOINLINE __attribute__((noinline))

static void prepare(void);
NOINLINE static uint32_t step(void);

static inline uint32_t mix(uint32_t sum, uint32_t value) { return sum * 31 + value; }

static inline uint32_t next_random(void) {
    static uint32_t state = 0x9e3779b9;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}

uint32_t setup(void) {
    prepare();
    return 0;
}

uint32_t run(uint32_t steps) {
    uint32_t sum = 0;
    while (steps--) {
        // Or a step that only reads memory would be done once.
        __asm__ volatile("" ::: "memory");
        // Without the shift, equal steps would add up to a multiple of a power of two, and lose their top bits.
        sum = mix(sum ^ sum >> 15, step());
    }
    return sum;
}
