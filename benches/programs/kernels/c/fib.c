// A small recursive function, half of whose calls return at once.
#include "kernel.h"

uint32_t argument = 27;

static uint32_t fib(uint32_t n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

static void prepare(void) {}

static uint32_t step(void) { return fib(argument); }
