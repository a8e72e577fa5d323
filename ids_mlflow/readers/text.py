"""Read delimited text, a block of lines at a time."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ids_mlflow.errors import DataError
from ids_mlflow.readers.chunk import Chunk, Dialect
from ids_mlflow.readers.header import Header, find_header
from ids_mlflow.readers.lines import Lines, is_open, records
from ids_mlflow.readers.non_rows import FOOTER_START, before_open_footer, footer_lines, is_comment
from ids_mlflow.readers.words import plain_key


class _Parsed(NamedTuple):
    arrays: list[pa.Array]
    lines: np.ndarray  # where each of their rows starts, counted from 0 in the block
    odd: dict[int, csv.InvalidRow]  # by line, the records with another number of cells
    faults: dict[int, str]  # by line
    held: bytes  # the lines that wait for the next block


def read_text(source: str, blocks: Iterator[Lines], dialect: Dialect) -> Iterator[Chunk]:
    head = next(blocks)
    header = find_header(source, head.text.decode(), dialect)
    body = head._replace(text=head.text.split(b"\n", header.lines)[-1])
    return read_rows(source, header, chain(iter([body]), blocks))


def read_rows(source: str, header: Header, blocks: Iterator[Lines]) -> Iterator[Chunk]:
    """The rows in the lines after the header. There is always a first chunk."""
    line, held = header.lines + 1, b""
    for number, block in enumerate(blocks):
        text = held + (_single_spaces(block.text) if header.runs else block.text)
        if number and not (text or block.truncated):
            continue
        end = len(text) if block.last else before_open_footer(text)
        chunk, held, count = parse_block(source, header, block._replace(text=text[:end]), line)
        chunk.skipped["line of units"] += header.units and not number
        yield chunk
        held, line = held + text[end:], line + count


def parse_block(source: str, header: Header, block: Lines, line: int) -> tuple[Chunk, bytes, int]:
    """The rows of a block that starts at `line`, the lines left for the next, and how many not."""
    count = int(np.count_nonzero(np.frombuffer(block.text, np.uint8) == ord("\n")))
    try:
        parsed = _parse(header, block, count)
    except pa.ArrowInvalid as error:
        raise DataError(f"{source}: cannot be read from line {line} on ({error})") from error
    non_rows = _non_rows(header, parsed, block.text)
    if block.truncated:
        parsed.faults[count] = "the file is truncated here"
    chunk = _chunk(source, header, parsed, non_rows, line)
    chunk.dialect = Dialect(header.separator, ".,"[header.decimal_comma], header.named)
    return chunk, parsed.held, count - parsed.held.count(b"\n")


def _single_spaces(text: bytes) -> bytes:
    if b'"' in text:
        text = re.sub(rb'("[^"\n]*")|( ) +', rb"\1\2", text)
    else:
        while b"  " in text:
            text = text.replace(b"  ", b" ")
    return text.replace(b" \n", b"\n").replace(b"\n ", b"\n").removeprefix(b" ")


def _non_rows(header: Header, parsed: _Parsed, text: bytes) -> dict[int, str]:
    """By line, the records that are no rows though they may have a row's cells, with the reason."""
    marks = filter(None, [header.comment, FOOTER_START])
    marked = any(pc.starts_with(parsed.arrays[0], mark).true_count for mark in marks)
    if not (marked or parsed.odd or parsed.faults):
        return {}
    lines, starts = text.decode().split("\n"), {*parsed.lines.tolist(), *parsed.odd, *parsed.faults}
    non_rows = {at: "comment line" for at in starts if is_comment(lines[at], header.comment)}
    return non_rows | {at: "summary line" for at in footer_lines(lines) if at in starts}


def _parse(header: Header, block: Lines, count: int) -> _Parsed:
    arrays, odd = _cells(header, block.text)
    starts, faults, held = np.arange(count), {}, b""
    final = block.text[block.text.rfind(b"\n", 0, -1) + 1 : -1].decode()
    if len(arrays[0]) + len(odd) < count or is_open(final, header.separator, header.quote):
        # Not a record per line: some are empty, or a quote reaches past the end of one.
        lines = block.text.decode().split("\n")[:-1]
        found = [*records(lines, header.separator, header.quote, len(arrays), block.last)]
        if any(waiting := lines[found[-1].stop if found else 0 :]):
            held = "\n".join([*waiting, ""]).encode()
        faults = {r.start: "a stray quote is not closed" for r in found if r.unclosed}
        sound = [record for record in found if not record.unclosed]
        starts = np.array([record.start for record in sound], int)
        if held or len(sound) < len(found):
            text = "".join("\n".join(lines[start:stop]) + "\n" for start, stop, _ in sound)
            arrays, odd = _cells(header, text.encode())
    by_line = {int(starts[row.number - 1]): row for row in odd}
    return _Parsed(
        arrays, np.delete(starts, [row.number - 1 for row in odd]), by_line, faults, held
    )


def _cells(header: Header, text: bytes) -> tuple[list[pa.Array], list[csv.InvalidRow]]:
    odd: list[csv.InvalidRow] = []

    def on_odd_row(row: csv.InvalidRow) -> str:
        odd.append(row)
        return "skip"

    # The parser is faster when it need not look for quotes.
    quote = header.quote if header.quote.encode() in text else ""
    positions = [str(at) for at in range(len(header.names))]
    table = csv.read_csv(
        pa.BufferReader(text or b"\n"),
        csv.ReadOptions(column_names=positions, use_threads=False, block_size=len(text) + 1),
        csv.ParseOptions(
            delimiter=header.separator, quote_char=quote or False, invalid_row_handler=on_odd_row
        ),
        csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(positions, pa.string()),
            null_values=header.unset,
            strings_can_be_null=True,
        ),
    )
    return [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table], odd


def _chunk(
    source: str, header: Header, parsed: _Parsed, non_rows: dict[int, str], first_line: int
) -> Chunk:
    arrays, lines, faults = parsed.arrays, parsed.lines, parsed.faults
    skipped: Counter[str] = Counter()
    for line, row in parsed.odd.items():
        if not row.text.strip(f' \t\r"{header.separator}'):
            skipped["blank line"] += 1
        else:
            faults[line] = (
                f"the header has {row.expected_columns} cells and this line {row.actual_columns}"
            )
    blank, repeats = _blank_rows_and_headers(source, header, arrays)
    non_rows |= dict.fromkeys(lines[repeats].tolist(), "repeated header")
    skipped.update(non_rows.values())
    blank_lines, names = np.setdiff1d(lines[blank], [*non_rows]), header.names
    if not header.quote and "   " in names[-1]:
        # IoT-23 appends its labels to a Zeek log with three spaces, not a tab.
        names, last = names[:-1] + names[-1].split("   "), names[-1].split("   ")
        parts = pc.extract_regex(
            arrays.pop(), " +".join(rf"(?P<c{at}>\S+)" for at in range(len(last)))
        )
        arrays += [
            pc.if_else(pc.is_in(p, pa.array(header.unset)), None, p) for p in parts.flatten()
        ]
    if header.decimal_comma:
        for name, array in zip(names, arrays, strict=True):
            faults |= {int(lines[row]): why for row, why in _thousands(name, array).items()}
        arrays = [*map(_decimal_points, arrays)]
    faults = {line: why for line, why in faults.items() if line not in non_rows}
    if faults or non_rows:
        # A broken line keeps its place, as a row of nulls.
        kept = np.union1d(lines[~np.isin(lines, [*non_rows])], np.array([*faults], int))
        rows = pa.array(np.searchsorted(lines, kept), mask=np.isin(kept, [*faults]))
        arrays, lines = [array.take(rows) for array in arrays], kept
    chunk = Chunk.of(source, names, arrays)
    chunk.skipped, chunk.blank = skipped, np.searchsorted(lines, blank_lines)
    chunk.faults = {
        int(np.searchsorted(lines, line)): f"line {first_line + line}: {faults[line]}"
        for line in sorted(faults)
    }
    return chunk


def _blank_rows_and_headers(
    source: str, header: Header, arrays: list[pa.Array]
) -> tuple[np.ndarray, list[int]]:
    """A mask of the rows that are blank, and the positions of those that repeat the header."""

    def plain(array: pa.Array) -> pa.Array:
        return pc.ascii_lower(pc.ascii_trim_whitespace(array)).fill_null("")

    names = pa.array([name.strip().lower() for name in header.names if name.strip()], pa.string())
    named = max(at for at, name in enumerate(header.names) if name.strip() or not at)
    probe = plain(arrays[named])
    blank = pc.equal(probe, "")
    for array in arrays:
        if blank.true_count:
            blank = pc.and_(blank, pc.equal(plain(array), ""))
    # A class may well be called like a column, so a second cell has to be a name too.
    suspects = pc.is_in(probe, names)
    if suspects.true_count:
        suspects = pc.and_(suspects, pc.is_in(plain(arrays[named - 1]), names))
    keys, repeats = [plain_key(name) for name in header.names], []
    for row in pc.indices_nonzero(suspects).to_pylist() if header.named else ():
        found = [plain_key(array[row].as_py() or "") for array in arrays]
        if found == keys:
            repeats.append(row)
        elif sorted(found) == sorted(keys):
            raise DataError(
                f"{source}: a second header has another column order; split the file there"
            )
    return blank.to_numpy(zero_copy_only=False), repeats


def _thousands(name: str, array: pa.Array) -> dict[int, str]:
    grouped = pc.match_substring_regex(array, r"^\s*-?[1-9]\d{0,2}\.\d{3}\s*$")
    return {
        row: f"{array[row].as_py()!r} in column {name.strip()!r} is ambiguous beside decimal "
        "commas, as it may have a thousands separator"
        for row in pc.indices_nonzero(grouped).to_pylist()
    }


def _decimal_points(array: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(array, r"^\s*(-?\d+),(\d+([eE][-+]?\d+)?)\s*$", r"\1.\2")
