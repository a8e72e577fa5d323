"""Read CSV, TSV, ARFF and Zeek logs, a block of lines at a time."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ids_mlflow.datasets.chunk import Chunk
from ids_mlflow.datasets.columns import column_key
from ids_mlflow.datasets.files import FlowFile
from ids_mlflow.datasets.header import Header, find_header
from ids_mlflow.datasets.limits import MAX_LINE_BYTES
from ids_mlflow.errors import DataError


def read_text(file: FlowFile) -> Iterator[Chunk]:
    blocks = _whole_lines(file)
    head = next(blocks, b"").decode()
    header = find_header(file.name, head)
    body = "".join(head.split("\n", header.lines)[header.lines :]).encode()
    line = header.lines + 1
    for block in chain([body], blocks):
        chunk = _parse(file.name, header, block, line)
        chunk.skipped["line of units"] += header.units and block is body
        yield chunk
        line += _line_ends(block)


def _line_ends(block: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def _whole_lines(file: FlowFile) -> Iterator[bytes]:
    """Blocks of valid UTF-8 with Unix line ends, each ending where a row does."""
    rest = b""
    for block in file.blocks():
        block = rest + block
        if b"\r" in block:
            # A final CR waits for the LF that may open the next block.
            block = block[:-1].replace(b"\r\n", b"\n").replace(b"\r", b"\n") + block[-1:]
        end = _end_of_last_row(block)
        if (block.find(b"\n") if end else len(block)) > MAX_LINE_BYTES:
            raise DataError(
                f"{file.name}: a line is longer than {MAX_LINE_BYTES >> 20} MB, the limit"
            )
        rest = block[end:]
        if end:
            yield _valid(block[:end])
    if rest:
        yield _valid(rest)


def _end_of_last_row(block: bytes) -> int:
    end = last = block.rfind(b"\n") + 1
    quotes = block.count(b'"', 0, end) if b'"' in block else 0
    while quotes % 2 and end:  # that line end is within a quoted cell
        start = block.rfind(b"\n", 0, end - 1) + 1
        quotes -= block.count(b'"', start, end)
        end = start
    return end or last


def _valid(block: bytes) -> bytes:
    return block if block.isascii() else block.decode("utf-8-sig", errors="replace").encode()


def _parse(source: str, header: Header, block: bytes, first_line: int) -> Chunk:
    skipped: Counter[str] = Counter()
    broken: list[csv.InvalidRow] = []

    def on_odd_row(row: csv.InvalidRow) -> str:
        if not row.text.strip(f' \t\r"{header.separator}'):
            skipped["blank line"] += 1
        elif row.text.startswith("#" if header.quote != "'" else "%"):
            skipped["comment line"] += header.quote == '"'  # in Zeek and ARFF they are no surprise
        else:
            broken.append(row)
            return "error"
        return "skip"

    # The parser is faster when it need not look for quotes.
    quote = header.quote if header.quote.encode() in block else ""
    positions = [str(at) for at in range(len(header.names))]
    try:
        table = csv.read_csv(
            pa.BufferReader(block or b"\n"),
            csv.ReadOptions(column_names=positions, use_threads=False, block_size=len(block) + 1),
            csv.ParseOptions(
                delimiter=header.separator,
                quote_char=quote or False,
                invalid_row_handler=on_odd_row,
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(positions, pa.string()),
                null_values=["", "-"],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid as error:
        if not broken:
            raise DataError(
                f"{source}: cannot be read from line {first_line} on ({error})"
            ) from error
        row = broken[0]
        line = first_line + (b"\n" + block + b"\n").partition(f"\n{row.text}\n".encode())[0].count(
            b"\n"
        )
        raise DataError(
            f"{source}, line {line}: the header has {row.expected_columns} cells and this line "
            f"{row.actual_columns}; the file is truncated or the line is broken"
        ) from error
    arrays = [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table
    ]
    if quote and len(table) < _line_ends(block):
        _check_quotes(source, header, arrays)
    arrays = _only_flows(source, header, arrays, skipped)
    names = header.names
    if not header.quote and "   " in names[-1]:
        # IoT-23 appends its labels to a Zeek log with three spaces, not a tab.
        names, last = names[:-1] + names[-1].split("   "), names[-1].split("   ")
        parts = pc.extract_regex(
            arrays.pop(), " +".join(rf"(?P<c{at}>\S+)" for at in range(len(last)))
        )
        arrays += parts.flatten()
    if header.decimal_comma:
        arrays = [_decimal_points(source, *column) for column in zip(names, arrays, strict=True)]
    chunk = Chunk.of(source, names, arrays)
    chunk.skipped = skipped
    return chunk


def _check_quotes(source: str, header: Header, arrays: list[pa.Array]) -> None:
    """Two stray quotes in a column make one cell of all the rows between them."""
    for name, array in zip(header.names, arrays, strict=True):
        for cell in array.filter(pc.match_substring(array, "\n")).to_pylist():
            if cell.count(header.separator) == cell.count("\n") * (len(arrays) - 1):
                raise DataError(
                    f"{source}, column {name.strip()!r}: a stray quote before {cell[:30]!r} "
                    "swallows the rows after it; remove or double it"
                )


def _only_flows(
    source: str, header: Header, arrays: list[pa.Array], skipped: Counter[str]
) -> list[pa.Array]:
    """Without the rows that are blank or repeat the header."""

    def plain(array: pa.Array) -> pa.Array:
        return pc.ascii_lower(pc.ascii_trim_whitespace(array)).fill_null("")

    names = pa.array([name.strip().lower() for name in header.names if name.strip()])
    named = max(at for at, name in enumerate(header.names) if name.strip() or not at)
    probe = plain(arrays[named])
    blank = pc.equal(probe, "")
    for array in arrays:
        if blank.true_count:
            blank = pc.and_(blank, pc.equal(plain(array), ""))
    keep = ~blank.to_numpy(zero_copy_only=False)
    skipped["blank line"] += blank.true_count
    # A class may well be called like a column, so a second cell has to be a name too.
    suspects = pc.is_in(probe, names)
    if suspects.true_count:
        suspects = pc.and_(suspects, pc.is_in(plain(arrays[named - 1]), names))
    keys = [column_key(name) for name in header.names]
    for row in pc.indices_nonzero(suspects).to_pylist():
        found = [column_key(array[row].as_py() or "") for array in arrays]
        if found == keys:
            keep[row] = False
            skipped["repeated header"] += 1
        elif sorted(found) == sorted(keys):
            raise DataError(
                f"{source}: a second header has another column order; split the file there"
            )
    return arrays if keep.all() else [array.filter(pa.array(keep)) for array in arrays]


def _decimal_points(source: str, name: str, array: pa.Array) -> pa.Array:
    grouped = array.filter(pc.match_substring_regex(array, r"^\s*-?[1-9]\d{0,2}\.\d{3}\s*$"))
    if len(grouped):
        raise DataError(
            f"{source}, column {name.strip()!r}: {grouped[0].as_py()!r} is ambiguous beside "
            "decimal commas; save the file without thousands separators"
        )
    return pc.replace_substring_regex(array, r"^\s*(-?\d+),(\d+([eE][-+]?\d+)?)\s*$", r"\1.\2")
