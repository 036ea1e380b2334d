"""The coder and the SIMD scan, against plain NumPy."""

import numpy as np
import pytest
from gistdex.models.codes.flat import Allowed, FlatScan
from gistdex.models.codes.scorer import CodeScorer, signs

from gistdex.models.codes.binary import fit_codec


@pytest.mark.parametrize("bits", [16, 24, 128, 136, 512])
@pytest.mark.parametrize("filtered", [False, True])
def test_the_scan_finds_nearly_all_of_the_exact_top(bits, filtered):
    rng = np.random.default_rng(bits)
    codes = rng.integers(256, size=(20_000, bits // 8), dtype=np.uint8)
    scorer = CodeScorer.linear(rng.standard_normal(bits, np.float32), 0.5)
    exact = signs(codes) @ scorer.weights + 0.5
    np.testing.assert_allclose(scorer.score(codes), exact, atol=1e-3)

    wanted = rng.random(len(codes)) < (0.3 if filtered else 1)
    scan = FlatScan(codes)
    top = scan.top(
        scorer, 100, Allowed(np.arange(20_000, dtype=np.int32), wanted) if filtered else None
    )
    best = np.argsort(-np.where(wanted, exact, -np.inf))[:100]
    assert wanted[top].all() and 100 <= len(top) < 130
    assert len(np.intersect1d(top, best)) >= 95


def test_the_scan_returns_a_whole_tie_and_no_padding():
    codes = np.random.default_rng(0).integers(256, size=(5_000, 16), dtype=np.uint8)
    codes[::5] = codes[0]
    scan, scorer = FlatScan(codes), CodeScorer.hamming(codes[0])
    assert sorted(scan.top(scorer, 10)) == list(range(0, 5_000, 5))
    three = Allowed(np.arange(5_000, dtype=np.int32), np.arange(5_000) < 3)
    assert sorted(scan.top(scorer, 10, three)) == [0, 1, 2]


def test_more_bits_decode_closer_to_the_vectors():
    rng = np.random.default_rng(0)
    vectors = (rng.standard_normal((2_000, 48)) * np.linspace(2, 0.1, 48) + 1).astype(np.float32)

    def unexplained(bits):
        codec = fit_codec(vectors, bits)
        return ((codec.decode(codec.encode(vectors)) - vectors) ** 2).mean() / vectors.var(0).mean()

    errors = [unexplained(bits) for bits in (16, 64, 256, 0)]
    assert errors == sorted(errors, reverse=True)
    assert errors[0] < 0.6 and errors[2] < 0.1 and errors[3] == 0
