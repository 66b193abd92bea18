"""What every study's result can do."""

from dataclasses import dataclass, fields
from typing import ClassVar

import pandas as pd

from tailfactors.data.display import Displayed


@dataclass(frozen=True, eq=False, repr=False)
class Study(Displayed):
    notices: tuple[str, ...]
    """All that was left out, filled or set aside."""

    # The table that stands for the study on screen, and those with a row for every day or draw.
    main_table: ClassVar[str]
    details: ClassVar[tuple[str, ...]]

    @classmethod
    def table_names(cls) -> list[str]:
        return [field.name for field in fields(cls) if field.type is pd.DataFrame]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in self.table_names()}

    def headline(self) -> str:
        return f"{type(self).__name__}: {', '.join(self.tables)}"

    def _shown(self) -> pd.DataFrame:
        return self.tables[self.main_table]
