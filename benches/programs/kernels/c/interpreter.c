// A stack machine with a switch in a loop. Its program counts the steps of Collatz sequences.
#include "kernel.h"

enum { PUSH, LOAD, STORE, ADD, MULTIPLY, AND, SHIFT_RIGHT, LESS, JUMP, JUMP_UNLESS, HALT };
enum { START, VALUE, COUNT };
enum { OUTER = 0, INNER = 4, EVEN = 30, TALLY = 35, NEXT = 46, DONE = 62 };

uint16_t program[] = {
    [OUTER] = LOAD, START, STORE, VALUE,
    [INNER] = PUSH, 1, LOAD, VALUE, LESS, JUMP_UNLESS, NEXT,
    LOAD, VALUE, PUSH, 1, AND, JUMP_UNLESS, EVEN,
    LOAD, VALUE, PUSH, 3, MULTIPLY, PUSH, 1, ADD, JUMP, TALLY,
    [EVEN] = LOAD, VALUE, PUSH, 1, SHIFT_RIGHT,
    [TALLY] = STORE, VALUE, LOAD, COUNT, PUSH, 1, ADD, STORE, COUNT, JUMP, INNER,
    [NEXT] = LOAD, START, PUSH, 1, ADD, STORE, START, LOAD, START, PUSH, 500, LESS, JUMP_UNLESS, DONE, JUMP, OUTER,
    [DONE] = LOAD, COUNT, HALT,
};

static void prepare(void) {}

static uint32_t step(void) {
    uint32_t variables[3] = {0}, stack[16], *top = stack;
    for (const uint16_t *pc = program;;) {
        switch (*pc++) {
        case PUSH: *++top = *pc++; break;
        case LOAD: *++top = variables[*pc++]; break;
        case STORE: variables[*pc++] = *top--; break;
        case ADD: top--, top[0] += top[1]; break;
        case MULTIPLY: top--, top[0] *= top[1]; break;
        case AND: top--, top[0] &= top[1]; break;
        case SHIFT_RIGHT: top--, top[0] >>= top[1]; break;
        case LESS: top--, top[0] = top[0] < top[1]; break;
        case JUMP: pc = program + *pc; break;
        case JUMP_UNLESS: pc = *top-- ? pc + 1 : program + *pc; break;
        case HALT: return *top;
        }
    }
}
