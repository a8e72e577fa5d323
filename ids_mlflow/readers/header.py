"""Find the separator, the column names and the first row in the head of a text file."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

from ids_mlflow.errors import DataError
from ids_mlflow.readers.chunk import Dialect, check_width
from ids_mlflow.readers.lines import records
from ids_mlflow.readers.non_rows import footer_lines, is_comment
from ids_mlflow.readers.words import plain_word

_HEAD_LINES = 200
_FIGURE = re.compile(r"\s*[-+]?\.?\d[\d.,]*(e[-+]?\d+)?\s*", re.IGNORECASE)
_NAMES_FOLLOW = re.compile(r"#(fields:)?", re.IGNORECASE)  # as NumPy and W3C logs write
# 1,5 and 0,125 can only be decimals; 1,250 might be a thousand and more.
_DECIMAL_COMMA = re.compile(r"\s*-?(\d+,(\d{1,2}|\d{4,})|(0|\d{4,}),\d{3})\s*")


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    lines: int  # before the first row
    quote: str = '"'
    comment: str = "#"
    decimal_comma: bool = False
    named: bool = True
    units: bool = False  # a line of them follows the names
    runs: bool = False  # several spaces count as one separator
    unset: tuple[str, ...] = ("", "-")


class _Table(NamedTuple):
    """The first rows under one separator, each with the number of its last line."""

    separator: str
    runs: bool
    rows: list[tuple[int, list[str]]]
    regular: int  # how many have the most usual number of cells
    width: int  # that number


def find_header(source: str, text: str, stated: Dialect) -> Header:
    if text.count("\0", 0, 1000) > 20:
        raise DataError(f"{source}: not UTF-8 text; save it as CSV in UTF-8, or as Parquet")
    if not text or text.isspace():
        raise DataError(f"{source}: the file is empty")
    lines = text.split("\n")
    comment = _clear_non_rows(lines)
    table = _table(source, lines, stated.separator)
    separator, width = table.separator, table.width
    check_width(source, width)
    # Titles and notes have few cells, even where a spreadsheet has padded them.
    rows = [(line, row) for line, row in table.rows if 2 * _filled(row) > min(width, 20)]
    if not rows:
        raise DataError(f"{source}: found no header line with the column names")
    data = (
        at for at, (_, row) in enumerate(rows) if len(row) == width and _has_figures(row, width)
    )
    first = next(data, 1)
    comma = _has_decimal_commas(source, [row for _, row in rows[first:]], separator, stated.decimal)
    header = partial(
        Header, separator=separator, comment=comment, decimal_comma=comma, runs=table.runs
    )
    # A broken first row stands among the titles, but has figures.
    above = [at for at in range(first) if not _has_figures(rows[at][1], width)]
    # Only a comment that fits the rows can be their header.
    above = [at for at in above if not _is_comment(rows[at][1][0]) or _fits(rows[at][1], width)]
    if not (bool(above) if stated.header is None else stated.header):
        starts = [line for line, row in table.rows if _has_figures(row, 1)]
        starts += [rows[at][0] for at in above if len(rows[at][1]) == width]
        start = min(starts, default=rows[0][0]) - 1
        while start and not lines[start - 1]:  # so that rows that are commented out are counted
            start -= 1
        return header([str(at) for at in range(width)], lines=start, named=False)

    def likeness(at: int) -> tuple[bool, bool, int]:
        # Group names may stand above the column names, and units below: both repeat themselves.
        row = rows[at][1]
        return _fits(row, width), not _is_comment(row[0]), len(set(row) - {""})

    at = max(above or [min(first, len(rows) - 1)], key=likeness)
    names, below = rows[at][1], [row for _, row in rows[at + 1 :]]
    if len(names) == width + 1 and _NAMES_FOLLOW.fullmatch(names[0]):
        names = names[1:]
    # Rows end in a separator, or begin with R's row names. A spare space may be in any cell.
    if len(names) == width - 1 and (separator != " " or lines[rows[at][0] - 1].startswith('"')):
        names = ["", *names] if any(row[-1].strip() for row in below) else [*names, ""]
    units = at + 2 == first < len(rows) and _holds_units(*below[:2])
    return header(names, lines=rows[at + units][0], units=units)


def has_a_row(text: bytes) -> bool:
    """Whether a file that is being written has got past its titles and names."""
    lines = [line.decode(errors="replace") for line in text.split(b"\n", _HEAD_LINES)]
    rows = [line for line in lines if line.strip() and not _is_comment(line)]
    # No titles are so many, but rows may have few numbers.
    many = len(rows) > 20 or len(lines) > _HEAD_LINES
    return many or any(row[:1] == "{" or _is_row(row) for row in rows)


def _clear_non_rows(lines: list[str]) -> str:
    """Empties the first lines that are neither rows nor names, and gives the comment mark."""
    head = lines[: 10 * _HEAD_LINES]
    comments = [at for at, line in enumerate(head) if _is_comment(line) and _is_row(line)]
    if len(comments) > 1 and not any(_is_row(line) for line in head if not _is_comment(line)):
        return ""  # it is how the first cell of every row begins
    for at in footer_lines(head) + comments:
        lines[at] = ""
    return "#"


def _is_row(line: str) -> bool:
    parts = re.split(r"[,;|\s]+", line.lstrip("# "))
    return _has_figures(parts, 2 * len(parts))


def _is_comment(text: str) -> bool:
    return is_comment(text, "#")


def _fits(names: list[str], width: int) -> bool:
    spare = bool(_NAMES_FOLLOW.fullmatch(names[0]))
    return len(names) in (width, width + spare) or (
        len(names) == width - 1 and not _is_comment(names[0])
    )


def _table(source: str, lines: list[str], stated: str | None) -> _Table:
    if stated is not None and not re.fullmatch(r'(?!["\r\n])[\x01-\x7f]', stated):
        raise DataError(f"{source}: the separator must be one ASCII character, not {stated!r}")
    # On a tie the comma loses, since it also stands within numbers.
    found = max((_split(lines, mark) for mark in ";\t|,"), key=lambda t: (t.regular, t.width))
    # Two spaces are padding, unless an empty cell between them makes more rows fit.
    spaced = max(_split(lines, " ", runs=True), _split(lines, " "), key=lambda t: t.regular)
    # Spaces also stand within cells, and between the words of any text.
    rows = [row for _, row in spaced.rows if not _is_comment(row[0])]
    tabular = 3 * spaced.regular >= 2 * len(rows) and any(_has_figures(row, 1) for row in rows)
    wider = spaced.regular > found.regular and spaced.width > 2 * found.width
    if tabular and (wider or spaced.regular > 2 * found.regular):
        found = spaced
    if stated in (None, found.separator) and found.width > 1:
        return found
    if stated is None:
        raise DataError(
            f"{source}: not a table; separate its columns by commas, semicolons, tabs or spaces"
        )
    table = spaced if stated == " " else _split(lines, stated)
    if table.width < 2 or (found.regular > table.regular and 2 * found.width > table.width):
        fits = f"; {found.separator!r} does, so state that or none" if found.width > 1 else ""
        raise DataError(f"{source}: the stated separator {stated!r} does not fit its lines{fits}")
    return table


def _split(lines: list[str], separator: str, runs: bool = False) -> _Table:
    def cells(start: int, stop: int) -> list[str]:
        record = [line.strip(" ") for line in lines[start:stop]] if runs else lines[start:stop]
        padded = runs or separator != " "
        return next(csv.reader(record, delimiter=separator, skipinitialspace=padded))

    first = islice(records(lines, separator, '"'), 10 * _HEAD_LINES)
    every = ((stop, cells(start, stop)) for start, stop, _ in first)
    rows = list(islice(((line, row) for line, row in every if _filled(row)), _HEAD_LINES))
    widths = Counter(len(row) for _, row in rows if len(row) > 1)
    regular, width = max(((count, width) for width, count in widths.items()), default=(0, 1))
    return _Table(separator, runs, rows, regular, width)


def _has_decimal_commas(
    source: str, rows: list[list[str]], separator: str, stated: str | None
) -> bool:
    if stated not in (None, ".", ","):
        raise DataError(f"{source}: the decimal mark must be '.' or ',', not {stated!r}")
    if separator == "," and stated != ",":
        return False
    cells = [cell for row in rows for cell in row]
    commas = [*filter(_DECIMAL_COMMA.fullmatch, cells)]
    if stated is None:
        return bool(commas)
    points = [c for c in cells if "," not in c and _DECIMAL_COMMA.fullmatch(c.replace(".", ","))]
    own, other = (commas, points) if stated == "," else (points, commas)
    # A few cells may be something else, such as a version or a list of two ports.
    if not own and 2 * len(other) > len(rows):
        raise DataError(
            f"{source}: the stated decimal mark {stated!r} does not fit numbers like "
            f"{other[0].strip()}; state the other, or none"
        )
    return stated == ","


def _filled(row: list[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


def _holds_units(row: list[str], data: list[str]) -> bool:
    """Whether it has words where the next row has numbers. Blanks and infinities are data."""
    over_numbers = (plain_word(a) for a, b in zip(row, data, strict=False) if _FIGURE.fullmatch(b))
    return len(row) == len(data) and any(word and "inf" not in word for word in over_numbers)


def _has_figures(row: list[str], width: int) -> bool:
    figures = [cell.strip() for cell in row if _FIGURE.fullmatch(cell)]
    numbered_names = len(figures) > 4 and any(
        figures == [str(start + at) for at in range(len(figures))] for start in (0, 1)
    )
    return len(figures) >= max(1, width // 10) and not numbered_names
