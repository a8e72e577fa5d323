"""Flatten nested values by one rule for JSON, Parquet and data frames.

An object's fields become columns with dotted names. A list becomes text with commas between its
items, as in Zeek's TSV logs, and an empty one is unset.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ids_mlflow.readers.chunk import check_width
from ids_mlflow.readers.limits import MAX_NESTING

_LISTS = list, tuple, set, np.ndarray
NESTED = dict, bytes, *_LISTS


def flat_record(record: dict, prefix: str = "", depth: int = 1) -> dict[str, Any]:
    """
    >>> flat_record({"flow": {"age": 5}, "vlan": [7, 8], "tags": []})
    {'flow.age': 5, 'vlan': '7,8', 'tags': None}
    """
    if depth > MAX_NESTING:
        raise RecursionError
    flat = {}
    for name, value in record.items():
        if isinstance(value, np.ndarray):
            value = value.tolist()  # MLflow also wraps single values so
        if not isinstance(value, NESTED):
            flat[f"{prefix}{name}"] = value
        elif isinstance(value, dict) and value:
            flat |= flat_record(value, f"{prefix}{name}.", depth + 1)
        else:
            flat[f"{prefix}{name}"] = _text(value) if len(value) else None
    return flat


def record_columns(source: str, records: list[dict[str, Any]]) -> dict[str, pa.Array]:
    """The columns that some flat record sets. One of mixed types is text."""
    rows, values = defaultdict[str, list[int]](list), defaultdict[str, list[Any]](list)
    for row, record in enumerate(records):
        for name, value in record.items():
            if value is not None:
                rows[name].append(row)
                values[name].append(value)
    check_width(source, len(rows))
    columns = {}
    for name, set_rows in rows.items():
        places = np.full(len(records), -1)
        places[set_rows] = np.arange(len(set_rows))
        columns[name] = _array(values[name]).take(pa.array(places, mask=places < 0))
    return columns


def flat_arrays(columns: Iterable[tuple[str, pa.Array]]) -> Iterator[tuple[str, pa.Array]]:
    for name, array in columns:
        if isinstance(array, pa.ExtensionArray):
            array = array.storage
        if pa.types.is_dictionary(array.type) and _is_binary(array.type.value_type):
            array = array.dictionary_decode()
        if pa.types.is_struct(array.type):
            names = (f"{name}.{field.name}" for field in array.type)
            yield from flat_arrays(zip(names, array.flatten(), strict=True))
        elif pa.types.is_nested(array.type) or _is_binary(array.type):
            yield name, _texts(array)
        else:
            yield name, array


def is_plain_list(kind: pa.DataType) -> bool:
    """Whether Arrow writes the items of such a list as we do."""
    return pa.types.is_list(kind) and kind.value_type in (pa.string(), pa.int64())


def _is_binary(kind: pa.DataType) -> bool:
    return "binary" in str(kind) and not pa.types.is_dictionary(kind)


def _texts(array: pa.Array) -> pa.Array:
    if is_plain_list(array.type) and not array.flatten().null_count:
        joined = pc.binary_join(array.cast(pa.list_(pa.string())), ",")
        return pc.if_else(pc.equal(pc.list_value_length(array), 0), None, joined)
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return array.cast(pa.string())  # bytes that are UTF-8
    return pa.array([_text(cell) if cell else None for cell in array.to_pylist()], pa.string())


def _array(values: list[Any]) -> pa.Array:
    if set(map(type, values)) in ({str}, {bool}, {int}, {float}, {int, float}):
        with suppress(OverflowError, pa.ArrowInvalid):  # numbers past 64 bits
            return pa.array(values)
    return pa.array(map(_text, values), pa.string())


def _text(value: Any) -> str:
    if isinstance(value, _LISTS):
        return ",".join("-" if item is None else _text(item) for item in value)
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_text)
    if isinstance(value, bytes):
        with suppress(UnicodeDecodeError):
            return value.decode()
        return value.hex()
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)
