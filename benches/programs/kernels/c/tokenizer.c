// A byte loop that calls tiny leaf functions, as when the character classes are in another file.
#include "kernel.h"

static char source[1 << 14];

NOINLINE static int is_space(int c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
NOINLINE static int is_digit(int c) { return c >= '0' && c <= '9'; }
NOINLINE static int is_letter(int c) { return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_'; }
NOINLINE static int to_lower(int c) { return c >= 'A' && c <= 'Z' ? c | 32 : c; }

static void prepare(void) {
    static const char *const phrases[] = {
        "        if (remaining_Length < 4096) return bufferStart;\n", "    total_count = total_count + 1;\n",
        "    while (nextToken != END_OF_INPUT) {\n", "sha256_update(context, message, 1000000);\n", "    }\n",
    };
    for (size_t at = 0; at < sizeof source - 64;)
        for (const char *c = phrases[next_random() % 5]; *c; c++) source[at++] = *c;
}

static uint32_t step(void) {
    uint32_t sum = 0;
    for (const char *at = source; *at;) {
        uint32_t token = 0;
        if (is_space(*at)) {
            at++;
            continue;
        }
        if (is_letter(*at))
            while (is_letter(*at) || is_digit(*at)) token = token * 33 + to_lower(*at++);
        else if (is_digit(*at))
            while (is_digit(*at)) token = token * 10 + (*at++ - '0');
        else
            token = *at++;
        sum = mix(sum, token);
    }
    return sum;
}
