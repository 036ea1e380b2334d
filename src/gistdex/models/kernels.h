// The innermost loops of kernels.pyx, written so that compilers turn them into vector instructions.

#pragma once

#include <algorithm>
#include <cmath>

#include "simd.h"

constexpr int LINE = 16;  // Floats in a cache line.

// The compiler may not reorder a sum, so the lanes are written out.
KERNEL(float, dot, (const float* a, const float* b, ptrdiff_t n), (a, b, n)) {
    float lanes[16] = {};
    ptrdiff_t k = 0;
    for (; k + 16 <= n; k += 16)
        for (int lane = 0; lane < 16; lane++) lanes[lane] += a[k + lane] * b[k + lane];
    for (int lane = 0; lane < 8; lane++) lanes[lane] += lanes[lane + 8];
    for (int lane = 0; lane < 4; lane++) lanes[lane] += lanes[lane + 4];
    float total = (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
    for (; k < n; k++) total += a[k] * b[k];
    return total;
}

// y += weight x
KERNEL(void, add_scaled, (float* __restrict y, float weight, const float* x, ptrdiff_t n),
       (y, weight, x, n)) {
    for (ptrdiff_t k = 0; k < n; k++) y[k] += weight * x[k];
}

// One part of sum_rows, whose `columns` sums stay in registers.
template <int columns>
INLINE void sum_tile(float* sum, const float* matrix, ptrdiff_t width, const int32_t* rows,
                     const float* weights, ptrdiff_t n) {
    float tile[columns];
    for (int k = 0; k < columns; k++) tile[k] = weights[0] * matrix[rows[0] * width + k];
    for (ptrdiff_t i = 1; i < n; i++) {
        const float *row = matrix + rows[i] * width, weight = weights[i];
        for (int k = 0; k < columns; k += LINE) prefetch(row + columns + k);  // The next tile's.
        for (int k = 0; k < columns; k++) tile[k] += weight * row[k];
    }
    for (int k = 0; k < columns; k++) sum[k] = tile[k];
}

// sum = the sum of weights[i] matrix[rows[i]], for i up to n.
KERNEL(void, sum_rows,
       (float* sum, const float* matrix, ptrdiff_t width, const int32_t* rows,
        const float* weights, ptrdiff_t n),
       (sum, matrix, width, rows, weights, n)) {
    if (n == 0) return std::fill(sum, sum + width, 0.0f);
    ptrdiff_t k = 0;
    for (; k + 64 <= width; k += 64) sum_tile<64>(sum + k, matrix + k, width, rows, weights, n);
    for (; k + 8 <= width; k += 8) sum_tile<8>(sum + k, matrix + k, width, rows, weights, n);
    for (; k < width; k++) sum_tile<1>(sum + k, matrix + k, width, rows, weights, n);
}

// The first k from `start` on at which x[k] exceeds `floor` or floors[k], or else n.
KERNEL(ptrdiff_t, next_above,
       (const float* x, float floor, const float* floors, ptrdiff_t start, ptrdiff_t n),
       (x, floor, floors, start, n)) {
    ptrdiff_t k = start;
    for (; k + 32 <= n; k += 32) {
        int above = 0;
        for (ptrdiff_t i = 0; i < 32; i++) above += x[k + i] > std::min(floor, floors[k + i]);
        if (above) break;
    }
    while (k < n && !(x[k] > std::min(floor, floors[k]))) k++;
    return k;
}

constexpr float BETA_1 = 0.9f, BETA_2 = 0.999f, EPSILON = 1e-8f;

INLINE void adam_span(float* __restrict row, float* __restrict m, float* __restrict v,
                      const float* __restrict g, float rate, ptrdiff_t n) {
    for (ptrdiff_t k = 0; k < n; k++) {
        m[k] = BETA_1 * m[k] + (1 - BETA_1) * g[k];
        v[k] = BETA_2 * v[k] + (1 - BETA_2) * g[k] * g[k];
        row[k] -= rate * m[k] / (std::sqrt(v[k]) + EPSILON);
    }
}

// Adam's step for a row whose moments are m and v, and whose gradient is g. Most of its time would
// be spent waiting for memory, so it fetches the row that lies `ahead` floats further on meanwhile.
KERNEL(void, adam,
       (float* row, float* m, float* v, const float* g, float rate, ptrdiff_t n, ptrdiff_t ahead),
       (row, m, v, g, rate, n, ahead)) {
    ptrdiff_t k = 0;
    for (; k + LINE <= n; k += LINE) {
        prefetch(row + k + ahead), prefetch(m + k + ahead), prefetch(v + k + ahead);
        adam_span(row + k, m + k, v + k, g + k, rate, LINE);
    }
    adam_span(row + k, m + k, v + k, g + k, rate, n - k);
}
