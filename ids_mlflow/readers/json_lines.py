"""Read JSON lines, such as Zeek's JSON logs and the flow events of Suricata's eve.json.

Arrow parses the lines that fit the fields seen so far. Where some do not, Python parses each by
itself, and the fields are learned anew. Arrow is never left to find them: it would take dates for
timestamps, and has no bound on their number.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from ids_mlflow.errors import DataError
from ids_mlflow.readers.chunk import Chunk, check_width
from ids_mlflow.readers.limits import MAX_NESTING
from ids_mlflow.readers.lines import Lines
from ids_mlflow.readers.nested import flat_arrays, flat_record, is_plain_list, record_columns

_LINES_PER_CHUNK = 1 << 14
_FIRST_LINES = 200
_EVENT_TYPE = r'"event_type"\s*:\s*"(?P<type>\w{1,40})"'
# Suricata puts an event's details under the name of its type, unlike others with such a field.
_EVE = re.compile(rf'{_EVENT_TYPE}.{{0,2000}}?"(?P=type)("\s*:\s*\{{|\.\w)')
_UNSET = pa.array(["", "-"])  # as in delimited text


class _Parser:
    def __init__(self, source: str) -> None:
        self._source = source
        self._schema = pa.schema([])
        self._names: set[str] = set()

    def parse(self, lines: pa.Array) -> tuple[list[tuple[str, pa.Array]], dict[int, str]]:
        """The columns, and by position what is wrong with each broken line."""
        if not self._schema:
            self._one_by_one(lines[:_FIRST_LINES])
        with suppress(pa.ArrowException):
            return self._at_once(lines), {}
        return self._one_by_one(lines)

    def _at_once(self, lines: pa.Array) -> list[tuple[str, pa.Array]]:
        if pc.and_(pc.starts_with(lines, "{"), pc.ends_with(lines, "}")).false_count:
            raise pa.ArrowInvalid
        text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer()
        table = arrow_json.read_json(
            pa.BufferReader(text),
            arrow_json.ReadOptions(use_threads=False, block_size=len(text) + 1),
            arrow_json.ParseOptions(self._schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)
        if len(table) != len(lines):
            raise pa.ArrowInvalid
        arrays = (column.combine_chunks() for column in table.columns)
        return [*flat_arrays(zip(table.column_names, arrays, strict=True))]

    def _one_by_one(self, lines: pa.Array) -> tuple[list[tuple[str, pa.Array]], dict[int, str]]:
        records, flat, faults = [], list[dict](), {}
        for at, line in enumerate(lines.to_pylist()):
            try:
                record = _record(line)
                flat.append(flat_record(record))
                records.append(record)
                self._names.update(flat[-1])
            except (ValueError, RecursionError) as error:
                flat.append({})
                deep = isinstance(error, RecursionError)
                faults[at] = f"nested deeper than {MAX_NESTING}" if deep else "no whole JSON object"
            check_width(self._source, len(self._names))
        self._learn(records)
        return [*record_columns(self._source, flat).items()], faults

    def _learn(self, records: list[dict]) -> None:
        with suppress(pa.ArrowException, OverflowError):
            if records:
                schema = pa.schema(_readable(pa.infer_type(records)))
                known, self._schema = self._schema, schema  # stays, if the two disagree
                self._schema = pa.unify_schemas([known, schema], promote_options="permissive")


class JsonParser:
    """A row's number is that of its line."""

    def __init__(self, source: str) -> None:
        self.line, self._source, self._fields, self._eve = 1, source, _Parser(source), False

    def parse(self, block: Lines) -> Iterator[Chunk]:
        source, line = self._source, self.line
        if line == 1 and block.text:
            _refuse_documents(source, block.text)
        lines = pc.split_pattern(pa.array([block.text], pa.string()), "\n").flatten()[:-1]
        lines = pc.ascii_trim_whitespace(lines)
        self._eve = self._eve or any(_EVE.search(text[:4000]) for text in lines[:20].to_pylist())
        self.line += len(lines)
        for start in range(0, len(lines), _LINES_PER_CHUNK):
            part = lines[start : start + _LINES_PER_CHUNK]
            yield _chunk(source, self._fields, part, line + start, self._eve)
        if block.truncated:
            faults = {0: f"line {self.line}: the file is truncated here"}
            yield Chunk(source, {}, {}, np.array([self.line]), faults=faults, sparse=True)


def _chunk(source: str, parser: _Parser, lines: pa.Array, first_line: int, eve: bool) -> Chunk:
    kept = pc.not_equal(lines, "")
    skipped = Counter({"blank line": kept.false_count})
    if eve:
        types = pc.ascii_lower(pc.extract_regex(lines, _EVENT_TYPE).flatten()[0])
        # A line that broke off may have a flow glued to it.
        single = pc.equal(pc.count_substring_regex(lines, '"event_type"'), 1)
        other = pc.and_(pc.and_(single, pc.ends_with(lines, "}")), pc.not_equal(types, "flow"))
        other = other.fill_null(False)
        skipped.update(f"{name} event" for name in types.filter(other).to_pylist())
        kept = pc.and_not(kept, other)
    columns, faults = parser.parse(lines.filter(kept)) if kept.true_count else ([], {})
    columns = [(name, _cells(array)) for name, array in columns]
    columns = [(name, array) for name, array in columns if array.null_count < len(array)]
    chunk = Chunk.of(source, [name for name, _ in columns], [array for _, array in columns])
    chunk.rows = first_line + np.flatnonzero(kept.to_numpy(zero_copy_only=False))
    chunk.faults = {at: f"line {chunk.rows[at]}: {why}" for at, why in faults.items()}
    chunk.skipped, chunk.sparse = +skipped, True
    return chunk


def _cells(array: pa.Array) -> pa.Array:
    if array.type == pa.bool_():
        return array.cast(pa.string())
    if array.type == pa.string() and (unset := pc.is_in(array, _UNSET)).true_count:
        return pc.if_else(unset, None, array)
    return array


def _record(line: str) -> dict:
    record = json.loads(line)
    if not isinstance(record, dict):
        raise ValueError
    if "\\u" in line:
        json.dumps(record, ensure_ascii=False).encode()  # fails on half a surrogate pair
    return record


def _readable(struct: pa.DataType) -> list[pa.Field]:
    """The fields that Arrow reads as Python does. What was only ever unset is taken for text."""
    guesses = {pa.null(): pa.string(), pa.list_(pa.null()): pa.list_(pa.string())}
    fields = []
    for field in struct:
        kind = guesses.get(field.type, field.type)
        if pa.types.is_struct(kind):
            fields.append(field.with_type(pa.struct(_readable(kind))))
        elif is_plain_list(kind) or not pa.types.is_nested(kind):
            fields.append(field.with_type(kind))
    return fields


def _refuse_documents(source: str, head: bytes) -> None:
    lines = [line.rstrip() for line in head.strip().split(b"\n", 20)[:20]]
    whole = [line for line in lines if line.startswith(b"{") and line.endswith(b"}")]
    document = lines[0].startswith(b"[") or (len(lines) > 1 and not whole)
    if len(lines) == len(whole) == 1:  # perhaps a whole table, by columns or under one name
        with suppress(ValueError, RecursionError):
            document = all(isinstance(v, dict | list) for v in json.loads(whole[0]).values())
    if document:
        raise DataError(
            f"{source}: JSON, but not one flow per line; convert an array with jq -c '.[]', "
            "indented objects with jq -c ., or a data frame with to_json(orient='records', "
            "lines=True)"
        )
