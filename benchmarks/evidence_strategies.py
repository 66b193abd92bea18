"""Every strategy out of sample, after costs. Run `python -m benchmarks.evidence_strategies`."""

import warnings

import pandas as pd

import tailfactors as tail
from benchmarks.harness import print_table
from benchmarks.panels import joined, real
from tailfactors.backtest.strategies import STRATEGIES
from tailfactors.report.formats import BACKTEST_COLUMNS, formatted


def main() -> None:
    capped = [tail.Budget(1), tail.Bounds(0, 0.05)]
    strategies = {name: name for name in STRATEGIES}
    for name in ("fat-tailed", "kelly"):
        strategies[f"{name}, forecast sizing"] = tail.strategy(name, sizing="forecast")
        strategies[f"{name}, independent refits"] = tail.strategy(name, track=False)
    strategies |= {
        "fat-tailed, tracked with no carry": tail.strategy("fat-tailed", carry=0),
        "fat-tailed, plain ICA": tail.strategy("fat-tailed", stabilise=False),
        "fat-tailed, ten factors": tail.strategy("fat-tailed", n_factors=10),
        "long-only min-variance": tail.Mandate(tail.MinVariance(), capped),
        "long-only min-es": tail.Mandate(tail.MinExpectedShortfall(), capped),
        "long-only min-fourth-moment": tail.Mandate(tail.MinFourthMoment(), capped),
    }
    for title, returns in (("Joined", joined()), ("1998-2013", real("sp500_1998_2013"))):
        results = tail.walk_forward(
            returns, strategies, window=756, every=21, cost_bps=5, borrow_bps=50
        )
        print_table(title, formatted(tail.summarise(results)[[*BACKTEST_COLUMNS, "failures"]]))
        gaps = tail.compare({name: results[name] for name in ("fat-tailed", "kelly")}, "kelly")
        print_table(f"{title}: fat-tailed less Kelly", pd.DataFrame(gaps))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
