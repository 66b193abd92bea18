"""How a result shows itself in a terminal and in a notebook."""

from html import escape

import pandas as pd

_MOST_ROWS = 30


class Displayed:
    """A result that is a line of text above one table."""

    def headline(self) -> str:
        raise NotImplementedError

    def _shown(self) -> pd.DataFrame:
        raise NotImplementedError

    def __repr__(self) -> str:
        table = self._shown().to_string(float_format="{:.3g}".format, max_rows=_MOST_ROWS)
        return f"{self.headline()}\n{table}"

    def _repr_html_(self) -> str:
        table = self._shown().to_html(float_format="{:.3g}".format, max_rows=_MOST_ROWS)
        return f"<p>{escape(self.headline())}</p>{table}"
