"""The coder, against plain NumPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gistdex._util.arrays import nearest_rows
from gistdex.models.codes import fit_codec


@given(st.integers(0, 2**32 - 1), st.sampled_from([1, 7, 300]), st.integers(1, 12))
def test_nearest_rows_are_those_of_a_full_sort(seed, count, k):
    rng = np.random.default_rng(seed)
    queries, rows = (rng.standard_normal((n, 8), np.float32) for n in (20, count))
    expected = -np.sort(-queries @ rows.T, axis=1)[:, :k]
    best, found = nearest_rows(queries, rows, k)
    np.testing.assert_allclose(best, expected, atol=1e-5)
    np.testing.assert_allclose(np.take_along_axis(queries @ rows.T, found, 1), best, atol=1e-5)


def test_more_bits_decode_closer_to_the_vectors():
    rng = np.random.default_rng(0)
    vectors = (rng.standard_normal((2_000, 48)) * np.linspace(2, 0.1, 48) + 1).astype(np.float32)

    def unexplained(bits):
        codec = fit_codec(vectors, bits)
        return ((codec.decode(codec.encode(vectors)) - vectors) ** 2).mean() / vectors.var(0).mean()

    errors = [unexplained(bits) for bits in (16, 64, 256, 0)]
    assert errors == sorted(errors, reverse=True)
    assert errors[0] < 0.6 and errors[2] < 0.1 and errors[3] == 0
