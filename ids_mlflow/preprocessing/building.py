"""Read the files of a source, chunk by chunk, into a table."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from ids_mlflow._utils import cache
from ids_mlflow._utils.console import progress
from ids_mlflow._utils.parallel import ordered_map
from ids_mlflow.datasets.source import Source
from ids_mlflow.errors import DataError, listing
from ids_mlflow.preprocessing.sampling import Reservoir, Rows
from ids_mlflow.preprocessing.table import ROW_FIELDS, Column, Table
from ids_mlflow.readers.capture import exporter_of
from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.readers.limits import MAX_LABELS
from ids_mlflow.schema.cells import as_rows
from ids_mlflow.schema.classes import BENIGN_CLASS
from ids_mlflow.schema.context import NEEDED, Context
from ids_mlflow.schema.label_reader import LabelReader, too_many_labels, worded_columns
from ids_mlflow.schema.labels import label_key
from ids_mlflow.schema.names import TIMESTAMP
from ids_mlflow.schema.reading import read_chunks
from ids_mlflow.schema.schema import FLAG, LABEL, NUMBER, TEXT, TIME, Schema
from ids_mlflow.schema.stated import Stated
from ids_mlflow.schema.survey import Findings, Survey, first_guess
from ids_mlflow.schema.times import read_times
from ids_mlflow.stored.state import write_record


@dataclass(frozen=True)
class Reading:
    """The settings that decide what a table holds."""

    stated: Stated = field(default_factory=Stated)
    max_rows: int | None = None
    seed: int = 0
    with_times: bool = False


def load_table(source: Source, reading: Reading = Reading()) -> Table:
    """The source's table, read once and cached."""
    files = source.flow_files()
    # Folders give Parquet files columns, and label rules may match them.
    by_folder = reading.stated.rules or any("=" in file.path for file in source.files)
    names = [(file.name, by_folder and str(file.path), exporter_of(file)) for file, _ in files]
    said = vars(reading) | {"stated": reading.stated.content}
    name = cache.name_of("table", source.dataset, source.digest, names, said)
    return Table(cache.entry(name, partial(_build, source.dataset, files, reading)))


def _build(dataset: str, files: list[tuple[FlowFile, str]], reading: Reading, folder: Path) -> None:
    """The first rows can mislead. If the whole table shows that they did, it is read again."""
    survey, schema = first_guess(files, reading.stated)
    overruled = frozenset[tuple[str, bool]]()
    while True:
        builder = _Builder(survey, schema, overruled, reading)
        builder.write(files, folder)
        found = survey.conclude()
        if builder.has_read_as(found.schema) and found.overruled == overruled:
            break
        survey, schema, overruled = survey.again(), found.schema, found.overruled
    survey.check(found.schema)
    builder.check(files, found.schema)
    builder.save_times(folder, found.schema)
    write_record("Table", folder / "table", {"dataset": dataset} | builder.describe(files, found))


class _Builder:
    def __init__(
        self,
        survey: Survey,
        schema: Schema,
        overruled: frozenset[tuple[str, bool]],
        reading: Reading,
    ) -> None:
        self.survey, self.schema, self.reading = survey, schema, reading
        stated = reading.stated
        self.classes = replace(stated.classes(survey.layout), vouched=[BENIGN_CLASS])
        self.reader = LabelReader(
            schema,
            self.classes,
            stated.rules,
            worded_columns(schema, stated),
            lambda label, attack: (label_key(label), attack) not in overruled,
        )
        for key in schema.keys(LABEL, FLAG):
            if not schema.columns[key].is_feature:
                survey.profiles.pop(key, None)
        self.skipped: Counter[str] = Counter()
        self.matched: Counter[int] = Counter()
        self.label_numbers: dict[str, int] = {}
        self.spellings: Counter[str] = Counter()
        self.labelled: set[int] = set()  # the files in which some row is
        self.times: list[pa.Array] = []
        self.rows_read = 0

    def write(self, files: list[tuple[FlowFile, str]], folder: Path) -> None:
        size, stated = self.reading.max_rows, self.reading.stated
        reservoir = Reservoir(size, self.reading.seed) if size else None
        fields = ["values", *ROW_FIELDS, "position"]
        with ExitStack() as stack, progress("Reading", unit=" rows", unit_scale=True) as bar:
            streams = {name: stack.enter_context((folder / name).open("wb")) for name in fields}

            def store(rows: Rows) -> None:
                for name, stream in streams.items():
                    stream.write(rows[name].data)

            # One for each role, so that the model gives a test file the same answers by itself.
            contexts = {role: Context(self.schema, strict=True) for _, role in files}
            for number, (file, role) in enumerate(files):
                convert, last = partial(self._convert, file, number, role), 0
                chunks = contexts[role].of_file(read_chunks(file, stated.schema))
                for rows in ordered_map(convert, chunks):
                    last = int(rows["row"].max(initial=last))
                    bar.update(len(rows["row"]))
                    if reservoir and role == "train":
                        reservoir.add(self._labelled(rows) if stated.needs_labels else rows)
                    else:
                        store(rows)
                self.reader.rules.check_rows(file, last)
            if reservoir:
                store(reservoir.sample())

    def has_read_as(self, schema: Schema) -> bool:
        roles = [LABEL, FLAG, *[TIME] * bool(self.reading.with_times or self.reader.rules)]
        roles += NEEDED if schema.context else ()
        read_as = {key: profile.read_as for key, profile in self.survey.profiles.items()}
        return all(self.schema.keys(role) == schema.keys(role) for role in roles) and all(
            key in read_as and read_as[key] == column.type
            for key, column in schema.columns.items()
            if column.is_feature
        )

    def check(self, files: list[tuple[FlowFile, str]], schema: Schema) -> None:
        for number, (file, _) in enumerate(files):
            if number not in self.labelled and self.reading.stated.needs_label_column:
                raise DataError(
                    f"{file.name}: no row has a label; give label_rules=FILE or task=anomaly"
                )
        features = {key: column for key, column in schema.columns.items() if column.is_feature}
        if not features:
            raise DataError(
                f"{files[0][0].name}: no column is left as a feature; name some with keep="
            )
        for key, column in features.items():
            profile = self.survey.profiles[key]
            if profile.ambiguous:
                raise DataError(
                    f"{profile.ambiguous} is ambiguous as a number; write numbers plainly, without "
                    "units or thousands separators, or drop the column"
                )
            for role in +profile.excess_words:
                raise DataError(
                    f"{role}_data: column {column.name!r} holds words where training has numbers; "
                    "write it the same way, or drop it"
                )

    def save_times(self, folder: Path, schema: Schema) -> None:
        positions = np.fromfile(folder / "position", np.int64)
        (folder / "position").unlink()
        self.skipped["not sampled (max_rows)"] += self.rows_read - len(positions)
        if self.reading.with_times:
            if not (keys := schema.keys(TIME)):
                times = [c.name for c in schema.columns.values() if c.why == TIMESTAMP]
                found = f"several ({listing(times)})" if times else "none"
                raise DataError(
                    f"one time column is needed, and there are {found}; set time_column"
                )
            cells = pa.chunked_array(self.times).combine_chunks()
            np.save(folder / "times.npy", read_times(cells, keys[0], schema).seconds[positions])

    def describe(self, files: list[tuple[FlowFile, str]], found: Findings) -> dict[str, object]:
        schema, profiles, rules = found.schema, self.survey.profiles, self.reader.rules
        by_count = sorted(self.spellings, key=lambda label: (self.spellings[label], label))
        usual = {label.casefold(): label for label in by_count}
        columns = [
            Column(key, schema.columns[key].name, p.vocabulary if p.read_as == TEXT else None)
            for key, p in profiles.items()
        ]
        return {
            "columns": [*map(vars, columns)],
            "schema": schema.to_dict(),
            "labels": [usual[key] for key in self.label_numbers],
            "vouched": found.vouched,
            "kept": [k for k, c in self.reading.stated.schema.columns.items() if c.is_feature],
            "files": [file.name for file, _ in files],
            "roles": [role for _, role in files],
            "left_out": schema.left_out | self.survey.passed_over,
            "skipped": dict(+self.skipped),
            "stray_words": {
                column.name: profiles[key].stray_words
                for key, column in schema.columns.items()
                if column.type == NUMBER and profiles[key].stray_words
            },
            "notes": found.notes + ([rules.report(self.matched)] if rules else []),
        }

    def _convert(self, file: FlowFile, number: int, role: str, chunk: Chunk) -> Rows:
        chunk.refuse_faults()
        self.survey.add(chunk, number, role)
        columns = [profile.read(chunk, key, role) for key, profile in self.survey.profiles.items()]
        rows = {
            "values": as_rows(columns) if columns else np.empty((len(chunk), 0), np.float32),
            "label": self._labels(chunk, file, number, role),
            "file": np.full(len(chunk), number, ROW_FIELDS["file"]),
            "row": chunk.rows.astype(ROW_FIELDS["row"]),
            "position": np.arange(len(chunk), dtype=np.int64) + self.rows_read,
        }
        self.rows_read += len(chunk)
        for key in self.schema.keys(TIME) if self.reading.with_times else ():
            if key not in chunk.cells and not chunk.sparse:
                name = self.schema.columns[key].name
                raise DataError(f"{chunk.source}: has no time column {name!r}")
            self.times.append(chunk.cells.get(key, pa.nulls(len(chunk))).cast(pa.large_string()))
        self.skipped += chunk.skipped
        return rows

    def _labels(self, chunk: Chunk, file: FlowFile, number: int, role: str) -> np.ndarray:
        labels, which, matched = self.reader.read(chunk, file)
        self.matched += matched
        numbers = np.zeros(len(labels), ROW_FIELDS["label"])
        for at, count in enumerate(np.bincount(which, minlength=len(labels)).tolist()):
            if count:
                label = labels[at]
                numbers[at] = self.label_numbers.setdefault(
                    label.casefold(), len(self.label_numbers)
                )
                self.spellings[label] += count * (role == "train")
                if label:
                    self.labelled.add(number)
                if len(self.label_numbers) > MAX_LABELS:
                    raise too_many_labels(self.schema.label_column)
        return numbers[which]

    def _labelled(self, rows: Rows) -> Rows:
        """For a sample, which rows without a label must not fill."""
        kept, labels = np.ones(len(rows["label"]), bool), [*self.label_numbers]
        for number, count in enumerate(np.bincount(rows["label"]).tolist()):
            if count and not self.classes.is_label(labels[number]):
                kept[rows["label"] == number] = False
                self.skipped.update({"no label": count, "not sampled (max_rows)": -count})
        return {name: array[kept] for name, array in rows.items()}
