// KERNEL defines a loop that is compiled twice on x86-64, plainly and for AVX2. The processor that
// runs it chooses, so one wheel serves all machines. Elsewhere it is compiled once.
//
//     KERNEL(void, scale, (float* x, int n), (x, n)) { for (int i = 0; i < n; i++) x[i] *= 2; }
//
// Neither version fuses or reorders floating-point operations, so both give the same bits.

#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__x86_64__) && defined(__GNUC__)
#include <cpuid.h>

static bool detect_avx2() {
    unsigned a, b, c, d;
    const unsigned needed = bit_OSXSAVE | bit_AVX | bit_POPCNT;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & needed) != needed) return false;
    __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    const bool system_saves_registers = (a & 6) == 6;
    return system_saves_registers && __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_AVX2);
}

static const bool has_avx2 = detect_avx2();

#define INLINE static inline __attribute__((always_inline))
#define KERNEL(type, name, parameters, arguments)                                  \
    INLINE type name##_body parameters;                                            \
    __attribute__((target("avx2,popcnt"))) static type name##_avx2 parameters {    \
        return name##_body arguments;                                              \
    }                                                                              \
    static inline type name parameters {                                           \
        return has_avx2 ? name##_avx2 arguments : name##_body arguments;           \
    }                                                                              \
    INLINE type name##_body parameters
#else
#define INLINE static inline
#define KERNEL(type, name, parameters, arguments) static inline type name parameters
#endif

#if defined(__GNUC__)
INLINE int popcount(uint64_t bits) { return __builtin_popcountll(bits); }
INLINE void prefetch(const void* address) { __builtin_prefetch(address); }
#else
#include <bitset>
INLINE int popcount(uint64_t bits) { return (int)std::bitset<64>(bits).count(); }
INLINE void prefetch(const void*) {}
#endif
