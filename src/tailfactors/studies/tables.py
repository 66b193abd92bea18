"""What every study's result can do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import ClassVar

import pandas as pd

from tailfactors.data.display import Displayed
from tailfactors.studies.papers.verdicts import Replication


@dataclass(frozen=True, eq=False, repr=False)
class Study(Displayed, ABC):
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

    @abstractmethod
    def replication(self) -> Replication:
        """The paper's `claims` and `figures` beside this study's, each with a verdict."""

    def headline(self) -> str:
        return f"{type(self).__name__}: {', '.join(self.tables)}"

    def _shown(self) -> pd.DataFrame:
        return self.tables[self.main_table]
