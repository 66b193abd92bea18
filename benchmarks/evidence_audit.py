"""Plant splits and bad ticks in clean panels; measure the screen's recall and false alarms.

Run as `python -m benchmarks.evidence_audit`. Without market data only simulated panels are used.
"""

from collections import defaultdict

import numpy as np

from benchmarks.harness import NoMarketDataError
from benchmarks.panels import BUCKETS, real, simulated
from tailfactors.data.example import example_returns
from tailfactors.data.screen import suspect_returns

# What each error multiplies the price by, and for how many periods (0 is for good).
SPLITS = {
    "3-for-2": (2 / 3, 0),
    "2-for-1": (1 / 2, 0),
    "3-for-1": (1 / 3, 0),
    "4-for-1": (1 / 4, 0),
    "10-for-1": (1 / 10, 0),
    "1-for-2": (2, 0),
    "1-for-5": (5, 0),
    "1-for-10": (10, 0),
}
TICKS = {
    "tick ×1.3": (1.3, 1),
    "tick ×0.5": (0.5, 1),
    "tick ×2 for 3 days": (2, 3),
    "tick ×10": (10, 1),
    "tick ×0.01": (0.01, 1),
}
ERRORS = SPLITS | TICKS
# Assets in the panel, errors planted in it, and trials for each source.
SETTINGS = {"1 in 5 assets": (5, 1, 650), "1 in 500": (500, 1, 650), "39 in 500": (500, 39, 40)}
SMALL = {"1 in 20 assets": (20, 1, 650)}


def flagged(values):
    suspects = suspect_returns(values)
    return set(zip(suspects.rows.tolist(), suspects.columns.tolist(), strict=True))


def plant(values, error, rng, taken):
    """Put the error at a random place where the asset trades, and return the spoilt cells."""
    ratio, length = ERRORS[error]
    while True:
        row, column = int(rng.integers(len(values) - length)), int(rng.integers(values.shape[1]))
        if column not in taken and np.isfinite(values[row : row + length + 1, column]).all():
            break
    taken.add(column)
    legs = {(row, column): ratio} | ({(row + length, column): 1 / ratio} if length else {})
    for cell, factor in legs.items():
        values[cell] = (1 + values[cell]) * factor - 1
    return set(legs)


def trials(panels, n_assets, n_errors, n_trials):
    """Whether each planted error was wholly set aside, and false alarms per million returns."""
    rng = np.random.default_rng(0)
    caught, alarms, n_returns = defaultdict(list), 0, 0
    for panel in panels:
        for trial in range(n_trials):
            values = panel[:, rng.permutation(panel.shape[1])[:n_assets]]
            names = [list(ERRORS)[(trial + n) % len(ERRORS)] for n in range(n_errors)]
            taken = set()
            planted = [(name, plant(values, name, rng, taken)) for name in names]
            found = flagged(values)
            for name, cells in planted:
                caught[name].append(cells <= found)
            alarms += len(found.difference(*(cells for _, cells in planted)))
            n_returns += np.isfinite(values).sum()
    return caught, 1e6 * alarms / n_returns


def row(*cells):
    print("| " + " | ".join(cells) + " |")


def recall_table(title, panels, settings=SETTINGS):
    results = [trials(panels, *setting) for setting in settings.values()]
    print(f"\n## {title}\n")
    row("Error", *settings)
    row(*["---"] * (len(settings) + 1))
    groups = {name: [name] for name in ERRORS} | {"All splits": SPLITS, "All ticks": TICKS}
    for label, names in (groups | {"All": ERRORS}).items():
        shares = (np.concatenate([caught[name] for name in names]).mean() for caught, _ in results)
        row(label, *(f"{share:.1%}" for share in shares))
    row("False alarms per million returns", *(f"{rate:.1f}" for _, rate in results))


def student_table():
    """Independent draws have no aftershocks, which makes their extremes look like splits."""
    print("\n## False alarms per million Student t returns\n")
    volatilities = (0.01, 0.02, 0.04, 0.10)
    row("Degrees of freedom", *(f"{volatility:.0%} a period" for volatility in volatilities))
    row(*["---"] * (len(volatilities) + 1))
    rng = np.random.default_rng(0)
    for freedom in (3, 4, 5, 8):
        draws = rng.standard_t(freedom, (10, 756, 500)) * np.sqrt(1 - 2 / freedom)
        counts = (sum(len(flagged(np.expm1(v * one))) for one in draws) for v in volatilities)
        row(str(freedom), *(f"{1e6 * count / draws.size:.1f}" for count in counts))


def list_set_aside(title, panels):
    print(f"\n## Set aside in {title}, with nothing planted\n")
    for returns in panels:
        for at, column in sorted(flagged(returns.to_numpy())):
            name, day = returns.columns[column], returns.index[at]
            print(f"- {name} {day:%Y-%m-%d} {returns.iat[at, column]:+.0%}")


def main():
    recall_table("Simulated panel", [simulated(756, 500).to_numpy()])
    student_table()
    stocks = example_returns("1990")[0]
    list_set_aside("the 20 bundled stocks", [stocks])
    windows = [stocks[start : start + 756].to_numpy() for start in range(0, len(stocks) - 755, 756)]
    recall_table("20 bundled stocks, 1990-2022", windows, SMALL)
    try:
        buckets = [real(f"sp500/{bucket}") for bucket in BUCKETS]
    except NoMarketDataError as reason:
        print(f"\nskipped the real panels: {reason}")
        return
    list_set_aside("the S&P 500 panels", buckets)
    # JAVA's split is the one known error, and is not a false alarm.
    buckets[0] = buckets[0].drop(columns="JAVA")
    recall_table("S&P 500 panels, 2007-2018", [returns.to_numpy() for returns in buckets])


if __name__ == "__main__":
    main()
