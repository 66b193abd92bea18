"""The flag that says what assets are expected to earn."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tailfactors.portfolio.beliefs import views
from tailfactors.portfolio.beliefs.files import read_expected_returns
from tailfactors.portfolio.beliefs.means import HISTORY, PRIOR

ExpectedReturns = Annotated[
    Path | None,
    Parameter(
        help="A file of annual expected returns by asset, or of views with the columns over and "
        "confidence; history, for past means; or prior, the default, at which a diversified "
        "book is best."
    ),
]


def read_beliefs(flag: Path | None) -> views.ExpectedReturns | None:
    if flag is None:
        return None
    return str(flag) if str(flag) in (HISTORY, PRIOR) else read_expected_returns(flag)
