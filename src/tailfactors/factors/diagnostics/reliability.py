"""How far each factor, and each figure about it, can be trusted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from tailfactors.arrays import Floats
from tailfactors.data.display import Displayed
from tailfactors.errors import require_between
from tailfactors.factors.diagnostics.resample import BootstrapFactors, resample_factors
from tailfactors.factors.model import FactorModel
from tailfactors.parallel import Progress, Workers
from tailfactors.stats.eigen import covariance, whiten
from tailfactors.stats.moments import excess_kurtosis, standardise
from tailfactors.stats.normality import SIGNIFICANCE, normality_p_value
from tailfactors.stats.tails import tail_index, tail_ratio

# The least stability for each verdict.
VERDICTS = {"firm": 0.9, "fair": 0.75, "weak": 0.0}
# Brings coverage near its stated level on simulated Laplace and Student t factors.
_UPWARD = 2.0


@dataclass(frozen=True, eq=False, repr=False)
class Reliability(Displayed):
    factors: pd.DataFrame
    """One row a factor: its stability, intervals, and measures of its tails."""
    dependence: pd.DataFrame
    """Correlations between the sizes of the factors' moves; zero if they are independent."""
    normality_p_value: float
    confidence: float
    model: FactorModel
    refits: BootstrapFactors

    @property
    def non_gaussian(self) -> bool:
        """Whether the returns alone could tell the factors apart."""
        return self.normality_p_value <= SIGNIFICANCE

    @property
    def mean_dependence(self) -> float:
        size = len(self.dependence)
        return float((self.dependence.to_numpy().sum() - size) / max(size * (size - 1), 1))

    def headline(self) -> str:
        return f"Reliability: {len(self.refits.rows)} resamples, {self.confidence:.0%} intervals"

    def _shown(self) -> pd.DataFrame:
        return self.factors


def reliability(
    model: FactorModel,
    n_resamples: int = 200,
    *,
    confidence: float = 0.9,
    seed: int = 0,
    workers: Workers = None,
    progress: Progress | None = None,
) -> Reliability:
    """Refit the factors to block-bootstrap resamples of the history.

    Args:
        model: from `fit`.
        n_resamples: how many histories to draw.
        confidence: that of the intervals.
        seed: fixes the draws.
        workers: processes, or a Dask scheduler's address; by default every core.
        progress: called with the batches done, and their total.

    Returns:
        A `Reliability`. In its `factors`, stability is a factor's average correlation with its
        match in a refit: firm from 0.9, and weak below 0.75. The mean is annual.

    Examples:
        >>> trust = tail.reliability(model, 20)
        >>> len(trust.factors) == model.n_factors, bool(trust.factors["stability"].max() > 0.9)
        (True, True)
    """
    require_between("confidence", confidence, 0, 1)
    refits = resample_factors(model, n_resamples, seed, workers, progress)
    returns = model.factor_returns.to_numpy()
    drawn = [refits.drawn(resample) for resample in range(n_resamples)]
    to_annual = returns.std(axis=0) * model.periods_per_year
    means = np.array([sample.mean(axis=0) for sample in drawn]) * to_annual
    mean_low, mean_high = percentile_interval(means, confidence)
    kurtosis = excess_kurtosis(returns)
    kurtosis_low, kurtosis_high = _kurtosis_interval(
        kurtosis, np.array([excess_kurtosis(sample) for sample in drawn]), confidence
    )
    stability, heaviness = refits.likeness.mean(axis=0), tail_index(returns)
    columns = {
        "stability": stability,
        "verdict": np.select(
            [stability >= least for least in VERDICTS.values()], list(VERDICTS), "weak"
        ),
        "mean": returns.mean(axis=0) * model.periods_per_year,
        "mean_low": mean_low,
        "mean_high": mean_high,
        "excess_kurtosis": kurtosis,
        "kurtosis_low": kurtosis_low,
        "kurtosis_high": kurtosis_high,
        "kurtosis_reliable": heaviness > 4,
        "tail_index": heaviness,
        "tail_ratio": tail_ratio(returns),
    }
    sizes = covariance(standardise(np.abs(standardise(returns)))) * (1 - 1 / len(returns))
    return Reliability(
        pd.DataFrame(columns, model.factors),
        pd.DataFrame(sizes, model.factors, model.factors),
        normality_p_value(whiten(returns)[0]),
        confidence,
        model,
        refits,
    )


def percentile_interval(resampled: Floats, confidence: float) -> tuple[Floats, Floats]:
    low, high = np.quantile(resampled, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0)
    return low, high


def _kurtosis_interval(
    estimate: Floats, resampled: Floats, confidence: float
) -> tuple[Floats, Floats]:
    """An interval for 1 / kurtosis, widened upward.

    A resample holds no move larger than the history did, so its percentiles fall short above.
    """
    inverse = 1 / (estimate + 3)
    margin = ndtri((1 + confidence) / 2) * np.std(1 / (resampled + 3), axis=0)
    with np.errstate(divide="ignore"):
        return 1 / (inverse + margin) - 3, 1 / np.maximum(inverse - _UPWARD * margin, 0) - 3
