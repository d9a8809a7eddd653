"""Finding the user's column in a CSV, TSV or spreadsheet file."""

import csv
import io
import re
import unicodedata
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
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", *SPREADSHEETS)

_DELIMITERS = ";\t,|"
_HEADER_WITHIN = 50  # Rows.
_SUMMARY = re.compile(r"\W*((grand|sub)\W?)?(totals?|sum|summe|gesamt|mean|average|avg)\W*", re.IGNORECASE)

Row = Sequence[str]


class _Header(NamedTuple):
    row: int
    column: int
    names: list[str]


def read_column(path: Path, column: str, *, sheet: str | None = None, decimal: str | None = None) -> np.ndarray:
    """The numbers or the words under a heading."""
    if path.suffix.lower() in SPREADSHEETS:
        tables, decimal = _sheets(path, sheet), decimal or "."
        found = [(name, rows, header) for name, rows in tables.items() if (header := _header(rows, column))]
        if len(found) > 1:
            raise InputError(f'Several sheets of `{path}` have a column `{column}`. Add `sheet = "{found[0][0]}"`.')
    else:
        text = read_text(path)
        tables = {delimiter: list(islice(_split(text, delimiter, path), 1000)) for delimiter in _DELIMITERS}
        found = [(name, rows, header) for name, rows in tables.items() if (header := _header(rows, column))]
    if not found:
        raise InputError(_no_such_column(path, column, tables.values()))
    name, rows, header = max(found, key=lambda candidate: _fit(*candidate[1:]))
    body = rows if path.suffix.lower() in SPREADSHEETS else _split(text, name, path)
    try:
        return _values(body, header, decimal, point_is_usual=name != ";" or len(header.names) == 1)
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


def _values(rows: Iterable[Row], header: _Header, decimal: str | None, *, point_is_usual: bool) -> np.ndarray:
    width, place, heading = len(header.names), header.column, header.names[header.column]
    cells: list[str] = []
    numbers: list[int] = []
    others: list[Row] = []
    for number, row in enumerate(islice(rows, header.row + 1, None), header.row + 2):
        cell = row[place].strip() if place < len(row) else ""
        if len(row) != width or not cell or cell == heading:
            if not "".join(row).strip() or row[0].lstrip().startswith("#") or cell == heading:
                continue
            if "".join(row[width:]).strip():
                raise CellError(
                    number, "the row has more cells than there are headings. Quote a cell that holds a comma."
                )
            if any(header.names[len(row) :]) and cell:
                raise CellError(number, "the row has fewer cells than there are headings.")
        cells.append(cell)
        numbers.append(number)
        others.append(row)
    if not cells:
        raise CellError(header.row + 1, "there are no values under the heading.")
    labels = {label for k in range(min(width, 3)) if k != place for label in {row[k] for row in others if k < len(row)}}
    summaries = {label for label in labels if label[:1].isalpha() or label[:1] in " *" if _SUMMARY.fullmatch(label)}
    marked = [k for k, row in enumerate(others) if not summaries.isdisjoint(row)] if summaries else []
    if marked:
        raise CellError(
            numbers[marked[0]], "this looks like a row of totals, not an observation. Delete it, or rename it."
        )
    values = read_cells(cells, numbers, decimal, point_is_usual=point_is_usual)
    stands_apart = len(cells) > 2 and (numbers[-1] > numbers[-2] + 1 or _blanks(others[-1]) > _blanks(others[-2]))
    if stands_apart and values.dtype.kind == "f" and values[-1] > 1 and np.isclose(values[-1], values[:-1].sum()):
        raise CellError(numbers[-1], "this is the total of the values above it, not an observation. Delete the row.")
    return values


def _blanks(row: Row) -> int:
    return sum(not cell.strip() for cell in row)
