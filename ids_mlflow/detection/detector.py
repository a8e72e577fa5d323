"""One object from raw rows to class names."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ids_mlflow._utils.parallel import blocks, cores, ordered_map
from ids_mlflow.classifiers import trees
from ids_mlflow.classifiers.base import Classifier
from ids_mlflow.detection.backstop import Backstop
from ids_mlflow.detection.explain import top_columns
from ids_mlflow.detection.novelty import Novelty
from ids_mlflow.detection.rule import Rule, Verdicts, signals_of
from ids_mlflow.errors import DataError, listing
from ids_mlflow.preprocessing.encode import Encoder
from ids_mlflow.preprocessing.table import Column, Flows
from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.readers.words import spelling_of
from ids_mlflow.schema.cells import Numbers, as_rows, distinct, number_words
from ids_mlflow.schema.reading import frame_chunk
from ids_mlflow.schema.schema import Schema
from ids_mlflow.stored.centroids import Centroids

UNSCORED = "Unscored"
BLANK_LINE = "blank line"
_HEAD_ROWS = 100


@dataclass
class Origin:
    """What the detector was trained on, so that other files can be read the same way."""

    dataset: str
    task: str
    method: str
    schema: Schema
    seen_labels: list[str]
    renames: dict[str, str | None]


@dataclass
class Detector:
    classes: list[str]  # the benign one first
    encoder: Encoder
    classifier: Classifier
    novelty: Novelty | Centroids
    rule: Rule
    origin: Origin
    backstop: Backstop | None = None

    @property
    def has_classifier(self) -> bool:
        """Otherwise novelty alone decides."""
        return self.origin.task != "anomaly"

    def requirements(self) -> list[str]:
        """What pip must install to score, beyond what every detector needs."""
        return self.classifier.requirements() + (trees.requirements() if self.backstop else [])

    @property
    def answers(self) -> list[str]:
        """What `prediction` can be."""
        return [*self.classes, UNSCORED]

    def predict(self, frame: pd.DataFrame, explain: bool = False) -> pd.DataFrame:
        """A row per flow: `prediction`, `attack_score`, further columns that apply, and `note`."""
        return pd.DataFrame(self.predict_columns(frame, explain), frame.index, copy=False)

    def predict_columns(self, frame: pd.DataFrame, explain: bool = False) -> dict[str, np.ndarray]:
        chunk = frame_chunk(frame, self.origin.schema)
        # Not a table of another layout, but records that are nearly empty, such as `{}`.
        chunk.sparse |= 2 * len(chunk.cells) < len(self.needed)
        flows = self.read(chunk)
        notes = self.unscorable(chunk, flows)
        columns = self.answer(flows, notes, explain, cores())
        columns["prediction"] = np.array(self.answers, object)[columns["prediction"]]
        columns["note"] = np.full(len(frame), "", object)
        columns["note"][[*notes]] = [*notes.values()]
        return columns

    def answer(
        self, flows: Flows, unscored: Collection[int], explain: bool = False, threads: int = 1
    ) -> dict[str, np.ndarray]:
        """The columns of `predict` before `note`, with positions in `answers` for names."""
        values = np.delete(flows.values, [*unscored], axis=0) if unscored else flows.values

        def answer(block: slice) -> dict[str, np.ndarray]:
            encoded = self.encode(Flows(values[block], flows.columns))
            return _joined(self._answer(features, explain) for features in encoded)

        parts = blocks(max(len(values), 1), len(self.encoder.features_))
        columns = _joined(
            ordered_map(answer, parts, threads) if threads > 1 else map(answer, parts)
        )
        if not unscored:
            return columns
        blanks: dict[str, Any] = {
            "prediction": len(self.classes),
            "attack_score": np.nan,
            "explanation": "",
        }
        before = np.sort([*unscored]) - np.arange(len(unscored))
        return {
            name: np.insert(column, before, blanks.get(name, False))
            for name, column in columns.items()
        }

    @cached_property
    def needed(self) -> dict[str, str]:
        """By key, the names of the columns that varied in training. A file must have them."""
        columns = zip(self.encoder.keys_, self.encoder.names_, strict=True)
        return {key: name for key, name in columns if key not in self._constants}

    def read(self, chunk: Chunk) -> Flows:
        """The columns that the detector needs, by name. Others are passed over."""
        if chunk.exporter and chunk.exporter != (exporter := self.origin.schema.exporter):
            raise DataError(
                f"{chunk.source} is a capture, whose flows {chunk.exporter} makes, and the model "
                f"was trained on those of {exporter or 'another exporter'}; no two measure flows "
                "alike, so train on captures here, or export this one as the training data was"
            )
        missing = [name for key, name in self.needed.items() if key not in chunk.cells]
        if missing and chunk.sparse:
            # A record lacks its unset fields, but a file that begins without a usual one has none.
            usual = compress(self.encoder.names_, self.encoder.always_filled_)
            is_head = len(chunk) >= _HEAD_ROWS and chunk.rows[0] <= _HEAD_ROWS and chunk.cells
            missing = [name for name in usual if name in missing and is_head]
        if missing:
            raise DataError(
                f"{chunk.source} lacks the columns {listing(missing)}, which the model needs"
            )
        columns, values = [], []
        wanted = zip(self.encoder.keys_, self.encoder.names_, self.encoder.categories_, strict=True)
        for key, name, words in wanted:
            if (cells := chunk.cells.get(key)) is None:
                cells = pa.repeat(pa.scalar(self._constants.get(key), pa.string()), len(chunk))
            if words is None:
                columns.append(Column(key, name))
                values.append(Numbers.of(cells))
            else:
                (texts, which), vocabulary = distinct(cells), dict[str, int]()
                codes = number_words(texts, vocabulary, spell=spelling_of(tuple(words)))
                columns.append(Column(key, name, vocabulary))
                values.append(Numbers(codes[which]))
        return Flows(as_rows(values), columns)

    @cached_property
    def _constants(self) -> dict[str, str]:
        return self.encoder.constants()

    def unscorable(self, chunk: Chunk, flows: Flows) -> dict[int, str]:
        """By position in the chunk, the flows that get no verdict, each with `reason: detail`."""
        broken = {
            at: f"broken line: {fault.replace(':', ',', 1)}" for at, fault in chunk.faults.items()
        }
        blank = dict.fromkeys(chunk.blank.tolist(), BLANK_LINE)
        return self.encoder.unscorable(flows) | blank | broken

    def encode(self, flows: Flows) -> Iterator[np.ndarray]:
        """The features, in blocks that stay in the processor's cache."""
        for block in blocks(max(len(flows.values), 1), len(self.encoder.features_), 1 << 18):
            yield self.encoder.transform(flows.take(block))

    def verdicts(self, flows: Flows) -> Verdicts:
        return Verdicts.join([*map(self.predict_encoded, self.encode(flows))])

    def predict_encoded(self, features: np.ndarray) -> Verdicts:
        others = self.other_signals(features) if self.rule.false_alarm_rate else []
        verdicts = self.rule.decide(self.logits(features), *others)
        if not self.has_classifier:
            verdicts.probabilities[:] = np.transpose(
                [1 - verdicts.attack_score, verdicts.attack_score]
            )
        return verdicts

    def signals(self, features: np.ndarray) -> np.ndarray:
        return signals_of(self.logits(features), *self.other_signals(features))

    def other_signals(self, features: np.ndarray) -> list[np.ndarray]:
        return [each.score(features) for each in (self.novelty, self.backstop) if each]

    def logits(self, features: np.ndarray) -> np.ndarray:
        return self.classifier.logits(features)

    def _answer(self, features: np.ndarray, explain: bool) -> dict[str, np.ndarray]:
        verdicts = self.predict_encoded(features)
        answer = {"prediction": verdicts.predicted, "attack_score": verdicts.attack_score}
        if self.rule.false_alarm_rate:
            answer["novelty_only"] = verdicts.novelty_only
        if explain:
            answer["explanation"] = top_columns(self, features, verdicts)
        return answer


def _joined(answers: Iterable[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    parts = list(answers)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
