/* The few vector operations that compilers do not find in plain loops. */
#pragma once
#include <stdint.h>
#include <string.h>

/* A kernel is built twice, with all it calls, and the loader picks the one that the CPU can run. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
#define KERNEL __attribute__((target_clones("arch=x86-64-v3", "default"), flatten))
#elif defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define KERNEL __attribute__((target_clones("avx2", "default"), flatten))
#else
#define KERNEL
#endif
/* Cython has no syntax for attributes, so this one is part of the return type. It then also
 * lands on the variable that holds the result, where GCC would warn of it. */
#pragma GCC diagnostic ignored "-Wattributes"
#define KERNEL_INT KERNEL int

typedef uint8_t bytes16 __attribute__((vector_size(16)));

#ifdef __clang__
#define SHUFFLE(v, ...) __builtin_shufflevector(v, v, __VA_ARGS__)
#else
#define SHUFFLE(v, ...) __builtin_shuffle(v, (bytes16){__VA_ARGS__})
#endif

/* Each reads 16 bytes and writes 16, of which the first 12 are four RGB pixels. */
#define DEFINE_TO_RGB(name, ...)                               \
    static inline void name(uint8_t *out, const uint8_t *in) { \
        bytes16 v;                                             \
        memcpy(&v, in, 16);                                    \
        v = SHUFFLE(v, __VA_ARGS__, 12, 13, 14, 15);           \
        memcpy(out, &v, 16);                                   \
    }
DEFINE_TO_RGB(four_from_rgbx, 0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14)
DEFINE_TO_RGB(four_from_bgrx, 2, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12)
DEFINE_TO_RGB(four_from_bgr, 2, 1, 0, 5, 4, 3, 8, 7, 6, 11, 10, 9)

typedef float floats4 __attribute__((vector_size(16)));

static inline floats4 scaled4(const float *values, float factor) {
    floats4 v;
    memcpy(&v, values, 16);
    return v * factor;
}

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Bit i is set where flags[i] is 0xFF. Each of the 64 flags is 0 or 0xFF. */
static inline uint64_t bits_of_flags(const uint8_t *flags) {
    uint64_t bits = 0;
#ifdef __SSE2__
    for (int i = 0; i < 64; i += 16)
        bits |= (uint64_t)_mm_movemask_epi8(_mm_loadu_si128((const __m128i *)(flags + i))) << i;
#else
    for (int i = 0; i < 64; i += 8) {
        uint64_t eight;
        memcpy(&eight, flags + i, 8);
        bits |= ((eight & 0x8040201008040201u) * 0x0101010101010101u >> 56) << i;
    }
#endif
    return bits;
}

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "The frame path needs a little-endian machine."
#endif
