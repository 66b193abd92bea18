"""One job for each public function, on a given panel."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import tailfactors as tail
from benchmarks.harness import Job

Jobs = dict[str, Job]
YEAR = 252


def write_inputs(returns: pd.DataFrame, folder: Path) -> pd.Series:
    """Save prices, side tables and a model, and return the equal-weight book."""
    prices = 100 * (1 + returns).cumprod()
    prices.to_parquet(folder / "prices.parquet")
    dated = prices.round(4).set_axis(prices.index.strftime("%F")).reset_index()
    csv.write_csv(pa.Table.from_pandas(dated), folder / "prices.csv")
    book = pd.Series(1 / returns.shape[1], returns.columns, name="weight").rename_axis("asset")
    book.to_csv(folder / "held.csv")
    sectors = pd.Series(np.arange(len(book)) % 5, book.index, name="sector").map("S{}".format)
    sectors.to_csv(folder / "sectors.csv")
    pd.DataFrame({"start": "2001-01-02", "end": None}, book.index).to_csv(folder / "members.csv")
    tail.save_model(tail.fit(returns), folder / "model.npz")
    return book


def every_function(returns: pd.DataFrame, folder: Path) -> Jobs:
    book, model = write_inputs(returns, folder), tail.load_model(folder / "model.npz")
    gram = returns.fillna(0).to_numpy()
    gram = gram if len(gram) < gram.shape[1] else gram.T
    return {
        "The floor: one Gram matrix": lambda: gram @ gram.T,
        **reading(returns, folder),
        **factors(returns, model, folder),
        **risk(model, book, folder),
        **markets(model, book, folder),
        **portfolios(model, book),
        **backtests(returns, model, book),
        **studies(returns),
    }


def reading(returns: pd.DataFrame, folder: Path) -> Jobs:
    return {
        "read_returns, CSV": partial(tail.read_returns, folder / "prices.csv"),
        "read_panel, Parquet": partial(tail.read_panel, folder / "prices.parquet"),
        "read_holdings": partial(tail.read_holdings, folder / "held.csv"),
        "read_book": partial(tail.read_book, folder / "held.csv"),
        "read_dated": partial(tail.read_dated, folder / "prices.csv"),
        "read_series": partial(tail.read_series, folder / "held.csv"),
        "read_expected_returns": partial(tail.read_expected_returns, folder / "held.csv"),
        "read_groups": partial(tail.read_groups, folder / "sectors.csv"),
        "read_membership": partial(tail.read_membership, folder / "members.csv"),
        "example_returns": tail.example_returns,
        "audit": partial(tail.audit, returns),
    }


def factors(returns: pd.DataFrame, model: tail.FactorModel, folder: Path) -> Jobs:
    earlier, sectors = tail.fit(returns.iloc[:-1]), tail.read_groups(folder / "sectors.csv")
    return {
        "fit": partial(tail.fit, returns),
        "fit_exposures": partial(tail.fit_exposures, returns, model.loadings),
        "update": partial(earlier.update, returns.iloc[-1:]),
        "covariance": model.covariance,
        "gerber_covariance": partial(tail.gerber_covariance, returns),
        "gerber_correlation": partial(tail.gerber_correlation, returns),
        "split_covariance": partial(tail.split_covariance, model),
        "predict_returns": partial(tail.predict_returns, model, model.factor_returns),
        "save_model": partial(tail.save_model, model, folder / "again.npz"),
        "load_model": partial(tail.load_model, folder / "model.npz"),
        "reliability": partial(tail.reliability, model),
        "describe_factors": partial(tail.describe_factors, model, sectors),
        "factor_history": partial(tail.factor_history, model),
    }


def risk(model: tail.FactorModel, book: pd.Series, folder: Path) -> Jobs:
    first, last = model.returns.index[[-40, -20]]
    paths, complete = folder / "paths.parquet", model.returns.fillna(0)
    limits = folder / "limits.toml"
    limits.write_text('[[limit]]\nmeasure = "var"\nmax_share = 0.05\n')
    return {
        "read_limits": partial(tail.read_limits, limits),
        "risk_run": partial(tail.risk_run, model, book, limits=limits),
        "risk_run_report": lambda: tail.risk_run_report(tail.risk_run(model, book)).html(),
        "forecast_risk, first call": lambda: tail.forecast_risk(replace(model), book),
        "forecast_risk, with contributions": lambda: tail.forecast_risk(model, book).by_asset,
        "forecast_risk, ten days": partial(tail.forecast_risk, model, book, horizon=10),
        "tail_risk": partial(tail.tail_risk, complete),
        "stress": partial(tail.stress, model, book, assets={book.index[0]: -0.2}),
        "replay": partial(tail.replay, model, book, first, last),
        "simulate, 2,520 days": partial(tail.simulate, model, 10 * YEAR),
        "simulate_to_parquet, 252 days": partial(tail.simulate_to_parquet, model, paths),
        "realism": partial(tail.realism, model),
    }


def markets(model: tail.FactorModel, weights: pd.Series, folder: Path) -> Jobs:
    """With made-up rates and yields, and every other asset in euros."""
    dates = pd.bdate_range(model.history.dates[0] - pd.Timedelta(days=9), model.history.dates[-1])
    walks = np.exp(np.random.default_rng(0).normal(0, 0.005, (len(dates), 4)).cumsum(axis=0))
    pd.DataFrame({"EURUSD": walks[:, 0]}, dates).to_csv(folder / "rates.csv")
    pd.DataFrame(4 * walks[:, 1:], dates, ["2Y", "10Y", "30Y"]).to_csv(folder / "yields.csv")
    fx, bonds = tail.read_rates(folder / "rates.csv"), tail.read_yields(folder / "yields.csv")
    currencies = pd.Series(np.resize(["USD", "EUR"], len(weights)), weights.index)
    book = tail.Book.from_weights(weights, currencies=currencies, base_currency="USD", fx=fx)
    shocks = [{"name": f"{size}%", "currencies": {"EUR": size / 100}} for size in range(-9, 9)]
    scenarios = {"scenario": [*shocks, {"stressed_es": 0.975}, {"reverse_share": 0.1}]}
    return {
        "read_rates": partial(tail.read_rates, folder / "rates.csv"),
        "read_yields": partial(tail.read_yields, folder / "yields.csv"),
        "join": partial(tail.join, model.history, bonds),
        "in_currency": partial(tail.in_currency, model.history, currencies, fx, "USD"),
        "including": partial(model.including, bonds),
        "exposures": lambda: tail.exposures(replace(model), book),
        "read_scenarios": partial(tail.read_scenarios, scenarios),
        "stress_tests, 20 scenarios": partial(tail.stress_tests, model, book, scenarios),
    }


def portfolios(model: tail.FactorModel, book: pd.Series) -> Jobs:
    capped = [tail.Budget(1), tail.Bounds(0, max(0.05, 3 / len(book)))]
    trust, target = tail.reliability(model, 20), tail.kelly(model)
    rules = (tail.fat_tailed, tail.kelly, tail.hybrid, tail.combined, tail.power_law)
    return {
        **{rule.__name__: partial(rule, model) for rule in rules},
        "posterior_returns": partial(tail.posterior_returns, model),
        "fat_tailed, cokurtosis": partial(tail.fat_tailed, model, cokurtosis=True),
        "weight_intervals, 20 resamples": partial(tail.weight_intervals, trust),
        "optimize, minimum variance": partial(tail.optimize, model, tail.MinVariance(), capped),
        "optimize, fat-tailed": partial(tail.optimize, model, tail.FatTailed(), capped),
        "frontier": partial(tail.frontier, model, capped),
        "scale_to": partial(tail.scale_to, model, book, 0.1),
        "trades": partial(tail.trades, target, book),
        "orders": partial(
            tail.orders,
            target,
            tail.Book.from_weights(book, 1e7),
            prices=dict.fromkeys(model.assets, 50.0),
        ),
        "exposure": partial(tail.exposure, target),
        "in_sample_returns": partial(tail.in_sample_returns, model, book),
        "in_sample_summary": partial(tail.in_sample_summary, model, book),
    }


def backtests(returns: pd.DataFrame, model: tail.FactorModel, book: pd.Series) -> Jobs:
    window = len(returns) - YEAR
    runs = tail.walk_forward(returns, ["equal-weight", "kelly"], window, YEAR // 2)
    earned = runs["kelly"].returns
    return {
        "walk_forward, 12 rebalances": lambda: tail.walk_forward(
            returns, tail.strategy("fat-tailed"), window
        ),
        "summarise": partial(tail.summarise, runs),
        "compare": partial(tail.compare, runs, "kelly"),
        "backtest_risk, 63 days": partial(
            tail.backtest_risk, returns, book, window=len(returns) - YEAR // 4
        ),
        "judge_forecasts": lambda: tail.judge_forecasts(earned, *[earned.abs()] * 2).summary(),
        "backtest_report": lambda: tail.backtest_report(runs).html(),
        "risk_report": lambda: tail.risk_report(model, book).html(),
        "build_report": lambda: tail.build_report(returns).html(),
    }


def studies(returns: pd.DataFrame) -> Jobs:
    buckets, baskets = (
        partial(study, returns) for study in (tail.fat_tailed_study, tail.non_normal_pca_study)
    )
    # The first call of each report is a warm-up, and pays for its study.
    found_in_buckets, found_in_baskets = cache(buckets), cache(baskets)
    return {
        "fat_tailed_study": buckets,
        "fat_tailed_report": lambda: tail.fat_tailed_report(found_in_buckets()).html(),
        "non_normal_pca_study": baskets,
        "non_normal_pca_report": lambda: tail.non_normal_pca_report(found_in_baskets()).html(),
    }
