"""Tables of numbers, as spreadsheets and loggers save them."""

import csv
import math
import re
from pathlib import Path

import numpy as np

from alight.errors import AlightError
from alight.files import MEBIBYTE, read_text
from alight.geometry import Array

SUFFIXES = (".csv", ".tsv", ".txt")
_LARGEST_FILE, _MOST_TITLE_ROWS = 512 * MEBIBYTE, 200


def key_of(heading: str) -> str:
    """Without case, a comment's mark, or a unit in brackets, and with spaces as underscores."""
    name = re.sub(r"\s*[(\[].*[)\]]$", "", heading.strip().lstrip("#%").strip())
    return "_".join(name.lower().split())


def read_table(path: Path) -> dict[str, Array]:
    """Each column by `key_of` its heading. A cell that is no number is NaN."""
    lines = [line for line in read_text(path, "log", _LARGEST_FILE).splitlines() if line.strip()]
    try:
        # A comma comes last, since it may be a decimal one.
        delimiter = next((x for x in "\t;" if all(x in line for line in lines[-3:-1])), ",")
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise AlightError(f"{path} is no table: {error}. Give a CSV file") from error
    first = next((i for i, row in enumerate(rows[:_MOST_TITLE_ROWS]) if _is_data(row, rows)), 0)
    named = [row for row in rows[:first] if not all(_is_unit(cell) for cell in row)]
    if not named:
        raise AlightError(
            f"{path} has no headings above rows of numbers. Give a CSV file with both"
        )
    # A row of units may lie between the headings and the numbers, and repeats itself more.
    headings = max(reversed(named[-2:]), key=lambda row: len(set(row)))
    width = len(headings)
    cells = [[*map(_number, row[:width]), *[math.nan] * (width - len(row))] for row in rows[first:]]
    return dict(reversed(list(zip(map(key_of, headings), np.array(cells).T, strict=True))))


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan


def _is_unit(cell: str) -> bool:
    return not key_of(cell)


def _is_data(row: list[str], rows: list[list[str]]) -> bool:
    return 2 * sum(math.isfinite(_number(cell)) for cell in row) > max(len(rows[len(rows) // 2]), 2)
