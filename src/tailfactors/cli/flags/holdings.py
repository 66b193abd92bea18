"""The flags that say how to read and value a file of holdings."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import Group, Parameter

from tailfactors.cli.flags.currencies import Exchange
from tailfactors.cli.flags.inputs import Reading
from tailfactors.cli.flags.unused import refuse_unused
from tailfactors.data.holdings.options import Sizes
from tailfactors.data.options import DateOrder, DecimalMark

if TYPE_CHECKING:
    import pandas as pd

    from tailfactors.data.book import Book
    from tailfactors.data.holdings.quotes import Prices


_GROUP = Group("Reading the holdings", sort_key=85)


@Parameter(name="*", group=_GROUP)
@dataclass(frozen=True, kw_only=True)
class HoldingsLayout:
    """How to read the holdings, for a command whose currency flags stand apart.

    Parameters
    ----------
    capital
        The capital behind the holdings. By default, their value and the cash.
    holdings_column
        The column of sizes. By default market values, quantities, then weights.
    holdings_sizes
        What that column holds, where its name does not say.
    holdings_value_currency
        The one currency of the file's values, or 'local' if each is in its line's own.
    holdings_asset_column
        The column that names the asset.
    holdings_names
        The columns' names, for a file with no header, as ticker,quantity,desk.
    holdings_where
        Read only the rows with this text in a column, as Account=U123. May be repeated.
    holdings_as_of
        The date of the positions to read, where the file has several; or 'all'.
    holdings_table
        The table or sheet to read where the file has several, by number or title.
    holdings_date_order
        The order of day, month and year, where the dates do not show it.
    holdings_decimal
        The decimal mark, where the numbers do not show it.
    holdings_encoding
        The text encoding, if it is not UTF-8, UTF-16 or Windows-1252.
    """

    capital: float | None = None
    holdings_column: str | None = None
    holdings_sizes: Sizes | None = None
    holdings_value_currency: str | None = None
    holdings_asset_column: str | None = None
    holdings_names: str | None = None
    holdings_where: tuple[str, ...] = ()
    holdings_as_of: str | None = None
    holdings_table: str | None = None
    holdings_date_order: DateOrder | None = None
    holdings_decimal: DecimalMark | None = None
    holdings_encoding: str | None = None

    def weights(self, path: Path, prices: "Prices", exchange: Exchange) -> "pd.Series":
        """For a command that has no use for money, and so none for the capital behind weights."""
        from tailfactors.data.holdings.reader import read_holdings

        return read_holdings(path, prices=prices, **self._options(exchange))

    def book(self, path: Path, prices: "Prices", exchange: Exchange) -> "Book":
        from tailfactors.data.holdings.reader import read_book

        return read_book(path, prices, **self._options(exchange))

    def _options(self, exchange: Exchange) -> dict[str, Any]:
        options = {name.removeprefix("holdings_"): flag for name, flag in asdict(self).items()}
        options |= {"fx": exchange.fx, "base_currency": exchange.base_currency}
        return options | {"where": Reading(where=self.holdings_where).rows_wanted() or None}

    def require_file(self, path: Path | None) -> None:
        if path is None:
            refuse_unused("without a file of holdings: add --holdings", **asdict(self))


@Parameter(name="*", group=_GROUP)
@dataclass(frozen=True, kw_only=True)
class HoldingsFile(HoldingsLayout, Exchange):
    """How to read and value the holdings. `read` gives the Book, and `fx` is an input.

    Parameters
    ----------
    base_currency
        The currency to count in, as USD. By default, the holdings' own.
    """

    def read(self, path: Path, prices: "Prices") -> "Book":
        """`prices`, such as a model's `history`, value the quantities and spell the tickers."""
        return self.book(path, prices, self)


PLAIN_LAYOUT, PLAIN_HOLDINGS = HoldingsLayout(), HoldingsFile()
