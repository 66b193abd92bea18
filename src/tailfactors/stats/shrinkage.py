"""How far to shrink correlations toward zero."""

import numpy as np

from tailfactors.arrays import Floats, Integers
from tailfactors.stats.ewma import recency
from tailfactors.stats.low_rank import LowRankCovariance

# Some shrinkage always stays, so that the covariance can be inverted.
_LEAST = 1e-4
# A partner at a correlation of a third halves the intensity, and one at 0.7 leaves 2% of it.
_SPARING = 6
_FEWEST_ROWS = 50
_SCOUTED_ROWS, _SCOUTED_COLUMNS = 200, 1250
_MOST_SAMPLED = 600
_MOST_A_PARTNER = 0.07
# This share takes a sixth off minimum variance's turnover, and adds nothing to its volatility.
_DRIFT = 0.25
# A wider panel's residuals are shrunk so far that its hedges are loose already.
_MOST_LOOSENED = 250


def correlation_shrinkage(shocks: Floats, groups: Integers, pace: float) -> Floats:
    """One intensity a unit-variance column: its group's, and far less with a close partner.

    Shrinking a tie would overstate the risk of a pair trade many times over.
    """
    # The closest of N columns has about this squared correlation by chance.
    by_chance = 2 * np.log(shocks.shape[1]) / len(shocks)
    ties = np.maximum(np.square(_closest_correlation(shocks)) - by_chance, 0)
    ties = np.minimum(ties / max(1 - by_chance, 0.5), 1)
    members = (np.flatnonzero(groups == group) for group in range(groups.max() + 1))
    # A sample of the columns measures the same share, at a cost that does not grow with them.
    samples = (shocks[:, each[:: -(-len(each) // _MOST_SAMPLED)]] for each in members)
    intensities = np.array([_intensity(sample, pace) for sample in samples])
    # An optimiser seeks out the noise that is left, so the shrinkage is applied twice.
    intensities = 1 - (1 - intensities) ** 2
    # A few columns have too few pairs to show the noise, and little of it for an optimiser to use.
    intensities = np.minimum(intensities, _MOST_A_PARTNER * (np.bincount(groups) - 1))
    return np.maximum(intensities[groups] * (1 - ties) ** _SPARING, _LEAST)


def with_drifting_hedges(covariance: LowRankCovariance) -> LowRankCovariance:
    """The correlations of Σ + a·diag(1 / (Σ⁻¹)ᵢᵢ), with the variances of Σ.

    1 / (Σ⁻¹)ᵢᵢ is what the best hedge leaves of asset i, and hedge ratios drift while it is held.
    """
    variances = covariance.variances()
    if not 0 < (moves := variances > 0).sum() <= _MOST_LOOSENED:
        return covariance
    sizes, unhedged = np.sqrt(variances[moves]), np.zeros(len(variances))
    correlation = covariance.subset(moves).dense() / np.outer(sizes, sizes)
    unhedged[moves] = _DRIFT / np.diag(np.linalg.inv(correlation)).clip(1)
    diagonal = (covariance.diagonal + unhedged * variances) / (1 + unhedged)
    return LowRankCovariance(diagonal, covariance.root / np.sqrt(1 + unhedged))


def _closest_correlation(shocks: Floats) -> Floats:
    """Each column's correlation with the one that has lately moved most like it."""
    if len(shocks) < _FEWEST_ROWS:
        return np.zeros(shocks.shape[1])
    recent = np.clip(shocks[-_SCOUTED_ROWS:], -3, 3)
    # Close partners have much the same sum, so in a large panel only neighbours are compared.
    order = np.argsort(recent.sum(axis=0))
    partners = np.empty_like(order)
    for group in np.array_split(order, -(-len(order) // _SCOUTED_COLUMNS)):
        block = recent[:, group]
        products = block.T @ block
        np.fill_diagonal(products, 0)
        partners[group] = group[np.abs(products, out=products).argmax(axis=1)]
    squares = np.einsum("tn,tn->n", shocks, shocks).astype(float)
    products = np.einsum("tn,tn->n", shocks, np.take(shocks, partners, axis=1))
    is_other = partners != np.arange(len(partners))
    return is_other * products / np.maximum(np.sqrt(squares * squares[partners]), 1e-30)


def _intensity(shocks: Floats, pace: float) -> float:
    """Ledoit and Wolf's intensity: the share of the squared correlations that is noise.

    δ = Σᵢ≠ⱼ Var(sᵢⱼ) / Σᵢ≠ⱼ sᵢⱼ², where s is the recency-weighted second moment.
    """
    weights = recency(len(shocks), pace)
    rows = shocks * np.sqrt(weights, dtype=np.float32)[:, None]
    products = (rows.T @ rows).astype(float)
    signal = np.square(products).sum() - np.square(np.diag(products)).sum()
    squares = np.square(rows)
    noise = np.sum(squares.sum(axis=1, dtype=float) ** 2 - np.square(squares).sum(axis=1))
    noise -= signal * np.square(weights).sum()
    return float(np.clip(noise / max(signal, 1e-30), 0, 1))
