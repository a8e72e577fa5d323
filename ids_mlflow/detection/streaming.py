"""Score files of any size in constant memory, and notice when they differ from training."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa

from ids_mlflow._utils.console import progress
from ids_mlflow._utils.parallel import cores, ordered_map
from ids_mlflow._utils.tables import named
from ids_mlflow.detection.detector import BLANK_LINE, Detector
from ids_mlflow.errors import DataError
from ids_mlflow.preprocessing.table import Flows
from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.readers.files import FlowFile, told_apart
from ids_mlflow.schema.context import Context, as_scored
from ids_mlflow.schema.reading import read_chunks
from ids_mlflow.schema.schema import IDENTIFIERS
from ids_mlflow.schema.stated import Stated
from ids_mlflow.schema.survey import schema_for

_OWN_COLUMNS = {"prediction", "attack_score", "novelty_only", "explanation", "note", "file", "row"}
# Fewer than so many say nothing of a file: a log that was just begun may be half a line long.
_FEW_UNSCORED = 10


@dataclass
class Tally:
    """Counts of flows: in all, by why they are unscored, and by the column that was strange."""

    rows: Counter[str] = field(default_factory=Counter)
    unscored: Counter[str] = field(default_factory=Counter)
    unknown: Counter[str] = field(default_factory=Counter)
    outside: Counter[str] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)  # lines, by reason
    examples: dict[str, str] = field(default_factory=dict)  # the first flow for each reason

    def add(self, other: "Tally") -> None:
        self.examples = other.examples | self.examples
        for name, counts in vars(self).items():
            if isinstance(counts, Counter):
                counts += getattr(other, name)

    @property
    def shares(self) -> dict[str, float]:
        """Of the scored flows."""
        names = ("flagged", "unknown_category", "out_of_range", "missing_value")
        return {f"{name}_share": self.rows[name] / max(self.rows["scored"], 1) for name in names}


def score_files(
    detector: Detector,
    files: list[FlowFile],
    write: Callable[[pa.Table], object],
    explain: bool,
    stated: Stated = Stated(),
) -> Tally:
    """Write a row per flow, in order, with the identifier columns that any of the files has."""
    files = told_apart(files)
    schemas = [schema_for(file, detector.origin.schema, stated) for file in files]
    identifiers = {
        key: f"input_{column.name}" if column.name.lower() in _OWN_COLUMNS else column.name
        for schema in schemas
        for key, column in schema.columns.items()
        if column.role in IDENTIFIERS or column.name.lower() in _OWN_COLUMNS
    }
    names = [file.name for file in files]
    tallies = {name: Tally() for name in names}

    def chunks() -> Iterator[Chunk]:
        context = Context(as_scored(detector.origin.schema, stated.schema))
        for file, schema in zip(files, schemas, strict=True):
            for chunk in context.of_file(read_chunks(file, schema, keep_blank=True)):
                tallies[file.name].skipped += chunk.skipped
                if len(chunk):
                    yield chunk

    score, current = partial(_score, detector, identifiers, explain), names[0]
    with progress("Scoring", unit=" rows", unit_scale=True) as bar:
        for name, table, tally in ordered_map(score, chunks(), cores()):
            if name != current:
                _refuse_if_mostly_unscored(current, tallies[current])
                current = name
            write(table)
            tallies[name].add(tally)
            bar.update(len(table))
    _refuse_if_mostly_unscored(current, tallies[current])
    total = Tally()
    for tally in tallies.values():
        total.add(tally)
    return total


def _refuse_if_mostly_unscored(name: str, tally: Tally) -> None:
    # A spreadsheet may pad a sound file with any number of blank lines.
    reasons = Counter({why: count for why, count in tally.unscored.items() if why != BLANK_LINE})
    if reasons.total() >= max(tally.rows["scored"] + 1, _FEW_UNSCORED):
        raise DataError(
            f"{name}: {reasons.total():,} of {reasons.total() + tally.rows['scored']:,} flows "
            f"cannot be scored, such as {tally.examples[reasons.most_common(1)[0][0]]}; write the "
            "file as the training data was written"
        )


def _score(
    detector: Detector, identifiers: dict[str, str], explain: bool, chunk: Chunk
) -> tuple[str, pa.Table, Tally]:
    flows = detector.read(chunk)
    notes = detector.unscorable(chunk, flows)
    answer = detector.answer(flows, notes, explain)
    tally = tally_of(detector, chunk, flows, notes, answer["prediction"])
    answer["attack_score"] = answer["attack_score"].round(8)
    columns = {name: pa.array(column, from_pandas=True) for name, column in answer.items()}
    columns["prediction"] = named(answer["prediction"], detector.answers)
    columns["note"] = (
        pa.array(map(notes.get, range(len(chunk))), pa.string())
        if notes
        else pa.nulls(len(chunk), pa.string())
    )
    columns["file"] = named(np.zeros(len(chunk)), [chunk.source])
    columns["row"] = pa.array(chunk.rows)
    for key, name in identifiers.items():
        while name in columns:
            name = f"input_{name}"
        # As text, since files may differ in the types of a column.
        columns[name] = chunk.cells.get(key, pa.nulls(len(chunk))).cast(pa.string())
    return chunk.source, pa.table(columns), tally


def tally_of(
    detector: Detector, chunk: Chunk, flows: Flows, notes: dict[int, str], predicted: np.ndarray
) -> Tally:
    if notes:
        flows = Flows(np.delete(flows.values, [*notes], axis=0), flows.columns)
        predicted = np.delete(predicted, [*notes])
    tally = Tally(Counter(scored=len(predicted), flagged=int(np.count_nonzero(predicted))))
    for at in sorted(notes):
        reason = notes[at].partition(":")[0]
        tally.unscored[reason] += 1
        tally.examples.setdefault(reason, f"row {chunk.rows[at]} of {chunk.source} ({notes[at]})")
    unknown, outside = detector.encoder.out_of_range(flows)
    for name, mask, by_column in (
        ("unknown_category", unknown, tally.unknown),
        ("out_of_range", outside, tally.outside),
        ("missing_value", np.isnan(flows.values), tally.missing),
    ):
        if mask.any():
            strange = mask[mask.any(axis=1)]
            tally.rows[name] = len(strange)
            counts = strange.sum(axis=0).tolist()
            by_column.update(dict(zip(detector.encoder.names_, counts, strict=True)))
    return tally
