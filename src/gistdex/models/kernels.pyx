# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""The sparse loops of training. Their arguments come from the trainers, and are not checked.

Each kernel is serial, releases the interpreter's lock and writes only its own share, so threads can
run them side by side and the result does not depend on their timing.
"""

from libc.math cimport fabs, logf, pow, sqrt, sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.atomic cimport atomic
from libcpp.vector cimport vector

import math

import numpy as np


cdef extern from "kernels.h" nogil:
    const float BETA_1, BETA_2
    void prefetch(const void* address)
    float dot(const float* a, const float* b, Py_ssize_t n)
    void add_scaled(float* y, float weight, const float* x, Py_ssize_t n)
    void sum_rows(
        float* total, const float* matrix, Py_ssize_t width,
        const int32_t* rows, const float* weights, Py_ssize_t n,
    )
    Py_ssize_t next_above(
        const float* x, float floor, const float* floors, Py_ssize_t start, Py_ssize_t n
    )
    void adam(
        float* row, float* m, float* v, const float* g, float rate, Py_ssize_t n, Py_ssize_t ahead
    )


def aligned(*shape):
    """An empty float32 array that starts on a cache line, so that no vector load spans two."""
    size = math.prod(shape)
    room = np.empty(size + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4:][:size].reshape(shape)


cdef class Sparse:
    """A SciPy CSR matrix. Row i has the entries from ``starts[i]`` to ``starts[i + 1]``."""

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] columns
    cdef const float[::1] values

    def __init__(self, matrix):
        self.starts = np.ascontiguousarray(matrix.indptr, np.int64)
        self.columns = np.ascontiguousarray(matrix.indices, np.int32)
        self.values = np.ascontiguousarray(matrix.data, np.float32)

    def multiply(self, const float[:, ::1] dense, float[:, ::1] out, rows):
        """``out[rows] = self[rows] @ dense``, where `rows` is a slice."""
        cdef Py_ssize_t i, first, last
        first, last, _ = rows.indices(out.shape[0])
        with nogil:
            for i in range(first, last):
                self.row_times(i, dense, &out[i, 0])

    cdef void row_times(self, Py_ssize_t i, const float[:, ::1] dense, float* out) noexcept nogil:
        cdef Py_ssize_t start = self.starts[i]
        sum_rows(
            out, &dense[0, 0], dense.shape[1],
            &self.columns[start], &self.values[start], self.starts[i + 1] - start,
        )


# Training gist


cdef enum:
    WORDS_IN_CLAIM = 64
    TABLED_COUNTS = 32

cdef float[TABLED_COUNTS] LOG_1P = np.log1p(np.arange(TABLED_COUNTS)).tolist()


cdef class Bags:
    """The distinct words of a batch's texts, weighted by log(1 + n) idf.

    A batch of B examples is 2B bags: query i is bag i and its passage is bag B + i. Bag b is the
    entries from ``starts[b]`` to ``starts[b + 1]`` of `words` and `weights`.

    The same entries are also listed by word, so that a step reads and writes a word's row only
    once: ``distinct[i]`` has those from ``use_starts[i]`` on of `use_bags` and `use_weights`.
    """

    cdef vector[int32_t] starts, words, distinct, use_starts, use_bags
    cdef vector[float] weights, use_weights
    cdef atomic[Py_ssize_t] claimed

    def __init__(self, batch, const int32_t[::1] tokens, const float[::1] idf):
        cdef const int64_t[::1] sources = batch.sources, edges = batch.starts
        cdef const uint8_t[::1] shown = batch.shown
        with nogil:
            self.count(tokens, idf, sources, edges, shown)
            self.list_by_word(idf.shape[0])
        self.claimed.store(0)

    cdef int count(
        self, const int32_t[::1] tokens, const float[::1] idf,
        const int64_t[::1] sources, const int64_t[::1] edges, const uint8_t[::1] shown,
    ) except -1 nogil:
        cdef vector[int32_t] counts = vector[int32_t](idf.shape[0])
        cdef Py_ssize_t bag, entry, end = 0
        cdef const int32_t* text
        cdef int32_t word, n
        cdef uint8_t is_shown
        self.words.resize(shown.shape[0])
        self.weights.resize(shown.shape[0])
        self.starts.push_back(0)
        for bag in range(sources.shape[0]):
            prefetch(&tokens[sources[min(bag + 2, sources.shape[0] - 1)]])
            text = &tokens[sources[bag]]
            # No branch depends on `shown`, which is random and cannot be predicted.
            for entry in range(edges[bag + 1] - edges[bag]):
                word, is_shown = text[entry], shown[edges[bag] + entry]
                self.words[end] = word
                end += is_shown & (counts[word] == 0)
                counts[word] += is_shown
            for entry in range(self.starts[bag], end):
                word = self.words[entry]
                n, counts[word] = counts[word], 0
                self.weights[entry] = (LOG_1P[n] if n < TABLED_COUNTS else logf(1 + n)) * idf[word]
            self.starts.push_back(end)
        return 0

    cdef int list_by_word(self, Py_ssize_t vocabulary) except -1 nogil:
        """A counting sort."""
        cdef vector[int32_t] places = vector[int32_t](vocabulary)
        cdef Py_ssize_t bag, entry, word, found = 0, entries = self.starts.back()
        cdef int32_t end = 0
        self.distinct.resize(entries + 1)
        self.use_bags.resize(entries + 1)
        self.use_weights.resize(entries + 1)
        for entry in range(entries):
            places[self.words[entry]] += 1
        for word in range(vocabulary):
            self.distinct[found] = word
            found += places[word] > 0
        self.distinct.resize(found)
        self.use_starts.push_back(0)
        for word in self.distinct:
            places[word], end = end, end + places[word]
            self.use_starts.push_back(end)
        for bag in range(<Py_ssize_t>self.starts.size() - 1):
            for entry in range(self.starts[bag], self.starts[bag + 1]):
                word = self.words[entry]
                self.use_bags[places[word]] = bag
                self.use_weights[places[word]] = self.weights[entry]
                places[word] += 1
        return 0

    def embed(
        self, const float[:, ::1] table, float[:, ::1] vectors, float[::1] norms,
        Py_ssize_t first, Py_ssize_t last,
    ):
        """v = s / |s|, where s is the weighted sum of a bag's rows of the table."""
        cdef Py_ssize_t bag, k, start, width = table.shape[1]
        cdef float* v
        cdef float scale
        with nogil:
            for bag in range(first, last):
                v, start = &vectors[bag, 0], self.starts[bag]
                sum_rows(
                    v, &table[0, 0], width, self.words.data() + start, self.weights.data() + start,
                    self.starts[bag + 1] - start,
                )
                norms[bag] = sqrtf(dot(v, v, width) + <float>1e-12)
                scale = 1 / norms[bag]
                for k in range(width):
                    v[k] *= scale

    def update(
        self, float[:, ::1] table, float[:, :, ::1] moments, const float[:, ::1] gradients,
        double rate, int step,
    ):
        """Adam's step number `step`, from 1. Each thread that calls this claims words in turn."""
        cdef Py_ssize_t first, i, word, start, width = table.shape[1], words = self.distinct.size()
        cdef vector[float] g = vector[float](width)
        rate *= sqrt(1 - pow(BETA_2, step)) / (1 - pow(BETA_1, step))
        with nogil:
            while (first := self.claimed.fetch_add(WORDS_IN_CLAIM)) < words:
                for i in range(first, min(first + WORDS_IN_CLAIM, words)):
                    word, start = self.distinct[i], self.use_starts[i]
                    sum_rows(
                        g.data(), &gradients[0, 0], width, &self.use_bags[start],
                        &self.use_weights[start], self.use_starts[i + 1] - start,
                    )
                    adam(
                        &table[word, 0], &moments[0, word, 0], &moments[1, word, 0], g.data(),
                        rate, width, (self.distinct[min(i + 2, words - 1)] - word) * width,
                    )


def through_norm(float[:, ::1] gradients, const float[:, ::1] vectors, const float[::1] norms):
    """Turn dL/dv into dL/ds = (dL/dv - v (v . dL/dv)) / |s|, in place."""
    cdef Py_ssize_t bag, k, width = vectors.shape[1]
    cdef float along, scale
    with nogil:
        for bag in range(norms.shape[0]):
            along, scale = dot(&gradients[bag, 0], &vectors[bag, 0], width), 1 / norms[bag]
            for k in range(width):
                gradients[bag, k] = (gradients[bag, k] - along * vectors[bag, k]) * scale


# Near words


cdef class Nearest:
    """For each of `count` vectors, its `k` greatest positive dot products with any of them.

    `products` lists those, greatest first and padded with 0, and `others` whom they are with.
    """

    cdef readonly float[:, ::1] products
    cdef readonly int32_t[:, ::1] others
    cdef vector[float] floors  # The last column of `products`, side by side for `next_above`.

    def __init__(self, count, k):
        self.products = np.zeros((count, k), np.float32)
        self.others = np.zeros((count, k), np.int32)
        self.floors.resize(count)

    def offer(self, const float[:, ::1] tile, Py_ssize_t top, Py_ssize_t left):
        """Take the part of the matrix of products that starts at (`top`, `left`).

        The matrix is symmetric, so a product serves both of its vectors, and is read only on and
        above the diagonal.
        """
        cdef Py_ssize_t i, j, row, width = tile.shape[1]
        with nogil:
            for i in range(tile.shape[0]):
                row = top + i
                j = max(row - left, 0)
                while True:
                    j = next_above(&tile[i, 0], self.floors[row], &self.floors[left], j, width)
                    if j >= width:
                        break
                    self.insert(row, left + j, tile[i, j])
                    if row != left + j:
                        self.insert(left + j, row, tile[i, j])
                    j += 1

    cdef void insert(self, Py_ssize_t row, int32_t other, float product) noexcept nogil:
        cdef Py_ssize_t last = self.products.shape[1] - 1, place = last
        if product <= self.floors[row]:
            return
        while place and self.products[row, place - 1] < product:
            self.products[row, place] = self.products[row, place - 1]
            self.others[row, place] = self.others[row, place - 1]
            place -= 1
        self.products[row, place], self.others[row, place] = product, other
        self.floors[row] = self.products[row, last]


# The classifier


def svm_pass(
    Sparse words, const float[:, ::1] dense, const uint8_t[:, :] truth, const float[::1] ridges,
    const int64_t[::1] order,
    float[:, ::1] duals, float[:, ::1] word_weights, float[:, ::1] dense_weights,
):
    """A step of coordinate descent for each document and class. Returns the steps' total size."""
    cdef Py_ssize_t classes = truth.shape[1], width = dense.shape[1], place, i, c, entry, start, n
    cdef vector[float] margins = vector[float](classes)
    cdef const float* x
    cdef const float* values
    cdef float curvature, margin, y, step
    cdef double change = 0
    with nogil:
        for place in range(order.shape[0]):
            i = order[place]
            start, n = words.starts[i], words.starts[i + 1] - words.starts[i]
            x, values = &dense[i, 0], &words.values[start]
            curvature = ridges[i] + dot(values, values, n) + dot(x, x, width)
            words.row_times(i, word_weights, margins.data())
            for c in range(classes):
                y = 1 if truth[i, c] else -1
                margin = margins[c] + dot(&dense_weights[c, 0], x, width)
                step = max((1 - y * margin - ridges[i] * duals[i, c]) / curvature, -duals[i, c])
                if step:
                    duals[i, c] += step
                    change += fabs(step)
                    add_scaled(&dense_weights[c, 0], y * step, x, width)
                    for entry in range(n):
                        word_weights[words.columns[start + entry], c] += y * step * values[entry]
    return change


# Tempered EM, where P(w | d) = shares[d] . topics[w]


def log_likelihood(Sparse counts, const float[:, ::1] shares, const float[:, ::1] topics):
    """The sum of n(d, w) log P(w | d)."""
    cdef Py_ssize_t d, entry, word, width = shares.shape[1]
    cdef double total = 0
    with nogil:
        for d in range(shares.shape[0]):
            for entry in range(counts.starts[d], counts.starts[d + 1]):
                word = counts.columns[entry]
                total += counts.values[entry] * logf(dot(&shares[d, 0], &topics[word, 0], width))
    return total


def e_step(
    Sparse counts, const float[:, ::1] shares, const float[:, ::1] topics,
    float[:, ::1] by_passage, float[:, ::1] by_word,
):
    """With r = n(d, w) / P(w | d), add ``r @ topics`` and ``r.T @ shares`` to the last two."""
    cdef Py_ssize_t d, entry, word, width = shares.shape[1]
    cdef float r
    with nogil:
        for d in range(shares.shape[0]):
            for entry in range(counts.starts[d], counts.starts[d + 1]):
                word = counts.columns[entry]
                r = counts.values[entry] / dot(&shares[d, 0], &topics[word, 0], width)
                add_scaled(&by_passage[d, 0], r, &topics[word, 0], width)
                add_scaled(&by_word[word, 0], r, &shares[d, 0], width)
