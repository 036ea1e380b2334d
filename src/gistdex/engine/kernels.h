// The engine's innermost loops, which the compiler turns into vector instructions.

#pragma once

#include <cstring>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "simd.h"

INLINE uint64_t load64(const void* address) {
    uint64_t value;
    std::memcpy(&value, address, sizeof value);
    return value;
}

INLINE uint32_t load32(const void* address) {
    uint32_t value;
    std::memcpy(&value, address, sizeof value);
    return value;
}

// An order for anything that has a score. A sort can inline it, since it is not a function pointer.
static const struct HigherFirst {
    template <class T> bool operator()(const T& a, const T& b) const { return a.score > b.score; }
} higher_first;

// For a given word, this maps states one to one. So a change to one word always changes the result.
INLINE uint64_t mix(uint64_t state, uint64_t word) {
    state = (state ^ word) * 0x9E3779B97F4A7C15u;
    return state ^ (state >> 29);
}

// Serves as the checksum of a block, and as the hash of a word.
INLINE uint32_t hash_bytes(const uint8_t* data, size_t size, uint64_t seed) {
    uint64_t state = mix(seed + 1, size << 32), tail = 0;
    if (size >= 32) {
        uint64_t lanes[4] = {1, 2, 3, 4};
        for (; size >= 32; data += 32, size -= 32)
            for (int i = 0; i < 4; i++) lanes[i] = mix(lanes[i], load64(data + 8 * i));
        for (uint64_t lane : lanes) state = mix(state, lane);
    }
    for (; size >= 8; data += 8, size -= 8) state = mix(state, load64(data));
    for (size_t i = 0; i < size; i++) tail |= (uint64_t)data[i] << 8 * i;
    return (uint32_t)(mix(mix(state, tail), 0) >> 32);
}

// Bit i says whether byte i is not 0. Each of the 64 bytes is below 128.
INLINE uint64_t nonzero_bits(const uint8_t* bytes) {
    uint64_t bits = 0;
#if defined(__SSE2__)
    for (int i = 0; i < 4; i++) {
        __m128i sixteen = _mm_loadu_si128((const __m128i*)bytes + i);
        __m128i above = _mm_cmpgt_epi8(sixteen, _mm_setzero_si128());
        bits |= (uint64_t)_mm_movemask_epi8(above) << 16 * i;
    }
#else
    for (int i = 0; i < 8; i++) {
        uint64_t tops = (load64(bytes + 8 * i) + 0x7F7F7F7F7F7F7F7Fu) & 0x8080808080808080u;
        bits |= (tops * 0x0002040810204081u >> 56) << 8 * i;
    }
#endif
    return bits;
}

KERNEL(size_t, count_bits, (const uint64_t* words, size_t size), (words, size)) {
    size_t count = 0;
    for (size_t i = 0; i < size; i++) count += popcount(words[i]);
    return count;
}

// `size` is a multiple of 64.
KERNEL(void, add_impacts,
       (uint16_t* __restrict sums, const uint8_t* __restrict impacts, uint16_t weight, size_t size),
       (sums, impacts, weight, size)) {
    for (size_t start = 0; start < size; start += 64) {
        prefetch(impacts + start + 2048);  // The processor does not look past the end of a page.
        for (size_t i = 0; i < 64; i++) sums[start + i] += weight * impacts[start + i];
    }
}

// Finds the first run of 64 scores, from `start` on, in which some reach `floor`. Returns where it
// starts, and sets a bit for each of those.
KERNEL(size_t, next_reaching,
       (const uint16_t* scores, size_t start, size_t size, uint16_t floor, uint64_t* bits),
       (scores, start, size, floor, bits)) {
    for (; start < size; start += 64) {
        uint16_t greatest = 0;
        for (size_t i = 0; i < 64; i++)
            greatest = scores[start + i] > greatest ? scores[start + i] : greatest;
        if (greatest >= floor) {
            uint8_t reaches[64];
            for (size_t i = 0; i < 64; i++) reaches[i] = scores[start + i] >= floor;
            *bits = nonzero_bits(reaches);
            break;
        }
    }
    return start;
}

INLINE uint64_t agreement(uint64_t code, uint64_t signs, uint64_t strong) {
    return (uint64_t)popcount(~(code ^ signs)) + 2 * (uint64_t)popcount(~(code ^ signs) & strong);
}

// For each code, 1 + how many of its bits agree with the query's. `query` is its signs, and then a
// mask of its strong bits, which count three times.
KERNEL(void, compare_codes,
       (const uint64_t* __restrict codes, size_t count, size_t words,
        const uint64_t* __restrict query, uint16_t* __restrict scores),
       (codes, count, words, query, scores)) {
    if (words == 2) {  // With the usual width as a constant, many codes are compared at once.
        for (size_t i = 0; i < count; i++)
            scores[i] = 1 + agreement(codes[2 * i], query[0], query[2]) +
                        agreement(codes[2 * i + 1], query[1], query[3]);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t score = 1;
        for (size_t k = 0; k < words; k++)
            score += agreement(codes[words * i + k], query[k], query[words + k]);
        scores[i] = (uint16_t)score;
    }
}

KERNEL(size_t, nearest_code,
       (const uint64_t* codes, size_t count, size_t words, const uint64_t* code),
       (codes, count, words, code)) {
    uint64_t best = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        uint64_t distance = 0;
        if (words == 2)
            distance = popcount(codes[2 * i] ^ code[0]) + popcount(codes[2 * i + 1] ^ code[1]);
        else
            for (size_t k = 0; k < words; k++) distance += popcount(codes[words * i + k] ^ code[k]);
        best = (distance << 32 | i) < best ? distance << 32 | i : best;
    }
    return (uint32_t)best;
}

// A byte holds two levels of 4 bits: one from the first half of a vector, and one from the second.
// A level from 0 to 15 stands for the odd number 2 x level - 15.
KERNEL(int32_t, dot_levels, (const uint8_t* levels, const int16_t* vector, size_t size),
       (levels, vector, size)) {
    int32_t sum = 0;
    for (size_t i = 0; i < size; i++) sum += (int16_t)(2 * (levels[i] & 15) - 15) * vector[i];
    for (size_t i = 0; i < size; i++)
        sum += (int16_t)(2 * (levels[i] >> 4) - 15) * vector[size + i];
    return sum;
}

KERNEL(int32_t, square_levels, (const uint8_t* levels, size_t size), (levels, size)) {
    int32_t sum = 0;
    for (size_t i = 0; i < size; i++) {
        int16_t low = 2 * (levels[i] & 15) - 15, high = 2 * (levels[i] >> 4) - 15;
        sum += low * low + high * high;
    }
    return sum;
}

KERNEL(void, add_floats,
       (float* __restrict sums, const float* __restrict row, float weight, size_t size),
       (sums, row, weight, size)) {
    for (size_t i = 0; i < size; i++) sums[i] += weight * row[i];
}

KERNEL(void, add_bytes,
       (float* __restrict sums, const int8_t* __restrict row, float weight, size_t size),
       (sums, row, weight, size)) {
    for (size_t i = 0; i < size; i++) sums[i] += weight * row[i];
}
