"""The flag that says what assets are expected to earn."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tailfactors.data.dated_file import read_dated_or
from tailfactors.portfolio.beliefs import views
from tailfactors.portfolio.beliefs.files import read_expected_returns
from tailfactors.portfolio.beliefs.means import HISTORY, PRIOR

ExpectedReturns = Annotated[
    Path | None,
    Parameter(
        help="A file of annual expected returns by asset, which may be dated, or of views with the "
        "columns over and confidence; history, for past means; or prior, the default, at which a "
        "diversified book is best."
    ),
]


def read_beliefs(flag: Path | None) -> views.ExpectedReturns | None:
    if flag is None:
        return None
    if str(flag) in (HISTORY, PRIOR):
        return str(flag)
    return read_dated_or(read_expected_returns, flag)
