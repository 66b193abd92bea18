"""What cash earns: one rate, a dated series of rates, or the returns of a bill."""

from collections.abc import Hashable
from numbers import Real
from typing import TypeAlias

import numpy as np
import pandas as pd

from tailfactors.arrays import Floats
from tailfactors.data.calendar import local_dates, period_label
from tailfactors.data.frames import as_frame
from tailfactors.data.intake import as_panel, is_from_reader
from tailfactors.data.labels import in_time_order
from tailfactors.data.panel import Panel
from tailfactors.errors import DataError, OptionError, listing, require_between

# An annual fraction; a dated series of them; the name of an asset that stands for cash; or a
# Panel of that one asset.
RiskFree: TypeAlias = float | Hashable | pd.Series | Panel

_FRACTION = "give annual fractions, such as 0.03 for 3%"
# A monthly rate is still the latest this long after its date.
_SHELF_LIFE = pd.Timedelta(days=45)
# No bill is this volatile in a year.
MOST_VOLATILITY = 0.05


def cash_returns(risk_free: RiskFree, panel: Panel, per_year: float | None = None) -> Floats:
    """The simple return on cash in each of the panel's periods.

    A dated rate is earned from the period after its date, at rate / periods a year.
    """
    per_year = per_year or panel.periods_per_year
    if isinstance(risk_free, Real):
        require_between("risk_free", float(risk_free), -1, 1, _FRACTION)
        earned = np.full(len(panel.dates), float(risk_free) / per_year)
    elif isinstance(risk_free, str):
        if risk_free not in panel.assets:
            raise OptionError(
                f"risk_free: there is no column {risk_free!r} among {listing(panel.assets)}; "
                "name one, or give a rate"
            )
        earned = _bill_returns(panel.part(assets=panel.assets == risk_free), panel)
    elif isinstance(risk_free, Panel) or is_from_reader(risk_free):
        earned = _bill_returns(as_panel(risk_free), panel)
    else:
        rates = _rates(risk_free, panel)
        known = rates.index.searchsorted(panel.dates, "left") - 1
        earned = rates.to_numpy()[np.maximum(known, 0)] / per_year
    if panel.kind == "difference" and earned.any():
        raise OptionError("a risk-free rate needs returns, not price differences: leave it at 0")
    return earned


def latest_rate(risk_free: RiskFree, panel: Panel, per_year: float | None = None) -> float:
    """The annual rate at the panel's end. For a bill, it is what the last quarter earned."""
    per_year = per_year or panel.periods_per_year
    earned = cash_returns(risk_free, panel, per_year)
    if isinstance(risk_free, Real):
        return float(risk_free)
    if isinstance(risk_free, str | Panel) or is_from_reader(risk_free):
        return float(earned[-max(round(per_year / 4), 1) :].mean() * per_year)
    return float(_rates(risk_free, panel).loc[: panel.dates[-1]].iloc[-1])


def short_rate(panel: Panel) -> pd.Series | None:
    """The rate on the panel's own bills, if they are in its currency and cover its dates.

    Borrowing for nothing to hold bills that pay would be a money machine.
    """
    if not panel.curve or any(bond in panel.foreign for bond in panel.curve.yields):
        return None
    rates = panel.curve.short_rate().loc[: panel.dates[-1]]
    try:
        _require_cover(rates.index, panel)
    except DataError:
        return None
    return rates


def _require_cover(dates: pd.Index, panel: Panel) -> None:
    if not (panel.is_dated and isinstance(dates, pd.DatetimeIndex) and len(dates)):
        raise DataError("a series for risk_free is matched by date: give it and the returns dates")
    early = panel.dates[min(panel.longest_holiday, len(panel.dates) - 1)]
    if dates[0] > early or dates[-1] + _SHELF_LIFE < panel.dates[-1]:
        ends = (period_label(day) for days in (dates, panel.dates) for day in days[[0, -1]])
        raise DataError(
            "risk_free runs from {} to {}, and the returns from {} to {}: ".format(*ends)
            + "extend it, or narrow the dates"
        )


def _rates(stated: pd.Series, panel: Panel) -> pd.Series:
    table = in_time_order(as_frame(stated, "risk_free"))
    if table.shape[1] != 1:
        raise DataError(f"risk_free must be one series, not {table.shape[1]}: choose a column")
    cells = table.iloc[:, 0]
    rates = pd.to_numeric(cells, errors="coerce")
    # Text with no digit is a blank, as FRED's "." on a holiday is.
    if len(unread := cells[rates.isna()].astype(str).loc[lambda text: text.str.contains(r"\d")]):
        raise DataError(
            f"risk_free has {unread.iloc[0]!r} on {period_label(unread.index[0])}, which is no "
            f"number: {_FRACTION}"
        )
    rates = rates.dropna().astype(float)
    rates = rates.set_axis(local_dates(rates.index))
    _require_cover(rates.index, panel)
    if not (largest := rates.abs().max()) < 1:
        raise DataError(f"risk_free reaches {largest:g}, or {largest:.0%} a year: {_FRACTION}")
    # A rate stays near its last value, and a return does not.
    if len(rates) >= 20 and (rates < 0).any() and rates.diff().var() > rates.var():
        raise DataError(
            "risk_free moves as returns do, not as an annual rate: name its column in the "
            "returns, or pass Panel(series)"
        )
    return rates


def _bill_returns(bill: Panel, panel: Panel) -> Floats:
    """Compounded onto the panel's dates."""
    if len(bill.assets) != 1:
        raise DataError(f"risk_free must be one series, not {len(bill.assets)}: choose a column")
    earned = bill.as_simple("risk_free").outcomes[:, 0]
    if (volatility := earned.std() * np.sqrt(bill.periods_per_year)) > MOST_VOLATILITY:
        raise DataError(
            f"risk_free: {bill.assets[0]} has a volatility of {volatility:.0%}, so it is not the "
            "price or return of cash; give a bill, or annual rates"
        )
    if panel.is_dated or not bill.dates.equals(panel.dates):
        _require_cover(bill.dates[~bill.missing[:, 0]], panel)
    if bill.dates.equals(panel.dates):
        return earned
    if bill.periods_per_year < panel.periods_per_year / 2:
        raise DataError("risk_free has fewer periods a year than the returns: give annual rates")
    growth = np.concatenate([[1], np.cumprod(1 + earned)])
    eve = panel.dates[0] - (
        panel.dates[1] - panel.dates[0] if len(panel.dates) > 1 else _SHELF_LIFE
    )
    levels = growth[bill.dates.searchsorted(panel.dates.insert(0, eve), "right")]
    return levels[1:] / levels[:-1] - 1
