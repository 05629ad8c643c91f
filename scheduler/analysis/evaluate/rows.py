"""Reads a CSV file as people and spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import BinaryIO, NamedTuple

from scheduler.objects.documents import read_text
from scheduler.objects.errors import UserError

MAX_BYTES = 64 * 2**20
_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 20
# Three digits after a point could be thousands, so that form is refused.
_WHOLE = re.compile(r"\+?([0-9]{1,15})(?:[.,](?:0{1,2}|0{4,}))?")
_EXPONENT = re.compile(r"[0-9](?:\.[0-9]{1,15})?[eE]\+?(?:0?[0-9]|1[0-4])")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)


class Row(NamedTuple):
    cells: dict[str, str]
    where: str

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def whole(self, column: str) -> int:
        if match := _WHOLE.fullmatch(text := self.text(column)):
            return int(match[1])
        if _EXPONENT.fullmatch(text) and float(text).is_integer():
            return int(float(text))
        found = repr(text[:40]) if text else "empty"
        raise self.error(f"{column} is {found}. Write a whole number of 0 or more, with no unit or separators")

    def error(self, problem: str) -> UserError:
        return UserError(f"{self.where}: {problem}")


def read_rows(stream: BinaryIO, source: str, columns: Sequence[str], max_rows: int) -> list[Row]:
    """The rows under the first line that names all those columns. Empty rows and `#` comments are passed over."""
    text = read_text(stream, source, MAX_BYTES)
    try:
        rows = list(islice(_rows(text, source, columns), max_rows + 1))
    except csv.Error as error:
        raise UserError(f"{source}: not valid CSV: {error}") from None
    if not rows:
        raise UserError(f"{source}: has a header and no rows")
    if len(rows) > max_rows:
        raise UserError(f"{source}: has more than the limit of {max_rows:,} rows")
    return rows


def _rows(text: str, source: str, columns: Sequence[str]) -> Iterator[Row]:
    lines = io.StringIO(text, newline=None)
    above, delimiter, header = _header(lines, source, columns)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    for written in reader:
        cells = [cell.strip() for cell in written]
        if not any(cells) or cells[0].startswith("#") or _names(cells) == header:
            continue
        row = Row(dict(zip(header, cells, strict=False)), f"{source}: line {above + reader.line_num}")
        if _TOTAL.fullmatch(cells[0]):
            raise row.error(f"{cells[0]!r} looks like a row of totals. Remove it, or rename it if it is not")
        if any(cells[len(header) :]):
            raise row.error(f"has {len(cells)} cells, and the header has {len(header)}")
        yield row


def _header(lines: Iterator[str], source: str, columns: Sequence[str]) -> tuple[int, str, list[str]]:
    """Its line number, its delimiter and its names."""
    missing = list(columns)
    for number, line in enumerate(islice(lines, _LINES_ABOVE_HEADER), 1):
        for delimiter in "" if line.startswith("#") else _DELIMITERS:
            names = _names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
            missing = min(missing, [column for column in columns if column not in names], key=len)
            if missing:
                continue
            if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
                raise UserError(f"{source}: line {number}: the column {repeated[0]} is given twice")
            return number, delimiter, names
    raise UserError(f"{source}: expected CSV with the columns {', '.join(columns)}, and found no {missing[0]}")


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]
