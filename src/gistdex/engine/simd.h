// KERNEL defines a loop that is compiled three times on x86-64: plainly, for AVX2 and for AVX-512.
// The processor that runs it chooses, so one wheel serves all machines. Elsewhere it has one form.
//
//     KERNEL(void, scale, (float* x, int n), (x, n)) { for (int i = 0; i < n; i++) x[i] *= 2; }
//
// No version fuses or reorders floating-point operations, so all give the same bits.

#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__x86_64__) && defined(__GNUC__)
#include <cpuid.h>

enum Instructions { PLAIN, AVX2, AVX512 };

static Instructions detect_instructions() {
    unsigned a, b, c, d, saved;  // `saved` says which registers the system keeps for each thread.
    const unsigned avx = bit_OSXSAVE | bit_AVX | bit_POPCNT;
    const unsigned avx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & avx) != avx) return PLAIN;
    __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    const bool has_avx2 = __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_AVX2);
    if (!has_avx2 || (saved & 6) != 6) return PLAIN;
    // Asking for its popcount also rules out the early processors that AVX-512 slows down.
    const bool has_all = (b & avx512) == avx512 && (c & bit_AVX512VPOPCNTDQ);
    return has_all && (saved & 0xE0) == 0xE0 ? AVX512 : AVX2;
}

static const Instructions instructions = detect_instructions();

#define INLINE static inline __attribute__((always_inline))
#define FOR_AVX2 __attribute__((target("avx2,popcnt")))
#define FOR_AVX512 __attribute__((target("avx512bw,avx512dq,avx512vl,avx512vpopcntdq,popcnt")))
#define KERNEL(type, name, parameters, arguments)                                      \
    INLINE type name##_body parameters;                                                \
    FOR_AVX2 static type name##_avx2 parameters { return name##_body arguments; }      \
    FOR_AVX512 static type name##_avx512 parameters { return name##_body arguments; }  \
    static inline type name parameters {                                               \
        if (instructions == AVX512) return name##_avx512 arguments;                    \
        return instructions == AVX2 ? name##_avx2 arguments : name##_body arguments;   \
    }                                                                                  \
    INLINE type name##_body parameters
#else
#define INLINE static inline
#define KERNEL(type, name, parameters, arguments) static inline type name parameters
#endif

#if defined(__GNUC__)
INLINE int popcount(uint64_t bits) { return __builtin_popcountll(bits); }
INLINE int lowest_bit(uint64_t bits) { return __builtin_ctzll(bits); }
// Without the empty statement, GCC takes a loop of these for idle, and removes it.
INLINE void prefetch(const void* address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}
#else
#include <bitset>
INLINE int popcount(uint64_t bits) { return (int)std::bitset<64>(bits).count(); }
INLINE int lowest_bit(uint64_t bits) { return popcount(~bits & (bits - 1)); }
INLINE void prefetch(const void*) {}
#endif
