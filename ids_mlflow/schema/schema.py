"""Decide, from the first rows of the files, what each column is for."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from ids_mlflow.datasets.dataset import Dataset
from ids_mlflow.errors import DataError, SettingsError, listing
from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.schema.columns import column_key, find_columns
from ids_mlflow.schema.identifiers import TIMESTAMP, identifier_by_content, identifier_by_name
from ids_mlflow.schema.labels import LabelColumn
from ids_mlflow.schema.reading import first_chunk


@dataclass(frozen=True)
class Reading:
    """The settings that decide what a table holds."""

    label: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    max_rows: int | None = None
    seed: int = 0
    with_times: bool = False
    time_column: str | None = None
    time_format: str | None = None


@dataclass
class Schema:
    names: dict[str, str]
    label: LabelColumn
    time: str | None
    stored: list[str]
    identifiers: list[str]
    left_out: dict[str, str]  # by key, with the reason
    passed_over: dict[str, str]  # by name: what the reader has left out already


def find_schema(files: list[tuple[FlowFile, str]], dataset: Dataset, reading: Reading) -> Schema:
    head = first_chunk(files[0][0])
    published = {column_key(name): at for at, name in enumerate(dataset.columns)}
    # By column, how many rows speak for each kind of identifier, or for none.
    votes: dict[str, Counter[str | None]] = defaultdict(Counter)
    headers = []
    for chunk in chain([head], (first_chunk(file) for file, _ in files[1:])):
        headers.append(chunk.names)
        for key, cells in chunk.cells.items():
            if key not in published:
                kind = identifier_by_content(chunk.names[key], cells)
                votes[key][kind] += len(cells) - cells.null_count
    names = {key: name for header in reversed(headers) for key, name in header.items()}
    dropped = find_columns(reading.drop, names, "drop")
    kept = find_columns(reading.keep, names, "keep")
    label = LabelColumn.require(head, reading.label, dropped)
    if label.key in kept:
        raise SettingsError(f"keep: {names[label.key]!r} is the label, so it cannot be a feature")

    ignored = {column_key(name): reason for name, reason in dataset.ignored.items()}
    identifiers = {
        key: reason
        for key in names.keys() - {label.key, *published, *ignored}
        if (reason := identifier_by_name(names[key]) or votes[key].most_common(1)[0][0])
    }
    reasons = {
        key: why for key, why in (ignored | identifiers).items() if key in names and key not in kept
    }
    left_out = reasons | dict.fromkeys(dropped, "named in drop")

    stored = [key for key in head.names if key != label.key and key not in left_out]
    for (file, role), header in zip(files, headers, strict=True):
        # A column that only some training files have would tell which file a flow is from.
        lacking = [key for key in stored if key not in header]
        needed = [names[key] for key in lacking if key != "difficulty" and key != label.flag]
        if needed and (role != "train" or 2 * len(lacking) > len(stored)):
            raise DataError(
                f"{file.name} lacks the columns {listing(needed)} of {head.source}; "
                "leave them out with drop=, or give files of one layout"
            )
        left_out |= dict.fromkeys(lacking, f"not in {file.name}")
        stored = [key for key in stored if key in header]
    for key in names.keys() - head.names.keys() - left_out.keys():
        left_out[key] = f"not in {head.source}"
    if not stored:
        raise DataError(f"{head.source}: no column is left as a feature; name some with keep=")
    # The order of a file's columns must not change the images.
    stored.sort(key=lambda key: (published.get(key, len(published)), key))
    time = _time_column(head, identifiers, reading) if reading.with_times else None
    if time in stored and time not in kept:
        stored.remove(time)
        left_out[time] = TIMESTAMP
    return Schema(
        names,
        label,
        time,
        stored,
        sorted(identifiers),
        dict(sorted(left_out.items())),
        head.passed_over,
    )


def _time_column(head: Chunk, identifiers: dict[str, str], reading: Reading) -> str:
    if reading.time_column:
        return find_columns([reading.time_column], head.names, "time_column")[0]
    times = [key for key in head.names if identifiers.get(key) == TIMESTAMP]
    starts = [key for key in times if not re.search("end|stop|last|^ltime$|^te$", key)] or times
    if len(starts) != 1:
        found = f"several ({listing(head.names[key] for key in starts)})" if starts else "none"
        raise DataError(
            f"split=time needs one time column and {head.source} has {found}; set time_column"
        )
    return starts[0]
