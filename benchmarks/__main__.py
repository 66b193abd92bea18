"""Run every speed benchmark, or the named ones: `python -m benchmarks fit gerber`."""

import sys
import warnings
from importlib import import_module
from pathlib import Path

from benchmarks.harness import NoMarketDataError
from tailfactors import TailFactorsWarning

warnings.simplefilter("ignore", TailFactorsWarning)
available = [path.stem.removeprefix("time_") for path in Path(__file__).parent.glob("time_*.py")]
for name in sys.argv[1:] or sorted(available):
    if name not in available:
        sys.exit(f"no benchmark named {name}: choose from {', '.join(sorted(available))}")
    print(f"\n## {name}\n\n| Work | Ours | Against | Its time | Speed-up | Target |")
    print("|---|---|---|---|---|---|")
    try:
        import_module(f"benchmarks.time_{name}").main()
    except NoMarketDataError as reason:
        print(f"skipped: {reason}")
