"""Statistical factors, portfolios and risk forecasts for fat-tailed returns.

The public names are listed in `__init__.pyi`, and each is imported on first use,
so that the command starts without loading pandas.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
