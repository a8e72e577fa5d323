"""How the flows of a watch differ from those of training, over time."""

from collections import Counter

import numpy as np

from ids_mlflow._utils.plaintext import safe_names
from ids_mlflow.detection.detector import Detector
from ids_mlflow.detection.streaming import Tally
from ids_mlflow.detection.thresholds import DEFAULT_RATE
from ids_mlflow.preprocessing.table import Flows

_SAMPLE, _NAMED = 256, 5
# The flagged share stays far above the rate if it is so many times as high in so many stretches.
_FAR, _STRETCHES, _STRETCH = 5, 5, 1000


class Drift:
    def __init__(self, detector: Detector) -> None:
        self._detector, self._charted = detector, set[str]()
        self._tally, self._sums = Tally(), np.zeros(len(detector.encoder.features_))
        self._stretch: Counter[str] = Counter()
        self._high = 0  # stretches in a row

    def add(self, flows: Flows, tally: Tally) -> None:
        """`flows` are the scored ones."""
        self._tally.add(tally)
        if count := len(flows.values):
            sample = flows.take(np.s_[:: count // _SAMPLE + 1])
            self._sums += count * self._detector.encoder.transform(sample).mean(axis=0)

    def warning(self, flagged: np.ndarray) -> str | None:
        """Once each time that the flagged share has come to stay high."""
        promised = self._detector.rule.false_alarm_rate
        limit, warn = min(_FAR * (promised or DEFAULT_RATE), 0.75), False
        for part in np.split(
            flagged, range(_STRETCH - self._stretch["all"], len(flagged), _STRETCH)
        ):
            self._stretch.update(all=len(part), flagged=int(part.sum()))
            if self._stretch["all"] == _STRETCH:
                self._high = self._high + 1 if self._stretch["flagged"] > limit * _STRETCH else 0
                self._stretch, warn = Counter(), warn or self._high == _STRETCHES
        if not warn:
            return None
        rate = f", and the model's false-alarm rate is {promised:.2%}" if promised else ""
        return (
            f"Over {limit:.0%} of {_STRETCHES * _STRETCH:,} flows in a row were flagged{rate}. "
            "Unless this is an attack, run `calibrate` on this site's benign flows"
        )

    def metrics(self) -> dict[str, float]:
        """Of the flows since the last call."""
        tally, sums, self._tally, self._sums = self._tally, self._sums, Tally(), 0 * self._sums
        scored, unscored = tally.rows["scored"], tally.unscored.total()
        metrics: dict[str, float] = {"flows": scored + unscored}
        if scored + unscored:
            metrics["unscored_share"] = unscored / (scored + unscored)
        if scored:
            encoder = self._detector.encoder
            # The encoder clips what is out of range, so that is counted beside the means.
            moved = np.array([(tally.outside + tally.unknown)[n] / scored for n in encoder.names_])
            shifts = np.abs(sums / scored - self._detector.novelty.typical_)
            np.maximum.at(moved, encoder.column_of_, shifts)
            names = safe_names(encoder.names_)
            self._charted |= {names[at] for at in np.argsort(-moved)[:_NAMED]}
            metrics |= tally.shares
            metrics |= {
                f"drift/{n}": x for n, x in zip(names, moved, strict=True) if n in self._charted
            }
        return metrics
