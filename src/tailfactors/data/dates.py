"""From cells to dates. The order of day and month is decided once for a whole column."""

import calendar
import re
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tailfactors.data.grids import label, quoted
from tailfactors.data.options import DateOrder
from tailfactors.data.vocabulary import word
from tailfactors.errors import DataError

Stamps = NDArray[np.datetime64]
STAMP = "datetime64[us]"

_ZONE = r"(?:Z|[-+]\d\d:\d\d)"
_ISO = rf"^[12]\d{{3}}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{{1,6}})?)?{_ZONE}?)?$"
_CLOCK = re.compile(
    r"(?:[ ,]+|T)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([AP]M)?"
    r" ?(?:(Z|UTC|GMT)?(?:([-+])(\d\d):?(\d\d)?)?|[A-Z]{3,4})(?: [A-Z][\w/]+)?$",
    re.IGNORECASE,
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", re.IGNORECASE)
_MONTH_NAMES = (
    "january januar janvier janv enero ene gennaio gen",
    "february februar février févr febrero febbraio fev",
    "march märz mrz mars marzo mrt",
    "april avril abril aprile",
    "may mai mayo maggio mei",
    "june juni juin junio giugno",
    "july juli juillet juil julio luglio",
    "august août agosto",
    "september sept septembre septiembre settembre",
    "october oktober octobre octubre ottobre out",
    "november novembre noviembre",
    "december dezember décembre diciembre dicembre",
)
_MONTHS = {
    spelling: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in map(word, names.split())
    for spelling in (name, name[:3])
    if spelling != "jui"
}
_ORDERS = {"dmy": (2, 1, 0), "mdy": (2, 0, 1), "ymd": (0, 1, 2)}
_END = 99
_EXCEL_EPOCH = datetime(1899, 12, 30)


class _Spelled(NamedTuple):
    """Three numbers as written, the orders they could be in, and the time of day."""

    parts: tuple[int, int, int]
    orders: tuple[str, ...] = ("ymd",)
    clock: timedelta = timedelta()
    offset: timedelta | None = None


@lru_cache(maxsize=2**16)
def looks_like_date(cell: str, bare_numbers: int = 0) -> bool:
    """`bare_numbers` is 1 to allow 2020 and 202001, and 2 for Excel's and Unix's counts too."""
    if re.fullmatch(r"\d+(\.\d+)?", cell) and not re.fullmatch(r"[12]\d{7}(\.0)?", cell):
        is_period = bool(re.fullmatch(r"(1[89]|20)\d\d(\d\d)?", cell))
        if bare_numbers < (1 if is_period else 2):
            return False
    return _spelled(cell) is not None


def date_cells(column: pa.ChunkedArray, bare_numbers: int) -> NDArray[np.bool_]:
    """Which cells of a text column look like dates."""
    coded = column.dictionary_encode(null_encoding="encode").combine_chunks()
    found = np.array(pc.match_substring_regex(coded.dictionary, _ISO).fill_null(False))
    others = coded.dictionary.filter(~found).to_pylist()
    found[~found] = [looks_like_date(label(cell), bare_numbers) for cell in others]
    return found[coded.indices.to_numpy()]


def parse_dates(
    texts: Sequence[str], order: DateOrder | None, where: Callable[[int], str], notices: list[str]
) -> Stamps:
    """Distinct texts as dates. Daily data keeps its local date; zoned intraday data is in UTC."""
    cells = pa.array(texts, pa.string())
    if pc.all(pc.match_substring_regex(cells, _ISO)).as_py():
        try:
            return _iso_dates(cells)
        except pa.ArrowInvalid:
            pass  # The slower path names the cell.
    spelled = []
    for position, text in enumerate(texts):
        if (one := _spelled(text)) is None:
            raise DataError(
                f"{where(position)}: {quoted(text)} is not a date: write it as 2020-01-31"
            )
        spelled.append(one)
    days = _days(spelled, texts, order, where, notices)
    local = days + np.array([one.clock for one in spelled], "timedelta64[us]")
    if all(one.offset is None for one in spelled):
        return local
    offsets = np.array([one.offset or timedelta() for one in spelled], "timedelta64[us]")
    return _without_zone(local, local - offsets)


def _iso_dates(cells: pa.Array) -> Stamps:
    if not pc.any(pc.match_substring_regex(cells, _ZONE + "$")).as_py():
        return cells.cast(pa.timestamp("us")).to_numpy()
    local = pc.replace_substring_regex(cells, _ZONE + "$", "").cast(pa.timestamp("us"))
    return _without_zone(local.to_numpy(), cells.cast(pa.timestamp("us", "UTC")).to_numpy())


def _without_zone(local: Stamps, universal: Stamps) -> Stamps:
    """Local dates where they tell the rows apart, since Tokyo's midnight is yesterday in UTC."""
    days = local.astype("datetime64[D]")
    is_daily = (days == local).all() or len(np.unique(days)) == len(np.unique(local))
    return (days if is_daily else universal).astype(STAMP)


@lru_cache(maxsize=2**16)
def _spelled(text: str) -> _Spelled | None:
    if len(text) > 60:
        return None
    text = " ".join(text.split())
    clock, offset = timedelta(), None
    if time := _CLOCK.search(text):
        hours, minutes, seconds, half, zone, sign, zone_hours, zone_minutes = time.groups()
        hour = int(hours) % 12 + 12 * (half.upper() == "PM") if half else int(hours)
        clock = timedelta(hours=hour, minutes=int(minutes), seconds=float(seconds or 0))
        if zone or sign:
            offset = timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0))
            offset = -offset if sign == "-" else offset
        text = text[: time.start()]
    day = _counted(text) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) else _written(text)
    return day and day._replace(clock=day.clock + clock, offset=offset)


def _counted(text: str) -> _Spelled | None:
    """A date that is one number."""
    number = float(text)
    if month := re.fullmatch(r"(\d\d)\.([12]\d{3})", text):
        return _Spelled((int(month[2]), int(month[1]), _END))
    if compact := re.fullmatch(r"(1[6-9]\d\d|2[01]\d\d)(?:([01]\d)([0-3]\d)?)?(?:\.0)?", text):
        return _Spelled((int(compact[1]), int(compact[2] or 12), int(compact[3] or _END)))
    if 10_000 <= number < 80_000:
        moment = _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
    elif unit := next((u for u in (1, 1e3, 1e6, 1e9) if 3e8 <= number / u < 5e9), None):
        moment = datetime(1970, 1, 1) + timedelta(seconds=number / unit)
    else:
        return None
    clock = moment - datetime(moment.year, moment.month, moment.day)
    return _Spelled((moment.year, moment.month, moment.day), clock=clock)


def _written(text: str) -> _Spelled | None:
    """A date in parts. A month, quarter or year alone stands for its last day."""
    text = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", _WEEKDAY.sub("", text))
    if found := re.fullmatch(r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)[.日]?", text):
        return _Spelled((int(found[1]), int(found[2]), int(found[3])))
    if found := re.fullmatch(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)", text):
        orders = ("dmy", "mdy") if len(found[4]) == 4 else ("dmy", "mdy", "ymd")
        return _Spelled((int(found[1]), int(found[3]), int(found[4])), orders)
    if found := re.fullmatch(r"(?P<y>\d{4})[-/M年](?P<m>\d\d?)月?", text) or re.fullmatch(
        r"(?P<m>\d\d?)[-/](?P<y>\d{4})", text
    ):
        return _Spelled((int(found["y"]), int(found["m"]), _END))
    if found := re.fullmatch(r"(?P<y>\d{4})[- ]?Q(?P<q>[1-4])", text) or re.fullmatch(
        r"Q(?P<q>[1-4])[- ]?(?P<y>\d{4})", text
    ):
        return _Spelled((int(found["y"]), 3 * int(found["q"]), _END))
    # pandas writes a week as its first and last day.
    if found := re.fullmatch(r"\d{4}-\d\d-\d\d/(\d{4}-\d\d-\d\d)", text):
        return _written(found[1])
    names, numbers = re.findall(r"[^\W\d_]+", text), re.findall(r"[0-9]+", text)
    month = _MONTHS.get(word(names[0])) if len(names) == 1 else None
    if month is None or len(numbers) not in (1, 2):
        return None
    year, *day = numbers if len(numbers[0]) == 4 else numbers[::-1]
    if len(year) not in (2, 4) or len("".join(day)) > 2:
        return None
    return _Spelled((int(year), month, int(day[0]) if day else _END))


def _day(spelled: _Spelled, order: str) -> date | None:
    if order not in spelled.orders:
        if len(spelled.orders) > 1:
            return None
        order = spelled.orders[0]
    year, month, day = (spelled.parts[position] for position in _ORDERS[order])
    if year < 100:
        year += 2000 if 2000 + year <= date.today().year + 1 else 1900
    try:
        is_month = day == _END and len(spelled.orders) == 1
        return date(year, month, calendar.monthrange(year, month)[1] if is_month else day)
    except ValueError:
        return None


def _days(
    spelled: list[_Spelled],
    texts: Sequence[str],
    order: DateOrder | None,
    where: Callable[[int], str],
    notices: list[str],
) -> Stamps:
    unclear = [position for position, one in enumerate(spelled) if len(one.orders) > 1]
    orders = [order] if order else list(_ORDERS) if unclear else ["ymd"]
    readings = {
        name: np.array([_day(one, name) for one in spelled], "datetime64[D]") for name in orders
    }
    valid = {name: days for name, days in readings.items() if not np.isnat(days).any()}
    if not valid:
        name = min(readings, key=lambda name: np.isnat(readings[name]).sum())
        position = int(np.isnat(readings[name]).argmax())
        like = f" in {name} order" if position in unclear else ""
        raise DataError(
            f"{where(position)}: {quoted(texts[position])} is no date{like}: correct it"
        )
    first, *rest = valid.values()
    differing = np.flatnonzero(np.any([days != first for days in rest], axis=0))
    if not len(differing):
        return first.astype(STAMP)
    position = int(differing[0])
    example = f"{where(position)}: {quoted(texts[position])}"
    likely = _likely_orders(valid, is_dotted="." in texts[position][:3])
    if len(likely) > 1:
        options = " or ".join(str(valid[name][position]) for name in likely)
        raise DataError(f"{example} could be {options}: pass --date-order {' or '.join(likely)}")
    days = valid[likely[0]]
    notices.append(f"{example} was read as {days[position]}, and the rest alike (see --date-order)")
    return days.astype(STAMP)


def _likely_orders(readings: dict[str, Stamps], is_dotted: bool) -> list[str]:
    """Rule out a reading that scrambles sorted rows, or makes months into twelve days a year."""
    names = [name for name in readings if not (is_dotted and name == "mdy")]
    steps = {name: np.diff(readings[name]).astype(int) for name in names}
    if len(np.unique(readings[names[0]])) < 8:
        return names
    names = [n for n in names if (steps[n] >= 0).all() or (steps[n] <= 0).all()] or names
    gaps = {name: np.diff(np.unique(readings[name])).astype(int) for name in names}
    spread = {name: gaps[name].max() / np.median(gaps[name]) for name in names}
    return [name for name in names if spread[name] < 20 * min(spread.values())]
