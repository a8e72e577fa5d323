"""Read the files of a source, chunk by chunk, into a table."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from ids_mlflow._utils import cache
from ids_mlflow._utils.console import progress
from ids_mlflow._utils.parallel import ordered_map
from ids_mlflow.datasets.catalog import DATASETS
from ids_mlflow.datasets.dataset import Dataset
from ids_mlflow.datasets.source import Source
from ids_mlflow.errors import DataError
from ids_mlflow.preprocessing.sampling import Reservoir, Rows
from ids_mlflow.preprocessing.table import ROW_FIELDS, Column, Table
from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.readers.limits import MAX_CLASSES, MAX_DISTINCT_WORDS
from ids_mlflow.schema.cells import Numbers, as_rows, read_words
from ids_mlflow.schema.columns import column_key
from ids_mlflow.schema.labels import too_many_classes
from ids_mlflow.schema.reading import read_chunks
from ids_mlflow.schema.schema import Reading, Schema, find_schema
from ids_mlflow.schema.times import read_times
from ids_mlflow.stored.state import write_record


def load_table(source: Source, reading: Reading = Reading()) -> Table:
    """The source's table, read once and cached."""
    names = [Path(file.path).name for file in source.files]
    name = cache.name_of("table", source.dataset, source.digest, names, asdict(reading))
    return Table(cache.entry(name, partial(_build, source, reading)))


def _build(source: Source, reading: Reading, folder: Path) -> None:
    dataset, files = DATASETS[source.dataset], source.flow_files()
    schema = find_schema(files, dataset, reading)
    builder = _Builder(dataset, schema, reading, {})
    builder.write(files, folder)
    # The first cells of a column can mislead: a stray word may come before any number.
    if (kinds := builder.kinds_by_majority()) != builder.is_text:
        builder = _Builder(dataset, schema, reading, kinds)
        builder.write(files, folder)
    builder.refuse_words_for_numbers()


class _Builder:
    def __init__(
        self, dataset: Dataset, schema: Schema, reading: Reading, is_text: dict[str, bool]
    ) -> None:
        self.dataset, self.schema, self.reading, self.is_text = dataset, schema, reading, is_text
        self.vocabularies: dict[str, dict[str, int]] = {key: {} for key in schema.stored}
        # Cells of each kind, by the role of their file and their column.
        self.numbers: Counter[tuple[str, str]] = Counter()
        self.words: Counter[tuple[str, str]] = Counter()
        self.skipped: Counter[str] = Counter()
        self.stray_words: Counter[str] = Counter()
        self.label_numbers: dict[str, int] = {}
        self.spellings: Counter[str] = Counter()
        self.times: list[pa.Array] = []
        self.rows_read = 0

    def write(self, files: list[tuple[FlowFile, str]], folder: Path) -> None:
        size = self.reading.max_rows
        reservoir = Reservoir(size, self.reading.seed) if size else None
        fields = ["values", *ROW_FIELDS, "position"]
        with ExitStack() as stack, progress("Reading", unit=" rows", unit_scale=True) as bar:
            streams = {name: stack.enter_context((folder / name).open("wb")) for name in fields}

            def store(rows: Rows) -> None:
                for name, stream in streams.items():
                    stream.write(rows[name].data)

            for number, (file, role) in enumerate(files):
                labelled = 0
                for rows in ordered_map(partial(self._convert, number, role), read_chunks(file)):
                    (reservoir.add if reservoir and role == "train" else store)(rows)
                    labelled += len(rows["label"])
                    bar.update(len(rows["label"]))
                if not labelled:
                    raise DataError(f"{file.name}: no row has a label")
            if reservoir:
                store(reservoir.sample())
        positions = np.fromfile(folder / "position", np.int64)
        (folder / "position").unlink()
        self.skipped["not sampled (max_rows)"] = self.spellings.total() - len(positions)
        if key := self.schema.time:
            cells = pa.chunked_array(self.times).combine_chunks()
            times = read_times(
                cells, self.schema.names[key], self.dataset, self.reading.time_format
            )
            np.save(folder / "times.npy", times[positions])
        write_record("Table", folder / "table", self._description(files))

    def kinds_by_majority(self) -> dict[str, bool]:
        return {
            key: self.words["train", key] > self.numbers["train", key]
            if self.words["train", key] or self.numbers["train", key]
            else is_text
            for key, is_text in self.is_text.items()
        }

    def refuse_words_for_numbers(self) -> None:
        for (role, key), words in self.words.items():
            if role != "train" and not self.is_text[key] and words > self.numbers[role, key]:
                raise DataError(
                    f"{role}_data: column {self.schema.names[key]!r} holds words where training "
                    "has numbers; write it the same way, or drop it"
                )

    def _convert(self, file: int, role: str, chunk: Chunk) -> Rows:
        chunk.refuse_faults()
        label = self._labels(chunk)
        rows = {
            "values": as_rows([self._column(chunk, key, role) for key in self.schema.stored]),
            "label": label,
            "file": np.full(len(chunk), file, ROW_FIELDS["file"]),
            "row": chunk.rows.astype(ROW_FIELDS["row"]),
            "position": np.arange(len(chunk), dtype=np.int64) + self.rows_read,
        }
        self.rows_read += len(chunk)
        if key := self.schema.time:
            if key not in chunk.cells:
                raise DataError(f"{chunk.source}: has no time column {self.schema.names[key]!r}")
            self.times.append(chunk.cells[key].cast(pa.large_string()))
        self.skipped += chunk.skipped + Counter({"no label": int((label < 0).sum())})
        return (
            {name: array[label >= 0] for name, array in rows.items()} if (label < 0).any() else rows
        )

    def _labels(self, chunk: Chunk) -> np.ndarray:
        labels, which = self.schema.label.read(chunk, self.dataset)
        numbers = np.full(len(labels), -1, ROW_FIELDS["label"])
        for at, count in enumerate(np.bincount(which, minlength=len(labels)).tolist()):
            if count and (label := labels[at]):
                numbers[at] = self.label_numbers.setdefault(
                    label.casefold(), len(self.label_numbers)
                )
                self.spellings[label] += count
        if len(self.label_numbers) > MAX_CLASSES:
            raise too_many_classes(self.schema.names[self.schema.label.key])
        return numbers[which]

    def _column(self, chunk: Chunk, key: str, role: str) -> Numbers:
        cells = chunk.cells[key]
        if key not in self.is_text:
            first = Numbers.of(cells)
            if not (first.words or first.count) or role != "train":
                return Numbers(np.full(len(cells), np.nan))  # all blank so far
            self.is_text[key] = first.words > first.count
        if self.is_text[key]:
            # A look at some cells is enough to notice numbers, and a failed cast is slow.
            weight = len(cells) // 64 + 1
            numbers = Numbers.of(cells[::weight])
            column = read_words(cells, self.vocabularies[key], MAX_DISTINCT_WORDS)
        else:
            weight = 1
            column = numbers = Numbers.of(cells)
            self.stray_words[chunk.names[key]] += numbers.words
            for row in numbers.dressed_rows:
                raise DataError(
                    f"{chunk.place(key, row)}: {cells[row].as_py()!r} is ambiguous as a number; "
                    "write numbers plainly, without units or thousands separators, or drop the "
                    "column"
                )
        self.numbers[role, key] += numbers.count * weight
        self.words[role, key] += numbers.words * weight
        return column

    def _description(self, files: list[tuple[FlowFile, str]]) -> dict[str, object]:
        names, kept = self.schema.names, set(map(column_key, self.reading.keep))
        left_out = dict(self.schema.left_out)
        for key in self.schema.stored:
            if key not in self.is_text:
                left_out[key] = "no values"
            elif len(self.vocabularies[key]) >= MAX_DISTINCT_WORDS and key not in kept:
                left_out[key] = f"over {MAX_DISTINCT_WORDS:,} different texts"
        usual = {label.casefold(): label for label, _ in reversed(self.spellings.most_common())}
        return {
            "dataset": self.dataset.name,
            "columns": [
                vars(
                    Column(
                        key, names[key], self.vocabularies[key] if self.is_text.get(key) else None
                    )
                )
                for key in self.schema.stored
            ],
            "label_column": names[self.schema.label.key],
            "labels": [usual[key] for key in self.label_numbers],
            "files": [file.name for file, _ in files],
            "roles": [role for _, role in files],
            "identifiers": self.schema.identifiers,
            "left_out": {names[key]: why for key, why in left_out.items()}
            | self.schema.passed_over,
            "skipped": dict(+self.skipped),
            "stray_words": dict(+self.stray_words),
        }
