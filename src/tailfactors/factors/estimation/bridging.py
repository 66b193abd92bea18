"""Through a gap an asset follows its twin, and its next return is what is left.

Otherwise one missing price would look like a huge move in their spread.
"""

import numpy as np

from tailfactors.arrays import Floats, Integers
from tailfactors.data.gaps import Runs
from tailfactors.data.panel import Panel
from tailfactors.data.runs import runs
from tailfactors.factors.estimation.spans import root_lengths
from tailfactors.factors.estimation.twins import Twins
from tailfactors.stats.masked import MaskedPanel

# Each further one serves an asset whose twin is itself in a gap, or just back from one.
_PASSES = 3


def bridged(
    aligned: MaskedPanel, observed: MaskedPanel, spans: Runs, twins: Twins, panel: Panel
) -> MaskedPanel:
    """Changes the values of `aligned`. `observed` has r / √n for a return r over a span of n."""
    assert aligned.missing is not None
    assets = np.union1d(twins.followers, twins.leaders)
    followers, leaders = (np.searchsorted(assets, each) for each in twins[:2])
    values, earned = aligned.values[:, assets], observed.values[:, assets]
    missing, spans = aligned.missing[:, assets], _among(spans, assets)
    earned[spans.stops, spans.columns] *= root_lengths(spans)

    # From here on, a column is a pair's number.
    gaps, spans = Runs(*runs(missing[:, followers])), _among(spans, followers)
    gaps = gaps.where(gaps.starts > 0)
    rows, pairs = gaps.cells()
    # After a month with no price, an asset is no longer taken to be a hedge.
    is_late = rows - np.repeat(gaps.starts, gaps.stops - gaps.starts) > panel.periods_per_year / 12
    absent, leading = ((rows, each[pairs]) for each in (followers, leaders))
    back, beside = ((spans.stops, each[spans.columns]) for each in (followers, leaders))
    whole, ratios = earned[back], twins.ratios[spans.columns]
    inside, firsts = spans._replace(columns=back[1]).cells(), _firsts(spans)
    for _ in range(_PASSES):
        for table in (values, earned):
            table[absent] = twins.ratios[pairs] * table[leading]
        missing[absent] = missing[leading] | is_late
        earned[back] = _left(whole, earned[inside], firsts, compounds=panel.kind == "simple")
        n_unseen = np.add.reduceat(missing[inside], firsts)
        values[back] = np.where(n_unseen == 0, earned[back], values[back])
        difference = (earned[back] - ratios * earned[beside]) / np.sqrt(1 + n_unseen)
        is_led = (n_unseen > 0) & ~missing[beside]
        values[back] = np.where(is_led, ratios * values[beside] + difference, values[back])
    is_missing = aligned.missing.copy("K")
    aligned.values[:, assets], is_missing[:, assets] = values * ~missing, missing
    return MaskedPanel(aligned.values, is_missing if is_missing.any() else None)


def _among(spans: Runs, columns: Integers) -> Runs:
    """Those in these sorted columns, numbered from 0."""
    spans = spans.where(np.isin(spans.columns, columns))
    return spans._replace(columns=np.searchsorted(columns, spans.columns))


def _firsts(spans: Runs) -> Integers:
    """Where each one's cells begin."""
    return np.cumsum(lengths := spans.stops - spans.starts) - lengths


def _left(whole: Floats, parts: Floats, firsts: Integers, *, compounds: bool) -> Floats:
    if not compounds:
        return whole - np.add.reduceat(parts, firsts)
    return (1 + whole) / np.multiply.reduceat(np.maximum(1 + parts, 0.01), firsts) - 1
