// CRC-32, eight bytes at a time: table look-ups.
#include "kernel.h"

static uint8_t bytes[1 << 16];
static uint32_t table[8][256];

static void prepare(void) {
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = next_random();
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int slice = 0; slice < 8; slice++) {
            for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
            table[slice][byte] = crc;
        }
    }
}

static uint32_t step(void) {
    uint32_t crc = ~0u;
    for (const uint8_t *at = bytes; at < bytes + sizeof bytes; at += 8) {
        uint32_t words[2];
        __builtin_memcpy(words, at, 8);
        uint32_t low = words[0] ^ crc, high = words[1];
        crc = table[7][low & 255] ^ table[6][low >> 8 & 255] ^ table[5][low >> 16 & 255] ^ table[4][low >> 24] ^
              table[3][high & 255] ^ table[2][high >> 8 & 255] ^ table[1][high >> 16 & 255] ^ table[0][high >> 24];
    }
    return ~crc;
}
