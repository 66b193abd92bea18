"""Charts of risk forecasts, and of how they held up."""

import numpy as np
import pandas as pd

from tailfactors.report.charts.kinds import Axis, Bars, Dots, Line, Plot


def breaches(returns: pd.Series, var: pd.Series, in_money: bool = False) -> Plot:
    earned = "Profit" if in_money else "Return"
    return Plot(
        f"{earned} in each period, against the VaR forecast before it",
        [
            Line(-var, "VaR", colour="blue"),
            Line(returns, earned, colour="faint", thin=True),
            Dots(returns[returns < -var], "Breach", colour="red"),
        ],
        Axis(",.0f" if in_money and var.max() > 1000 else ",.2f" if in_money else ".2%"),
    )


def shares_of_shortfall(parts: pd.Series, by: str, most: int = 10) -> Bars:
    shares = parts / (parts.sum() or 1)
    title = f"Share of ES, by {by}"
    # One more row is no longer than saying that it was left out.
    if len(shares) > most + 1:
        shares = shares.iloc[np.argsort(-shares.abs().to_numpy(), kind="stable")[:most]]
        title += f": the largest {most} of {len(parts):,}, with {shares.sum():z.0%} in all"
    shown = shares.sort_values(ascending=False)
    colours = ["blue" if share >= 0 else "green" for share in shown]
    return Bars(title, shown.to_frame("Share of ES"), colours=colours)


def contributions(by_factor: pd.Series, by_asset: pd.Series) -> list[Bars]:
    return [shares_of_shortfall(by_factor, "factor"), shares_of_shortfall(by_asset, "holding")]


def predicted_against_realised(risk: pd.DataFrame, name: str) -> Plot:
    return Plot(
        f"{name}: annual volatility from each rebalance to the next",
        [
            Line(risk["realised"], "Realised", colour=name, dots=True),
            Line(risk["predicted"], "Predicted", colour="ink", thin=True, dashed=True),
        ],
        Axis(".1%", low=0),
    )
