"""Find the separator, the column names and the first row in the head of a text file."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from ids_mlflow.errors import DataError
from ids_mlflow.readers.chunk import check_width
from ids_mlflow.readers.lines import records
from ids_mlflow.readers.words import plain_word

_HEAD_LINES = 200
_FIGURE = re.compile(r"\s*[-+]?\.?\d[\d.,]*(e[-+]?\d+)?\s*", re.IGNORECASE)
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


def find_header(source: str, text: str) -> Header:
    if text.count("\0", 0, 1000) > 20:
        raise DataError(f"{source}: not UTF-8 text; save it as CSV in UTF-8, or as Parquet")
    lines = text.split("\n")
    start = text.lstrip()[:200].lower()
    if not start:
        raise DataError(f"{source}: the file is empty")
    if start.startswith("#separator"):
        return _zeek(source, lines)
    if source.lower().endswith((".arff", ".arff.gz")) or start.startswith("@relation"):
        return _arff(source, lines)
    return _delimited(source, lines)


def _zeek(source: str, lines: list[str]) -> Header:
    fields = next((line for line in lines[:_HEAD_LINES] if line.startswith("#fields")), None)
    if fields is None:
        raise DataError(f"{source}: a Zeek log without its #fields line")
    return Header(fields.rstrip().split("\t")[1:], "\t", 0, quote="")


def _arff(source: str, lines: list[str]) -> Header:
    names = []
    for number, line in enumerate(lines, 1):
        if name := re.match(r"""\s*@attribute\s+('[^']*'|"[^"]*"|\S+)""", line, re.IGNORECASE):
            names.append(name[1].strip("'\""))
        elif line.strip().lower() == "@data":
            return Header(names, ",", number, quote="'", comment="%")
    raise DataError(f"{source}: an ARFF file without its @data line; it may be truncated")


def _delimited(source: str, lines: list[str]) -> Header:
    # On a tie the comma loses, since it also stands within numbers.
    tables = {separator: _rows(lines, separator) for separator in ";\t|,"}
    separator = max(tables, key=lambda separator: _regularity(tables[separator]))
    *_, width = _regularity(tables[separator])
    if width < 2:
        raise DataError(
            f"{source}: not a table; separate its columns by commas, semicolons or tabs"
        )
    check_width(source, width)
    # Titles and notes have few cells, even where a spreadsheet has padded them.
    rows = [(line, row) for line, row in tables[separator] if 2 * _filled(row) > min(width, 20)]
    if not rows:
        raise DataError(f"{source}: found no header line with the column names")
    data = (
        at for at, (_, row) in enumerate(rows) if len(row) == width and _has_figures(row, width)
    )
    first = next(data, 1)
    comma = separator != "," and any(
        _DECIMAL_COMMA.fullmatch(cell) for _, row in rows[first:] for cell in row
    )
    # A broken first row stands among the titles, but has figures.
    if above := [at for at in range(first) if not _has_figures(rows[at][1], width)]:
        # Group names may stand above the column names, and units below: both repeat themselves.
        at = max(above, key=lambda at: len(set(rows[at][1]) - {""}))
        names, below = rows[at][1], [row for _, row in rows[at + 1 :]]
        if len(names) == width - 1:  # rows end in a separator, or begin with R's row names
            names = ["", *names] if any(row[-1].strip() for row in below) else [*names, ""]
        units = at + 2 == first < len(rows) and _holds_units(*below[:2])
        return Header(names, separator, rows[at + units][0], decimal_comma=comma, units=units)
    start = next(line for line, row in tables[separator] if _has_figures(row, 1))
    names = [str(at) for at in range(width)]
    return Header(names, separator, start - 1, decimal_comma=comma, named=False)


def _rows(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    """The first rows that are not blank, each with the number of its last line."""
    rows = (
        (stop, next(csv.reader(lines[start:stop], delimiter=separator, skipinitialspace=True)))
        for start, stop, _ in records(lines, separator, '"')
    )
    return list(islice(((line, row) for line, row in rows if _filled(row)), _HEAD_LINES))


def _regularity(rows: list[tuple[int, list[str]]]) -> tuple[int, int]:
    """How many rows have the most usual number of cells, and that number."""
    widths = Counter(len(row) for _, row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 1))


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
