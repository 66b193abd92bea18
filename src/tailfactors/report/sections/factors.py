"""The report's section on the factors, the firm ones first."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from tailfactors.data.calendar import period_label
from tailfactors.errors import counted
from tailfactors.factors.diagnostics.describe import MATCHES, labels_of, variance_parts
from tailfactors.factors.diagnostics.drift import factor_history
from tailfactors.factors.diagnostics.reliability import VERDICTS, reliability
from tailfactors.factors.diagnostics.resample import fewest_periods
from tailfactors.factors.model import FactorModel
from tailfactors.report.figures import factors as charts
from tailfactors.report.formats import period_name
from tailfactors.report.page import (
    IN_SAMPLE,
    Block,
    Card,
    Chart,
    DataTable,
    Finding,
    Fold,
    Section,
)
from tailfactors.report.sections import reliability as folds
from tailfactors.stats.moments import basket_kurtosis, cross_correlations, standardise

_TITLE = "What moves these assets"
_OPEN_CARDS, _HOLDINGS_A_SIDE = 3, 4
_UNTESTED = "untested"
# By verdict: the tone of its badge, and the advice.
_ADVICE = {
    "firm": ("good", "Rely on it: it comes back when the history is resampled"),
    "fair": ("warn", "Use it with care: it shifts when the history is resampled"),
    "weak": ("bad", "Do not rely on it alone: it blends with others when the history is resampled"),
    _UNTESTED: ("warn", "Do not rely on it yet: the history is too short to test it"),
}


def factors_section(model: FactorModel, described: pd.DataFrame) -> Section:
    counting = [folds.count_fold(model)] if model.selection else []
    if not model.n_factors:
        claim = "These assets share no factor that stands clear of the noise."
        none = Finding(claim, "So their risk is not split by factor.", "warn", leads=False)
        return Section(_TITLE, counting, [none], IN_SAMPLE, "Factors")
    table = model.summary().join(described).assign(verdict=_UNTESTED, stability=np.nan, change="")
    trust = history = None
    if len(model.returns) >= fewest_periods(model.n_factors):
        trust, history = reliability(model, seed=model.settings.seed), factor_history(model)
        table = table.drop(columns=["verdict", "stability", "mean"]).join(
            trust.factors[["verdict", "stability", "mean_low", "mean_high"]]
        )
        table["change"] = folds.changes_in_words(history).reindex(table.index, fill_value="")
    rank = table["verdict"].map([*_ADVICE].index)
    table = table.iloc[np.lexsort([-table["variance_explained"], rank])]
    names = labels_of(table)
    parts = variance_parts(model)
    cards = [_card(model, names[code], row, parts[code]) for code, row in table.iterrows()]
    columns = ["verdict", "variance_explained", "sharpe_ratio", "skewness", "excess_kurtosis"]
    period = period_name(model.periods_per_year)
    blocks: list[Block] = [
        "A factor is a pattern that many assets move in together, found from their returns alone. "
        "Each is a portfolio of longs and shorts, named after what it most resembles. Its code, "
        "such as IC1, is its label in Python.",
        DataTable(
            "factors",
            table[[*columns, "largest_asset_share", "largest_period_share"]]
            .astype({"verdict": object})
            .rename(index=names),
            "Largest asset: the most that one asset has of the factor's squared, "
            f"volatility-scaled weight. Largest period: the most that one {period} has of its "
            "fourth moment; where that is high, the kurtosis rests on a single event.",
            marks=dict.fromkeys(names[table["verdict"] == "weak"], "near"),
        ),
        *cards[:_OPEN_CARDS],
    ]
    if rest := cards[_OPEN_CARDS:]:
        blocks.append(Fold(f"{counted(len(rest), 'more factor')}", rest))
    if trust and history:
        blocks += [folds.reliability_fold(trust, names), folds.change_fold(model, history, names)]
    blocks += [*counting, *_against_principal(model, names)]
    findings = [_firmness(model, table, names), _tails(model, names)]
    return Section(_TITLE, blocks, findings, IN_SAMPLE, "Factors")


def _firmness(model: FactorModel, table: pd.DataFrame, names: pd.Series) -> Finding:
    whole = "the average asset's" if model.settings.scaling == "volatility" else "all the"
    shares, count = table["variance_explained"], model.n_factors
    claim = f"{counted(count, 'factor')} explain{'s' * (count == 1)} {shares.sum():.0%} of {whole}"
    if (table["verdict"] == _UNTESTED).all():
        evidence = "The history is too short to test them."
        return Finding(f"{claim} variance.", evidence, "warn", leads=False)
    if len(firm := names[table["verdict"] == "firm"]):
        largest = "It is" if len(firm) == 1 else "The largest are"
        named = "; ".join(firm[:3])
        evidence = f"A firm one comes back when the history is resampled. {largest} {named}."
    else:
        evidence = (
            f"The most stable comes back with a correlation of {table['stability'].max():.2f}, "
            f"where {VERDICTS['firm']} is firm. Risk forecasts do not depend on telling them apart."
        )
    firmness = f"{len(firm) or 'none'} {'are' if len(firm) > 1 else 'is'} firm"
    tone = "" if len(firm) else "warn"
    return Finding(f"{claim} variance, and {firmness}.", evidence, tone, leads=False)


def _tails(model: FactorModel, names: pd.Series) -> Finding:
    scores = np.abs(standardise(model.factor_returns.to_numpy()))
    seen, expected = int((scores > 4).sum()), scores.size * 6.334e-5
    row, column = np.unravel_index(scores.argmax(), scores.shape)
    is_fat = seen > expected + 3 * np.sqrt(expected) + 1
    return Finding(
        "Tails are fat: extreme moves in the factors come more often than normal."
        if is_fat
        else "Extreme moves in the factors are not clearly more frequent than normal.",
        f"Moves beyond 4 standard deviations: {seen}, where a normal distribution expects "
        f"{expected:.1f}. The largest was {scores.max():.0f} standard deviations, in "
        f"{names[model.factors[column]]} on {period_label(model.returns.index[row])}.",
        leads=False,
    )


def _card(model: FactorModel, name: str, figures: pd.Series, parts: pd.Series) -> Card:
    code, (tone, advice) = figures.name, _ADVICE[figures["verdict"]]
    weights = model.factor_weights[code]
    by_risk = parts[parts != 0].sort_values(ascending=False).index
    shares = weights[by_risk] / weights.abs().sum()
    longs, shorts = shares[shares > 0], shares[shares < 0]
    holdings = pd.concat([longs.head(_HOLDINGS_A_SIDE), shorts.tail(_HOLDINGS_A_SIDE)])
    text = f"{advice}."
    if figures["verdict"] != _UNTESTED:
        if figures["change"] and tone == "good":
            tone, advice = "warn", "Use it with care: it comes back when the history is resampled"
        side = "above" if figures["mean_low"] > 0 else "below" if figures["mean_high"] < 0 else ""
        mean = f"was {side} zero, at 90% confidence" if side else "cannot be told from zero"
        change = f", and was {figures['change']}" * bool(figures["change"])
        text = f"{advice} (correlation {figures['stability']:.2f}){change}. Its mean return {mean}."
    text += f" Largest moves, where σ is a standard deviation: {figures['largest_periods']}."
    profile = charts.factor_profile(model.factor_returns[code], holdings, model.periods_per_year)
    blocks: list[Block] = [text + "".join(_resemblances(figures)), Chart(str(code), profile)]
    return Card(name, blocks, figures["verdict"].capitalize(), tone)


def _resemblances(described: pd.Series) -> Iterator[str]:
    for kind, least in MATCHES.items():
        if kind in described and abs(fit := described[f"{kind}_fit"]) >= least:
            yield f" Closest {kind}: {described[kind]} (correlation {fit:z.2f})."
        elif kind in described:
            yield f" It matches no {kind} as a whole."


def principal_components(model: FactorModel) -> tuple[pd.DataFrame, pd.Series]:
    """The returns and shares of variance that PCA would give, from the model's own factors.

    They are the combinations v with the most variance for their length: Cv = λ·WᵀS²W·v, for the
    factors' covariance C and weights W, and the assets' scales S.
    """
    rows, covariance = model.in_factors, model.factor_covariance
    is_scaled = model.settings.scaling == "volatility"
    scale = model.observed.volatilities[rows, None] if is_scaled else 1.0
    weights = model.factor_weights.to_numpy()[rows] * scale
    variances, axes = eigh(covariance, weights.T @ weights)
    loadings = model.loadings.to_numpy()[rows] / scale @ covariance @ axes / np.sqrt(variances)
    explained = np.square(loadings).sum(axis=0)
    order = np.argsort(-explained, kind="stable")
    axes = (axes * np.copysign(1, np.sum(loadings**3, axis=0)))[:, order]
    axes /= np.linalg.norm(model.factor_weights.to_numpy() @ axes, axis=0)
    names = [f"PC{rank + 1}" for rank in range(len(order))]
    shares = explained[order] * model.variance_explained.sum() / explained.sum()
    return (model.factor_returns @ axes).set_axis(names, axis=1), pd.Series(shares, names)


def _against_principal(model: FactorModel, names: pd.Series) -> Iterator[Fold]:
    if model.n_factors < 2:
        return
    (pcs, shares), ics = principal_components(model), model.factor_returns
    table = pd.DataFrame(
        cross_correlations(ics[names.index].to_numpy(), pcs.to_numpy()), [*names], pcs.columns
    )
    # The basket's tails depend on the signs, so hold each factor in the direction of its mean.
    pcs, ics = (factors * np.copysign(1, factors.mean()) for factors in (pcs, ics))
    with_pcs, with_ics = basket_kurtosis(pcs.to_numpy()), basket_kurtosis(ics.to_numpy())
    blocks: list[Block] = [
        "Principal components (PCs) pack as much variance as they can into the first factor, here "
        f"{shares.iloc[0]:.0%}. The factors above are independent components (ICs): other "
        "combinations of the same PCs, chosen so that their large moves come at different times.",
        Chart("variance_explained", charts.variance_explained(shares, model.variance_explained)),
        Chart(
            "correlations",
            charts.correlations(table),
            "A single strong cell in a row or column means that a factor is the same in both.",
        ),
        f"An equal-risk basket of ICs has excess kurtosis {with_ics[0]:.1f} with one factor "
        f"and {with_ics[-1]:.1f} with all {model.n_factors}. For PCs it goes from "
        f"{with_pcs[0]:.1f} to {with_pcs[-1]:.1f}.",
        Chart(
            "kurtosis_decay",
            charts.kurtosis_decay(pcs, ics),
            "Each factor is held in the direction of its mean. "
            "The dashed line is what the ICs would give if they were fully independent. Real "
            "factors share bursts of volatility, which tends to keep the basket above it.",
        ),
    ]
    yield Fold("Against principal components", blocks)
