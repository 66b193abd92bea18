"""Cut a book between rebalances when its risk jumps, and restore it as that passes.

With x the period's profit over cash, of the book at the size that was decided,

    v ← λ·v + (1 − λ)·x²,    size = min(1, target / √v),

where v starts at the target's square. The book trades only when that size has moved by 40%:
a short memory meets a jump within days, and a wide band keeps its noise from trading.
"""

from dataclasses import dataclass, replace

_DECAY = 0.5 ** (1 / 5)
_BAND = 1.4


@dataclass(frozen=True)
class Resizing:
    target: float
    """The variance aimed at, per period."""
    variance: float
    sizes: tuple[float, ...]
    """The size that is held, then the one decided for each period up to the lag."""

    @classmethod
    def at(cls, volatility: float, lag: int) -> "Resizing":
        return cls(volatility**2, volatility**2, (1.0,) * (lag + 1))

    def after(self, profit: float) -> "Resizing":
        variance = _DECAY * self.variance + (1 - _DECAY) * (profit / self.sizes[0]) ** 2
        wanted, last = min(1.0, (self.target / variance) ** 0.5), self.sizes[-1]
        size = last if last / _BAND < wanted < last * _BAND else wanted
        return replace(self, variance=variance, sizes=(*self.sizes[1:], size))
