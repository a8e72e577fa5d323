"""Go through files with their labels, and set aside the flows that a detector cannot score."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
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
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.readers.limits import MAX_LABELS
from ids_mlflow.schema.context import Context, as_scored
from ids_mlflow.schema.label_reader import LabelReader, no_label_column, too_many_labels
from ids_mlflow.schema.reading import read_chunks
from ids_mlflow.schema.schema import LABEL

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
        self.files, checksums = (
            [file for file, _ in source.flow_files()],
            {f.path: f.sha256 for f in source.files},
        )
        self.checksums = [checksums[str(file.path)] for file in self.files]
        self.unlabelled: list[str] = []
        self.label_columns: set[str] = set()
        self.skipped: Counter[str] = Counter()
        self.unscored: Counter[str] = Counter()
        self._labels: dict[str, tuple[int, str]] = {}

    @property
    def labels(self) -> list[str]:
        """Those met so far."""
        return [label for _, label in self._labels.values()]

    def map(self, work: Callable[[Batch], R]) -> Iterator[tuple[np.ndarray, R]]:
        """For each batch: its flows' places (label, file, row), and what `work` makes of it."""
        rules, matched = self._labelling.stated.rules, Counter[int]()
        context = Context(as_scored(self._detector.origin.schema, self._labelling.stated.schema))
        with progress("Scoring", unit=" rows", unit_scale=True) as bar:
            for number, file in enumerate(self.files):
                reader, rows, last, unscored = self._reader(file), 0, 0, Counter[str]()
                chunks = context.of_file(read_chunks(file, reader.schema))
                done = ordered_map(partial(self._work, work, reader, file), chunks, cores())
                for chunk, reasons, by_rule, batch, result in done:
                    rows, last = rows + len(chunk), int(chunk.rows.max(initial=last))
                    unscored += reasons
                    matched += by_rule
                    self.skipped += chunk.skipped
                    bar.update(len(chunk))
                    labels = self._numbers(batch)
                    if len(self._labels) > MAX_LABELS:
                        raise too_many_labels(reader.schema.label_column)
                    places = [labels, np.full(len(labels), number), batch.rows]
                    yield np.array(places, np.uint32), result
                refuse_mostly_unscored(file.name, unscored, rows)
                rules.check_rows(file, last)
                self.unscored += unscored
        if rules:
            say(rules.report(matched))

    def _reader(self, file: FlowFile) -> LabelReader:
        reader = self._labelling.reader(file)
        if not (reader.schema.keys(LABEL) or reader.rules):
            if not self._assume_benign:
                raise no_label_column(file.name, reader.schema)
            self.unlabelled.append(file.name)
        self.label_columns |= {reader.schema.label_column} - {""}
        return reader

    def _work(
        self, work: Callable[[Batch], R], reader: LabelReader, file: FlowFile, chunk: Chunk
    ) -> tuple[Chunk, Counter[str], Counter[int], Batch, R]:
        flows = self._detector.read(chunk)
        notes = self._detector.unscorable(chunk, flows)
        kept = np.delete(np.arange(len(chunk)), list(notes)) if notes else slice(None)
        labels, which, matched = reader.read(chunk, file)
        if file.name in self.unlabelled:
            labels = [self._labelling.benign_label]
        batch = Batch(flows.take(kept), chunk.rows[kept], labels, which[kept])
        return chunk, count_reasons(notes.values()), matched, batch, work(batch)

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


def say_skipped(files: Mapping[str, str]) -> None:
    if files:
        say(f"Skipped files: {listing((f'{name} ({why})' for name, why in files.items()), 12)}")


def _listed(counts: Counter[str]) -> str:
    return listing(f"{count:,} {reason}" for reason, count in counts.most_common())
