"""Score files of any size in constant memory, and notice when they differ from training."""

import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa

from ids_mlflow.console import progress
from ids_mlflow.datasets.chunk import Chunk
from ids_mlflow.datasets.files import FlowFile
from ids_mlflow.datasets.identifiers import identifier_by_name
from ids_mlflow.datasets.reading import first_chunk, read_chunks
from ids_mlflow.detection.detector import Detector
from ids_mlflow.parallel import cores, ordered_map
from ids_mlflow.tables import named, write_columns


@dataclass
class Drift:
    """Counts of rows, and of the rows in which each column was strange."""

    rows: Counter[str] = field(default_factory=Counter)
    unknown: Counter[str] = field(default_factory=Counter)
    outside: Counter[str] = field(default_factory=Counter)
    stray_words: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)  # lines, by reason

    def add(self, other: "Drift") -> None:
        for name, counts in vars(self).items():
            counts += getattr(other, name)

    @property
    def shares(self) -> dict[str, float]:
        names = ("flagged", "unknown_category", "out_of_range")
        return {f"{name}_share": self.rows[name] / self.rows["all"] for name in names}


def score_files(
    detector: Detector, files: list[FlowFile], output: IO[bytes], explain: bool
) -> Drift:
    """Write a CSV row per flow, in order, with the identifier columns that any of the files has."""
    identifiers = {
        key: name
        for file in files
        for key, name in first_chunk(file).names.items()
        if key in detector.origin.identifiers
        or (identifier_by_name(name) and key not in detector.encoder.keys_)
    }
    drift = Drift()

    def chunks() -> Iterator[Chunk]:
        for chunk in chain.from_iterable(map(read_chunks, files)):
            drift.skipped += chunk.skipped
            if len(chunk):
                yield chunk

    with progress("Scoring", unit=" rows", unit_scale=True) as bar:
        for text, found in ordered_map(
            partial(_score, detector, identifiers, explain), enumerate(chunks()), cores()
        ):
            output.write(text)
            drift.add(found)
            bar.update(found.rows["all"])
    return drift


def _score(
    detector: Detector, identifiers: dict[str, str], explain: bool, item: tuple[int, Chunk]
) -> tuple[bytes, Drift]:
    number, chunk = item
    flows = detector.read(chunk)
    columns: dict[str, Any] = detector.answer(flows, explain)
    predicted = columns["prediction"]
    columns["prediction"] = named(predicted, detector.classes)
    columns["attack_score"] = columns["attack_score"].round(8)
    unknown, outside = (mask[mask.any(axis=1)] for mask in detector.encoder.strangers(flows))
    rows: dict[str, Any] = {
        "all": len(chunk),
        "flagged": np.count_nonzero(predicted),
        "unknown_category": len(unknown),
        "out_of_range": len(outside),
    }
    by_column = (
        dict(zip(detector.encoder.names_, m.sum(axis=0).tolist(), strict=True))
        for m in (unknown, outside)
    )
    for key, name in identifiers.items():
        columns.setdefault(name, chunk.cells.get(key, pa.nulls(len(chunk))))
    text = io.BytesIO()
    write_columns(text, columns, header=number == 0)
    counts = Counter({name: int(count) for name, count in rows.items()})
    unknown_by, outside_by = map(Counter, by_column)
    return text.getvalue(), Drift(counts, unknown_by, outside_by)
