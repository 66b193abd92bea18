"""Tell from the numbers whether they are prices, returns or percent returns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tailfactors.data import vocabulary
from tailfactors.data.calendar import periods_per_year
from tailfactors.data.options import Values
from tailfactors.data.vocabulary import word
from tailfactors.errors import DataError, listing

_SAMPLE_ROWS = 250
# A yearly volatility read as a fraction: up to 200% is an asset, and from 350% it is in percent.
_MOST_FRACTION, _LEAST_PERCENT, _MOST_PERCENT = 2.0, 3.5, 400.0


@dataclass(frozen=True)
class _Traits:
    """For each column, from a sample of its values."""

    counts: NDArray[np.intp]
    typical: NDArray[np.float64]
    # Each value is near the last one, as a price is.
    is_steady: NDArray[np.bool_]
    # The sign keeps changing, as a return's does.
    is_signed: NDArray[np.bool_]
    # The values hover round 1, as one plus a return does.
    is_gross: NDArray[np.bool_]


def _median(table: NDArray[np.float64]) -> NDArray[np.float64]:
    ordered = np.sort(table, axis=0)
    middle = np.maximum(np.count_nonzero(ordered == ordered, axis=0) - 1, 0) // 2
    return ordered[middle, np.arange(table.shape[1])]


@np.errstate(all="ignore")
def _traits(values: NDArray[np.float64]) -> _Traits:
    sample = np.full((_SAMPLE_ROWS, values.shape[1]), np.nan, order="F")[: max(len(values), 2)]
    for position, column in enumerate(values.T):
        recent = column[-_SAMPLE_ROWS:]
        if np.count_nonzero(np.abs(recent) > 0) < _SAMPLE_ROWS / 2:
            recent = column
        kept = recent[np.isfinite(recent) & (recent != 0)][-_SAMPLE_ROWS:]
        sample[: len(kept), position] = kept
    counts = np.count_nonzero(sample == sample, axis=0)
    typical = _median(np.abs(sample))
    ratios = sample[1:] / sample[:-1]
    flips = np.count_nonzero(ratios < 0, axis=0)
    step = _median(np.abs(np.log(ratios)))
    is_steady = (step < 0.25) & (np.count_nonzero(sample < 0, axis=0) < 0.35 * counts)
    # Monthly crypto moves more than that, but far less than one return differs from the next.
    is_steady |= (step < 0.6) & (counts >= 20) & (flips == 0) & (sample[0] > 0)
    is_steady &= (counts < 20) | (flips < 0.1 * counts)
    is_gross = (counts >= 10) & (np.abs(typical - 1) < 0.05) & (step > 0)
    is_gross &= step > 0.8 * _median(np.abs(sample - 1))
    return _Traits(
        counts, typical, is_steady, ~is_steady & (flips >= np.maximum(0.1 * counts, 1)), is_gross
    )


def settle_values(
    frame: pd.DataFrame, place: str, field: str, context: pd.DataFrame | None, notices: list[str]
) -> Values:
    """What the numbers are. `context` is the whole table, if `frame` is one column of it."""
    if word(field) in vocabulary.PRICE:
        return "prices"
    if word(field) in vocabulary.LOG_RETURN:
        return "log"
    traits = _traits(frame.to_numpy())
    # A risk-free rate is as steady as a price, but shares the unit of the returns beside it.
    is_rate = np.array([word(name) in vocabulary.RISK_FREE for name in frame.columns])
    is_steady, is_level = traits.is_steady & ~is_rate, _is_level(traits) & ~is_rate
    n_signed = traits.is_signed.sum()
    if context is not None and not (n_signed or is_level.any()):
        beside = _traits(context.to_numpy())
        if beside.is_signed.mean() >= 0.5:
            return _unit(beside, frame, place, "", notices)
    is_return = word(field) in vocabulary.RETURN or n_signed > is_steady.sum()
    is_return |= bool(n_signed and n_signed == is_steady.sum() and not is_level.any())
    odd = (is_level if is_return else traits.is_signed) & (traits.counts >= 20)
    if odd.any():
        kinds = ("prices", "returns") if is_return else ("returns", "prices")
        raise DataError(
            f"{place}: {listing(frame.columns[odd], 4)} seem to be {kinds[0]} among {kinds[1]}: "
            f"remove them, choose one --column, or pass --values {kinds[1]}"
        )
    if is_return:
        return _unit(traits, frame, place, field, notices)
    if traits.is_gross.mean() > 0.5:
        raise DataError(
            f"{place}: the values hover round 1, like one plus a return: subtract 1, or pass "
            "--values prices if they are prices"
        )
    is_price = (is_steady | (traits.typical > 10)) & ~is_rate
    if is_price.sum() <= np.count_nonzero(traits.counts > 1) / 2:
        raise DataError(
            f"{place}: cannot tell what the numbers are: pass --values prices, returns or percent"
        )
    return "prices"


def _is_level(traits: _Traits) -> NDArray[np.bool_]:
    return traits.is_steady & (traits.typical > 2)


def require_returns(frame: pd.DataFrame, place: str) -> None:
    """Refuse prices that were declared to be returns."""
    is_level = _is_level(_traits(frame.to_numpy()))
    is_level &= [word(name) not in vocabulary.RISK_FREE for name in frame.columns]
    if is_level.mean() > 0.5:
        raise DataError(
            f"{place}: {listing(frame.columns[is_level], 3)} stay near one level, so these look "
            "like prices, not returns: pass --values prices"
        )


def require_prices(frame: pd.DataFrame, place: str) -> None:
    """Refuse returns that were declared to be prices."""
    if _traits(frame.to_numpy()).is_signed.mean() > 0.5:
        raise DataError(
            f"{place}: the values keep changing sign, so these look like returns, not prices: "
            "pass --values returns or percent"
        )


def _unit(
    traits: _Traits, frame: pd.DataFrame, place: str, field: str, notices: list[str]
) -> Values:
    if vocabulary.says_percent(field) or all(map(vocabulary.says_percent, frame.columns)):
        return "percent"
    if word(field) in vocabulary.CRSP_RETURN and field.isupper():
        return "returns"
    typical = traits.typical[traits.is_signed if traits.is_signed.any() else traits.counts > 0]
    middle = float(np.median(typical)) if len(typical) else 0.0
    volatility = 1.48 * middle * np.sqrt(periods_per_year(frame.index))
    values = frame.to_numpy()
    below_minus_one = np.sum(values < -1) / (np.sum(values == values) or 1)
    if volatility < _MOST_FRACTION and below_minus_one < 0.002:
        if volatility > _MOST_FRACTION / 2:
            notices.append(
                f"{place}: as fractions these returns have a volatility of about {volatility:.0%} "
                "a year; if they are percents, pass --values percent"
            )
        return "returns"
    if (volatility > _LEAST_PERCENT or below_minus_one > 0.01) and volatility < _MOST_PERCENT:
        return "percent"
    raise DataError(
        f"{place}: a typical value of {middle:.3g} could be a fraction or a percent: pass "
        "--values returns (0.01 is 1%) or --values percent (1 is 1%)"
    )


@np.errstate(all="ignore")
def look_like_fields(values: NDArray[np.float64]) -> bool:
    """Whether the columns are one asset's open, high, low, close or volume, in any language."""
    if not 2 <= values.shape[1] <= 16:
        return False
    traits = _traits(values)
    values = values[-_SAMPLE_ROWS:]
    steps = _median(np.abs(np.log(values[1:] / values[:-1]))) if len(values) > 5 else 0
    is_whole = ((values == np.round(values)) | np.isnan(values)).all(axis=0)
    is_volume = (steps > 0.1) & is_whole & (traits.typical >= 1000)
    if is_volume.any() and (traits.is_steady & (steps < 0.05)).any():
        return True
    prices = values[:, traits.is_steady]
    prices = prices[(prices > 0).all(axis=1)]
    if len(prices) < 10:
        return False
    # The open and the close keep crossing each other, and never leave the high and the low.
    above = (prices[:, :, None] >= prices[:, None, :]).mean(axis=0)
    distance = np.median(np.abs(np.log(prices[:, :, None] / prices[:, None, :])), axis=0)
    order = np.sign(prices[:, :, None] - prices[:, None, :])
    crosses = (order[1:] * order[:-1] < 0).mean(axis=0) > 0.25
    is_over = ((above > 0.97) & (distance < 0.1) & ~np.eye(len(above), dtype=bool)).astype(int)
    return bool((crosses & (is_over.T @ is_over > 0) & (is_over @ is_over.T > 0)).any())
