"""Currencies' codes, and the minor units that prices are quoted in."""

import re

from tailfactors.errors import OptionError

# Only the case tells pence (GBp) from pounds (GBP).
_MINOR_UNITS = {
    "GBp": ("GBP", 0.01),
    "GBX": ("GBP", 0.01),
    "ZAC": ("ZAR", 0.01),
    "ILA": ("ILS", 0.01),
    "USX": ("USD", 0.01),
    "USC": ("USD", 0.01),
    "EUX": ("EUR", 0.01),
    "KWF": ("KWD", 0.001),
}
CODE = re.compile(r"[A-Z]{3}")


def major_unit(currency: str) -> tuple[str, float]:
    """The currency's code, and the worth in it of the unit named: ("GBP", 0.01) for "GBp"."""
    written = str(currency).strip()
    code = written.upper()
    if not (isinstance(currency, str) and CODE.fullmatch(code)):
        raise OptionError(f"{currency!r} is not a currency: give a three-letter code, such as USD")
    return _MINOR_UNITS.get(written) or _MINOR_UNITS.get(code) or (code, 1.0)


def base_code(currency: str) -> str:
    """The code of a currency to count in, which cannot be a minor unit."""
    code, unit = major_unit(currency)
    if unit != 1:
        raise OptionError(f"the base currency must be a whole unit: give {code}")
    return code
