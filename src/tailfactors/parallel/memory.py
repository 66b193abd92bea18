"""Keep freed memory for the next window's arrays, in a process that is all our own."""

import ctypes
import sys
from contextlib import suppress

# The numbers of glibc's two settings, and the most that it allows the second.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _LARGEST_KEPT = -1, -3, 2**25


def keep_freed_memory() -> None:
    """glibc hands it back, and faulting it in again is a tenth of a backtest of 5,000 assets."""
    if sys.platform == "linux":
        with suppress(AttributeError):
            set_option = ctypes.CDLL(None).mallopt
            set_option(_MMAP_THRESHOLD, _LARGEST_KEPT)
            set_option(_TRIM_THRESHOLD, 16 * _LARGEST_KEPT)
