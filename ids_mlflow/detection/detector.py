"""One object from raw rows to class names."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ids_mlflow.datasets.cells import as_rows, read_numbers, read_words
from ids_mlflow.datasets.chunk import Chunk
from ids_mlflow.datasets.table import Column, Flows
from ids_mlflow.detection.explain import top_columns
from ids_mlflow.detection.novelty import Novelty
from ids_mlflow.detection.rule import Rule, Verdicts
from ids_mlflow.errors import DataError, listing
from ids_mlflow.imaging.base import Imager
from ids_mlflow.parallel import blocks, cores, ordered_map
from ids_mlflow.preprocessing.encode import Encoder

_PIXELS_PER_BLOCK = 1 << 19


@dataclass
class Origin:
    """What the detector was trained on, so that other files can be read the same way."""

    dataset: str
    task: str
    method: str
    label_column: str
    benign_labels: list[str]
    seen_labels: list[str]
    renames: dict[str, str | None]
    identifiers: list[str]


@dataclass
class Detector:
    classes: list[str]  # the benign one first
    encoder: Encoder
    imager: Imager
    network: Callable[[np.ndarray], np.ndarray]
    novelty: Novelty
    rule: Rule
    origin: Origin

    def predict(self, frame: pd.DataFrame, explain: bool = False) -> pd.DataFrame:
        """A row per flow: `prediction`, `attack_score` and, where they apply, further columns."""
        flows = self.read(Chunk.from_frame(frame))

        def answer(block: slice) -> dict[str, np.ndarray]:
            return self.answer(Flows(flows.values[block], flows.columns), explain)

        parts = list(ordered_map(answer, blocks(max(len(frame), 1), 1, 1 << 13), cores()))
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return pd.DataFrame(columns, frame.index)

    def answer(self, flows: Flows, explain: bool = False) -> dict[str, np.ndarray]:
        features = self.encoder.transform(flows)
        verdicts = self.judge(features)
        answer = {
            "prediction": np.array(self.classes, object)[verdicts.predicted],
            "attack_score": verdicts.attack_score,
        }
        if self.rule.false_alarm_rate:
            answer["novelty_only"] = verdicts.novelty_only
        if explain:
            answer["explanation"] = top_columns(self, features, verdicts)
        return answer

    def read(self, chunk: Chunk) -> Flows:
        """The columns that the detector needs, by name. Others are passed over."""
        wanted = zip(self.encoder.keys_, self.encoder.names_, self.encoder.categories_, strict=True)
        columns = [Column(key, name, None if words is None else {}) for key, name, words in wanted]
        if missing := [column.name for column in columns if column.key not in chunk.cells]:
            raise DataError(
                f"{chunk.source} lacks the columns {listing(missing)}, which the model needs"
            )
        values = [
            read_numbers(chunk, column.key).values
            if column.vocabulary is None
            else read_words(chunk.cells[column.key], column.vocabulary)
            for column in columns
        ]
        return Flows(as_rows(values), columns)

    def judge(self, features: np.ndarray) -> Verdicts:
        novelty = self.novelty.score(features) if self.rule.false_alarm_rate else None
        return self.rule.decide(self.logits(features), novelty)

    def logits(self, features: np.ndarray) -> np.ndarray:
        pixels = int(np.prod(self.imager.shape_))
        parts = blocks(max(len(features), 1), pixels, _PIXELS_PER_BLOCK)
        return np.concatenate(
            [self.network(self.imager.transform(features[part])) for part in parts]
        )
