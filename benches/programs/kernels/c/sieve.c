// The sieve of Eratosthenes: byte stores in a nested loop.
#include "kernel.h"

static uint8_t composite[1 << 17];
size_t limit = sizeof composite;

static void prepare(void) {}

static uint32_t step(void) {
    size_t end = limit;
    uint32_t primes = 0;
    __builtin_memset(composite, 0, end);
    for (size_t i = 2; i * i < end; i++)
        if (!composite[i])
            for (size_t multiple = i * i; multiple < end; multiple += i) composite[multiple] = 1;
    for (size_t i = 2; i < end; i++) primes += !composite[i];
    return primes;
}
