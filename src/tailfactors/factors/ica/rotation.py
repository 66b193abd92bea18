"""Choose the basis of the factor space: principal, independent, or independent and stabilised."""

from typing import Literal

import numpy as np

from tailfactors.arrays import Floats
from tailfactors.factors.ica import search as ica
from tailfactors.factors.ica.grouping import grouping_term, needs_stabilising
from tailfactors.factors.settings import Settings
from tailfactors.stats.normality import SIGNIFICANCE, normality_p_value

# "arbitrary": ICA was asked for, but the factors are Gaussian. "given": the user's exposures.
Rotation = Literal["principal", "independent", "stabilised", "arbitrary", "given"]


def choose_rotation(
    white: Floats,
    scaled_loadings: Floats,
    settings: Settings,
    start: Floats | None,
    was: Rotation | None,
) -> tuple[Floats, Rotation, ica.Convergence | None]:
    """The orthogonal matrix that turns the white principal components into the factors.

    A refit passes the previous factors as `start`, and how they were found as `was`.
    """
    identity = np.eye(white.shape[1])
    if settings.method == "pca" or not len(identity):
        return identity, "principal", None
    is_gaussian = len(identity) > 1 and normality_p_value(white) > SIGNIFICANCE
    is_default = (settings.scaling, settings.contrast, settings.scheme, settings.stabilise) == (
        "volatility", "logcosh", "symmetric", None,
    )  # fmt: skip
    if is_gaussian and is_default:
        return identity, "arbitrary", None

    rng = np.random.default_rng(settings.seed)
    terms = [ica.returns_term(white, settings.contrast)]
    if settings.stabilise or is_default:
        grouping = grouping_term(scaled_loadings)
        if settings.stabilise or was == "stabilised" or needs_stabilising(terms[0], grouping):
            terms.append(grouping)
    label: Rotation = (
        "stabilised" if len(terms) > 1 else "arbitrary" if is_gaussian else "independent"
    )
    n_starts = ica.FEW_STARTS if len(terms) > 1 else ica.MANY_STARTS
    if settings.scheme == "deflation":
        rotation, ending = ica.one_at_a_time(
            white, settings.contrast, settings.n_starts or n_starts, rng, settings.max_iterations
        )
    else:
        rotation, ending = ica.best_rotation(
            terms,
            settings.n_starts or (n_starts if start is None else 1),
            rng,
            settings.max_iterations,
            start,
            may_stop_early=settings.n_starts is None,
        )
    return rotation, label, ending
