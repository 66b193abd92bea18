"""Write results whole or not at all, and keep labels as text in a spreadsheet."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from tailfactors.errors import OutputError

# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_output(path: str | Path, inputs: Iterable[str | Path | None] = ()) -> Path:
    """Refuse, before any work is done, an output that cannot be written or is an input."""
    path = Path(path)
    if path.is_dir():
        raise OutputError(f"{path} is a folder: name a file to write")
    if not path.parent.is_dir():
        raise OutputError(f"cannot write {path}: create the folder {path.parent} first")
    if path.exists() and not path.is_file():
        raise OutputError(f"{path} is not a regular file: name a file to write")
    # The readers expand ~, which not every shell does.
    sources = (Path(os.path.expanduser(source)) for source in inputs if source)  # noqa: PTH111
    for source in filter(Path.exists, sources):
        if path.exists() and path.samefile(source):
            raise OutputError(f"{path} is also an input: choose another name for the output")
        if path.parent.samefile(source) and path.suffix != ".html":
            raise OutputError(f"{path} is in the input folder {source}: write it elsewhere")
    return path


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block finishes."""
    target = check_output(path).resolve()
    scratch = target.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        scratch.unlink(missing_ok=True)


def write_text(text: str, path: str | Path) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def csv_text(table: pd.DataFrame) -> str:
    """The table as CSV, with an apostrophe before any text that would run as a formula."""
    safe = table.rename(index=_inert, columns=_inert)
    for position, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, safe.iloc[:, position].map(_inert))
    return safe.to_csv(lineterminator="\n")


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
