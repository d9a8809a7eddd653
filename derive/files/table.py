"""Finding the user's column in a CSV, TSV or spreadsheet file."""

import csv
import io
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from derive.errors import InputError
from derive.files.cells import CellError, read_cells
from derive.files.text import read_bytes, read_text
from derive.notation.parser import suggestion

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")

_DELIMITERS = ";\t,|"
_HEADER_WITHIN = 50  # Rows.
_SUMMARY_WORDS = ("total", "sum", "summe", "gesamt", "mean", "average", "avg")
_SUMMARY = re.compile(rf"\W*((grand|sub)\W?)?({'|'.join(_SUMMARY_WORDS)})s?\W*", re.IGNORECASE)

Row = Sequence[str]


class _Header(NamedTuple):
    row: int
    column: int
    names: list[str]


def read_column(path: Path, column: str, *, sheet: str | None = None, decimal: str | None = None) -> np.ndarray:
    """The numbers or the words under a heading."""
    text = None if path.suffix.lower() in SPREADSHEETS else read_text(path)
    if text is None:
        tables, decimal = _sheets(path, sheet), decimal or "."
        found = [(name, rows, header) for name, rows in tables.items() if (header := _header(rows, column))]
        if len(found) > 1:
            raise InputError(f'Several sheets of `{path}` have a column `{column}`. Add `sheet = "{found[0][0]}"`.')
    else:
        tables = {delimiter: list(islice(_split(text[:200_000], delimiter, path), 1000)) for delimiter in _DELIMITERS}
        found = [(name, rows, header) for name, rows in tables.items() if (header := _header(rows, column))]
    if not found:
        raise InputError(_no_such_column(path, column, tables.values()))
    name, rows, header = max(found, key=lambda candidate: _fit(*candidate[1:]))
    body = rows if text is None else _split(text, name, path)
    below = "" if text is None else text.split("\n", header.row + 1)[-1].lower()
    labelled = text is None or any(word in below for word in _SUMMARY_WORDS)
    try:
        return _values(body, header, decimal, point_is_usual=name != ";" or len(header.names) == 1, labelled=labelled)
    except CellError as error:
        raise InputError(f"`{path}`, row {error.row}, column `{header.names[header.column]}`: {error}") from None


def _split(text: str, delimiter: str, path: Path) -> Iterator[Row]:
    try:
        yield from csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    except csv.Error as error:
        raise InputError(f"`{path}` is not a table: {error}.") from None


def _sheets(path: Path, only: str | None) -> dict[str, list[Row]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        names = [name for name in book.sheet_names if only is None or _plain(name) == _plain(only)]
        if not names:
            raise InputError(f"`{path}` has no sheet `{only}`, only {', '.join(book.sheet_names)}.")
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # On merged cells.
            sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    except CalamineError as error:
        raise InputError(f"`{path}` is not a spreadsheet: {error}.") from None
    return {name: [[str(cell) for cell in row] for row in rows] for name, rows in sheets.items()}


def _plain(name: str) -> str:
    return re.sub(r"[\s_\-\u200b]+", " ", unicodedata.normalize("NFKC", name)).strip(" #'\"").casefold()


def _header(rows: list[Row], column: str) -> _Header | None:
    """The widest row near the top that holds the heading, since a title may repeat it."""
    headers = []
    for index, row in enumerate(rows[:_HEADER_WITHIN]):
        names = [cell.strip() for cell in row]
        exact = [k for k, name in enumerate(names) if name == column]
        if places := exact or [k for k, name in enumerate(names) if _plain(name) == _plain(column)]:
            if len(places) > 1:
                raise InputError(f"Two columns are headed `{column}`. Rename one of them.")
            headers.append(_Header(index, places[0], names))
    return max(headers, key=lambda header: sum(map(bool, header.names)), default=None)


def _fit(rows: list[Row], header: _Header) -> tuple[int, bool]:
    """The right delimiter gives the most headings, and no row longer than they are."""
    return len(header.names), not any(any(row[len(header.names) :]) for row in rows[header.row :])


def _no_such_column(path: Path, column: str, tables: Iterable[list[Row]]) -> str:
    rows = [[cell.strip() for cell in row if cell.strip()] for table in tables for row in table[:_HEADER_WITHIN]]
    wordy = [row for row in rows if row and all(re.search(r"[^\W\d]", cell) for cell in row)]
    if not wordy:
        return f"`{path}` has no row of headings. Put `{column}` in a row above the values."
    names = max(wordy, key=len)
    return f"`{path}` has no column `{column}`, only {', '.join(names[:20])}.{suggestion(column, names)}"


def _is_observation(row: Row, number: int, header: _Header) -> bool:
    """For a row that is out of the ordinary. Empty rows, comments and repeated headings are passed over."""
    cell = row[header.column].strip() if header.column < len(row) else ""
    if not "".join(row).strip() or row[0].lstrip().startswith("#") or cell == header.names[header.column]:
        return False
    if "".join(row[len(header.names) :]).strip():
        raise CellError(number, "the row has more cells than there are headings. Quote a cell that holds a comma.")
    if any(header.names[len(row) :]) and cell:
        raise CellError(number, "the row has fewer cells than there are headings.")
    if any(_SUMMARY.fullmatch(label) for k, label in enumerate(row) if k != header.column):
        raise CellError(number, "this looks like a row of totals, not an observation. Delete it, or rename it.")
    return True


def _values(
    rows: Iterable[Row], header: _Header, decimal: str | None, *, point_is_usual: bool, labelled: bool
) -> np.ndarray:
    """`labelled` says that some row may be marked as a total, so that each must be looked at."""
    width, place, heading = len(header.names), header.column, header.names[header.column]
    cells: list[str] = []
    numbers: list[int] = []
    last: Row = ()
    for number, row in enumerate(islice(rows, header.row + 1, None), header.row + 2):
        cell = row[place].strip() if place < len(row) else ""
        if (len(row) == width and cell and cell != heading and not labelled) or _is_observation(row, number, header):
            cells.append(cell)
            numbers.append(number)
            before, last = last, row
    if not cells:
        raise CellError(header.row + 1, "there are no values under the heading.")
    values = read_cells(cells, numbers, decimal, point_is_usual=point_is_usual)
    stands_apart = len(cells) > 2 and (numbers[-1] > numbers[-2] + 1 or _blanks(last) > _blanks(before))
    if stands_apart and values.dtype.kind == "f" and values[-1] > 1 and np.isclose(values[-1], values[:-1].sum()):
        raise CellError(numbers[-1], "this is the total of the values above it, not an observation. Delete the row.")
    return values


def _blanks(row: Row) -> int:
    return sum(not cell.strip() for cell in row)
