"""The main report: from returns to findings."""

import warnings
from collections.abc import Sequence
from typing import Any

import pandas as pd

from tailfactors.data.calendar import period_label
from tailfactors.data.frames import ByAsset, Table
from tailfactors.errors import DataError, TailFactorsWarning, counted
from tailfactors.factors.fit import fit
from tailfactors.portfolio.closed_form import CLOSED_FORMS
from tailfactors.report.data_section import data_section
from tailfactors.report.factor_sections import (
    factors_section,
    rotation_section,
    variance_section,
)
from tailfactors.report.page import Report
from tailfactors.report.portfolio_section import TITLES, portfolio_section


def build_report(
    returns: Table,
    *,
    title: str = "Factors and tail risk",
    volatility: float = 0.10,
    expected_returns: ByAsset | None = None,
    risk_free: float = 0.0,
    notices: Sequence[str] = (),
    **fit_options: Any,
) -> Report:
    """Fit, build the portfolios and describe them. `fit_options` go to `fit`.

    `notices` are shown in the data section, as a reader's remarks on the files are.
    """
    model = fit(returns, **fit_options)
    if model.settings.kind == "difference":
        raise DataError("the report needs simple or log returns, as fractions: 0.01 is 1%")
    with warnings.catch_warnings(action="ignore", category=TailFactorsWarning):
        same_space: dict[str, Any] = {"method": "pca", "n_factors": model.n_factors}
        principal = fit(returns, **fit_options | same_space)
    weights = pd.DataFrame(
        {
            TITLES[name]: rule(
                model, volatility, expected_returns=expected_returns, risk_free=risk_free
            )
            for name, rule in CLOSED_FORMS.items()
        }
    )
    sections = [
        data_section(model, notices),
        variance_section(model, principal),
        factors_section(model),
        rotation_section(model, principal),
        portfolio_section(model, weights, volatility, risk_free),
    ]
    first, last = (period_label(model.returns.index[end]) for end in (0, -1))
    return Report(title, f"{counted(len(model.assets), 'asset')}, {first} to {last}", sections)
