"""Tables of numbers, as spreadsheets and loggers save them."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from alight.errors import AlightError
from alight.geometry import Array
from alight.util.files import MEBIBYTE, read_text

SUFFIXES = (".csv", ".tsv", ".txt")
_LARGEST_FILE, _MOST_LINES = 512 * MEBIBYTE, 10_000_000
_MOST_TITLE_ROWS, _SAMPLED_ROWS = 200, 25


def key_of(heading: str) -> str:
    """Without case, a comment's mark, or a unit in brackets, and with spaces as underscores."""
    name = re.sub(r"[(\[].{0,40}[)\]]$", "", heading.strip().lstrip("#%").strip())
    return "_".join(name.lower().split())


class Table:
    """A CSV file. Only the columns that are asked for are converted."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # A power cut can leave a file's end full of zeros.
        text = read_text(path, "log", _LARGEST_FILE).rstrip("\0")
        if max(text.count("\n"), text.count("\r")) > _MOST_LINES:
            raise AlightError(f"{path} is over the limit of {_MOST_LINES:,} lines. Give a part")
        self._lines = text.splitlines()
        # Titles stand above the numbers, and totals below.
        filled = [line for line in self._lines if line.strip()]
        middle = filled[len(filled) // 2 :][: min(_SAMPLED_ROWS, len(filled) // 4 + 1)]
        # A comma comes late, since it may be a decimal one.
        self._delimiter = max("\t;, ", key=lambda x: 2 * sum(x in y for y in middle) > len(middle))
        sample = [row for _, row in self._rows(middle)]
        marks = "".join(cell for row in sample for cell in row if _is_number(cell))
        self._has_decimal_commas = marks.count(",") > marks.count(".")
        self._first, headings = self._headings(max(map(len, sample), default=0))
        self._width = len(headings)
        self.columns = {key_of(x): index for index, x in reversed(list(enumerate(headings)))}
        """The place of each, by `key_of` its heading."""

    def read(self, keys: Sequence[str]) -> tuple[Array, Array]:
        """The line (rows,) of each row, and its numbers (rows, keys); NaN for any other cell.
        Rows with nothing in those columns, or only a rule of dashes, are none."""
        places = [self.columns[key] for key in keys]

        def values() -> Iterator[float]:
            for line, row in self._rows(self._lines):
                if line < self._first:
                    continue
                if any(map(str.strip, row[self._width :])):
                    raise AlightError(
                        f"{self.path}, line {line}: it has {len(row)} cells below {self._width} "
                        "headings. Give each column a heading, and write decimals with a point"
                    )
                cells = [row[place] if place < len(row) else "" for place in places]
                if "".join(cells).strip(" -=_"):
                    yield line
                    yield from map(self._number, cells)

        table = np.fromiter(values(), float).reshape(-1, len(keys) + 1)
        return table[:, 0].astype(int), table[:, 1:]

    def quote(self, line: int, key: str) -> str:
        """A cell and its place, for a message."""
        row = next((row for _, row in self._rows([self._lines[line - 1]])), [])
        cell = "".join(row[self.columns[key] :][:1])
        return f"line {line} has {cell.strip()[:40]!r} in column {key}"

    def _rows(self, lines: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
        """Those that are not blank, with their line's number."""
        if self._delimiter == " ":  # As numpy.savetxt and aligned columns are.
            lines = [line.strip().lstrip("#%").strip() for line in lines]
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True)
        try:
            yield from ((reader.line_num, row) for row in reader if "".join(row).strip())
        except csv.Error as error:
            raise AlightError(f"{self.path} is no table: {error}. Give a CSV file") from error

    def _headings(self, width: int) -> tuple[int, list[str]]:
        """The line of the first numbers, and the headings above it."""
        named: list[list[str]] = []
        for line, row in islice(self._rows(self._lines), _MOST_TITLE_ROWS):
            if 2 * sum(map(_is_number, row)) > max(width, 2):
                if not named:
                    break
                # A row of units may lie between the headings and the numbers, and repeats more.
                return line, max(reversed(named[-2:]), key=lambda row: len(set(row)))
            if any(map(key_of, row)):
                named.append(row)
        raise AlightError(
            f"{self.path} has no headings above rows of numbers. Give a CSV file with both"
        )

    def _number(self, cell: str) -> float:
        """The mark that is not the file's decimal one may be of thousands: that is not guessed."""
        return math.nan if ",."[self._has_decimal_commas] in cell else _any_number(cell)


def _any_number(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan


def _is_number(cell: str) -> bool:
    return math.isfinite(_any_number(cell))
