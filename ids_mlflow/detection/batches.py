"""Go through files with their labels, and set aside the flows that a detector cannot score."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from ids_mlflow._utils.console import progress, say
from ids_mlflow._utils.parallel import cores, ordered_map
from ids_mlflow.datasets.source import Source
from ids_mlflow.detection.detector import Detector
from ids_mlflow.detection.labelling import Labelling
from ids_mlflow.errors import DataError, listing
from ids_mlflow.preprocessing.table import Flows
from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.readers.files import FlowFile, flow_files
from ids_mlflow.readers.limits import MAX_CLASSES
from ids_mlflow.schema.labels import LabelColumn, no_label_column, too_many_classes
from ids_mlflow.schema.reading import read_chunks

R = TypeVar("R")


class Batch(NamedTuple):
    """The flows of a chunk that can be scored."""

    flows: Flows
    rows: np.ndarray  # their numbers in the file
    labels: list[str]
    which: np.ndarray  # of the labels, for each flow


class Batches:
    """With `assume_benign`, a file without any label counts as benign; otherwise it is refused."""

    def __init__(
        self, detector: Detector, source: Source, labelling: Labelling, assume_benign: bool = False
    ) -> None:
        self._detector, self._labelling, self._assume_benign = detector, labelling, assume_benign
        parts = [(part, f.sha256) for f in source.files for part in flow_files(Path(f.path))]
        self.files, self.checksums = [part for part, _ in parts], [sha for _, sha in parts]
        self.unlabelled: list[str] = []
        self.skipped: Counter[str] = Counter()
        self.unscored: Counter[str] = Counter()
        self._labels: dict[str, tuple[int, str]] = {}

    @property
    def labels(self) -> list[str]:
        """Those met so far."""
        return [label for _, label in self._labels.values()]

    def map(self, work: Callable[[Batch], R]) -> Iterator[tuple[np.ndarray, R]]:
        """For each batch: its flows' places (label, file, row), and what `work` makes of it."""
        with progress("Scoring", unit=" rows", unit_scale=True) as bar:
            for number, file in enumerate(self.files):
                column, rows, unscored = self._column(file), 0, Counter[str]()
                done = ordered_map(partial(self._work, work, column), read_chunks(file), cores())
                for chunk, reasons, batch, result in done:
                    rows += len(chunk)
                    unscored += reasons
                    self.skipped += chunk.skipped
                    bar.update(len(chunk))
                    labels = self._numbers(batch)
                    if column and len(self._labels) > MAX_CLASSES:
                        raise too_many_classes(chunk.names[column.key])
                    places = [labels, np.full(len(labels), number), batch.rows]
                    yield np.array(places, np.uint32), result
                refuse_mostly_unscored(file.name, unscored, rows)
                self.unscored += unscored

    def _column(self, file: FlowFile) -> LabelColumn | None:
        if (column := self._labelling.column(file)) is None:
            if not self._assume_benign:
                raise no_label_column(file.name)
            self.unlabelled.append(file.name)
        return column

    def _work(
        self, work: Callable[[Batch], R], column: LabelColumn | None, chunk: Chunk
    ) -> tuple[Chunk, Counter[str], Batch, R]:
        chunk.skip_blank_rows()
        flows, labelling = self._detector.read(chunk), self._labelling
        notes = self._detector.unscorable(chunk, flows)
        kept = np.delete(np.arange(len(chunk)), list(notes)) if notes else slice(None)
        if column:
            labels, which = column.read(chunk, labelling.dataset)
        else:
            labels = [(labelling.benign or labelling.origin.benign_labels)[0]]
            which = np.zeros(len(chunk), int)
        flows = Flows(flows.values[kept], flows.columns)
        batch = Batch(flows, chunk.rows[kept], labels, which[kept])
        return chunk, count_reasons(notes.values()), batch, work(batch)

    def _numbers(self, batch: Batch) -> np.ndarray:
        numbers = np.zeros(len(batch.labels), np.int32)
        for at in np.unique(batch.which):
            label = batch.labels[at]
            numbers[at], _ = self._labels.setdefault(label.casefold(), (len(self._labels), label))
        return numbers[batch.which]


def count_reasons(notes: Iterable[str]) -> Counter[str]:
    return Counter(note.partition(":")[0] for note in notes)


def refuse_mostly_unscored(source: str, unscored: Counter[str], rows: int) -> None:
    if 2 * unscored.total() > rows:
        raise DataError(
            f"{source}: {unscored.total():,} of {rows:,} flows cannot be scored "
            f"({_listed(unscored)}); `predict` notes what is wrong with each"
        )


def say_counts(title: str, counts: Counter[str]) -> None:
    if counts:
        say(f"{title}: {_listed(counts)}")


def _listed(counts: Counter[str]) -> str:
    return listing(f"{count:,} {reason}" for reason, count in counts.most_common())
