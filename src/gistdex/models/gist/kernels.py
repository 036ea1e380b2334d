"""The sparse parts of a training step, compiled.

Each kernel is serial, releases the GIL and writes only its own share, so threads can run them side
by side and the result does not depend on their timing.

A batch of B examples is 2B bags: query i is bag i and its passage is bag B + i. Bag b is the
entries from ``starts[b]`` to ``ends[b]`` of `words` and `weights`.
"""

import numpy as np

from gistdex.jit import kernel

BETA_1, BETA_2, EPSILON = np.float32(0.9), np.float32(0.999), np.float32(1e-8)


@kernel
def fill_bags(
    tokens: np.ndarray,
    shown: np.ndarray,
    idf: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
    sources: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Bag b takes the `shown` ones of the tokens from ``sources[b]`` on, by log(1 + n) idf."""
    counts = np.zeros(len(idf), np.int32)
    for bag in range(first, last):
        end = starts[bag]
        for entry in range(starts[bag], starts[bag + 1]):
            if shown[entry]:
                word = tokens[sources[bag] + entry - starts[bag]]
                if counts[word] == 0:
                    words[end] = word
                    end += 1
                counts[word] += 1
        ends[bag] = end
        for entry in range(starts[bag], end):
            word = words[entry]
            weights[entry] = np.log(np.float32(1 + counts[word])) * idf[word]
            counts[word] = 0


@kernel
def embed(
    table: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
    vectors: np.ndarray,
    norms: np.ndarray,
    first: int,
    last: int,
) -> None:
    """v = s / |s|, where s is the weighted sum of a bag's rows of the table."""
    width = table.shape[1]
    for bag in range(first, last):
        v = vectors[bag]
        v[:] = 0
        for entry in range(starts[bag], ends[bag]):
            row, weight = table[words[entry]], weights[entry]
            for k in range(width):
                v[k] += weight * row[k]
        square = np.float32(1e-12)
        for k in range(width):
            square += v[k] * v[k]
        norms[bag] = np.sqrt(square)
        scale = np.float32(1) / norms[bag]
        for k in range(width):
            v[k] *= scale


@kernel
def through_norm(gradients: np.ndarray, vectors: np.ndarray, norms: np.ndarray) -> None:
    """Turn dL/dv into dL/ds = (dL/dv - v (v . dL/dv)) / |s|, in place."""
    for bag in range(len(norms)):
        g, v = gradients[bag], vectors[bag]
        along = np.float32(0)
        for k in range(len(v)):
            along += g[k] * v[k]
        scale = np.float32(1) / norms[bag]
        for k in range(len(v)):
            g[k] = (g[k] - along * v[k]) * scale


@kernel
def update_words(
    table: np.ndarray,
    moments: np.ndarray,
    gradients: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
    rate: np.float32,
    share: int,
    shares: int,
) -> None:
    """Adam's step for each of the batch's words whose number is `share` modulo `shares`."""
    # Chain each word's entries, so that its gradient is summed in cache and its row is read once.
    latest = np.full(len(table), -1, np.int32)
    earlier = np.empty(len(words), np.int32)
    bags = np.empty(len(words), np.int32)
    for bag in range(len(ends)):
        for entry in range(starts[bag], ends[bag]):
            word = words[entry]
            earlier[entry], bags[entry], latest[word] = latest[word], bag, entry

    width, one = table.shape[1], np.float32(1)
    g = np.empty(width, np.float32)
    for word in range(share, len(table), shares):
        entry = latest[word]
        if entry < 0:
            continue
        g[:] = 0
        while entry >= 0:
            source, weight = gradients[bags[entry]], weights[entry]
            for k in range(width):
                g[k] += weight * source[k]
            entry = earlier[entry]
        row, m, v = table[word], moments[word, 0], moments[word, 1]
        for k in range(width):
            m[k] = BETA_1 * m[k] + (one - BETA_1) * g[k]
            v[k] = BETA_2 * v[k] + (one - BETA_2) * g[k] * g[k]
            row[k] -= rate * m[k] / (np.sqrt(v[k]) + EPSILON)
