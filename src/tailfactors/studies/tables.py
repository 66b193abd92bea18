"""What every study's result can do."""

from dataclasses import dataclass, fields
from typing import ClassVar

import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    notices: tuple[str, ...]
    """All that was left out, filled or set aside."""

    # The table that stands for the study on screen, and those with a row for every day or draw.
    headline: ClassVar[str]
    details: ClassVar[tuple[str, ...]]

    @classmethod
    def table_names(cls) -> list[str]:
        return [field.name for field in fields(cls) if field.type is pd.DataFrame]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in self.table_names()}

    def __repr__(self) -> str:
        table = self.tables[self.headline].to_string(float_format="{:.3f}".format)
        return f"{type(self).__name__}: {', '.join(self.tables)}\n{table}"

    def _repr_html_(self) -> str:
        table = self.tables[self.headline].to_html(float_format="{:.3f}".format)
        return f"<p>{type(self).__name__}: {', '.join(self.tables)}</p>{table}"
