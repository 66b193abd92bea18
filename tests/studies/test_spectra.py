import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailfactors.studies.spectra import leading_spectra


@given(
    seed=st.integers(0, 10_000),
    size=st.sampled_from([10, 40, 100]),
    rank=st.sampled_from([1, 5, 30, 300]),
    spread=st.sampled_from([0, 0.5, 3]),
)
def test_it_agrees_with_lapack_at_any_rank_and_spread(seed, size, rank, spread):
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((6, size, rank)) * rng.lognormal(-4, spread, (6, size, 1))
    matrices = (rows @ rows.mT).astype(np.float32)
    values, vectors = leading_spectra(matrices, 10)
    expected, axes = np.linalg.eigh(matrices.astype(float))
    expected = expected[:, ::-1][:, :10]
    assert (np.abs(values - expected) <= 1e-4 * np.abs(expected) + 1e-6 * expected[:, :1]).all()
    assert np.abs(np.vecdot(vectors, axes[:, :, -1])) == pytest.approx(1, abs=1e-5)


def test_repeated_eigenvalues_are_all_found():
    values, _ = leading_spectra(np.diag(np.repeat([2.0, 1.0], [3, 97]))[None].astype("f4"), 5)
    assert values[0] == pytest.approx([2, 2, 2, 1, 1])
