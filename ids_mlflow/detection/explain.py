"""Why a flow got its class, by occlusion: how much evidence goes if a column is made typical.

The same effects give a flow's explanation, the importance per class and the saliency figure.
"""

from collections.abc import Callable
from functools import partial
from math import isqrt
from typing import Protocol

import numpy as np

from ids_mlflow._utils.parallel import blocks
from ids_mlflow.detection.backstop import Backstop
from ids_mlflow.detection.novelty import Novelty
from ids_mlflow.detection.rule import Verdicts, class_odds
from ids_mlflow.imaging.base import Imager
from ids_mlflow.preprocessing.encode import Encoder
from ids_mlflow.stored.centroids import Centroids

_NAMED = 3
_MAX_TRIED = 128  # columns, one by one
# Takes rows of features, and for each the position of the flow that it is a variant of.
Evidence = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Explained(Protocol):
    """As much of a detector as an explanation needs."""

    encoder: Encoder
    novelty: Novelty | Centroids
    backstop: Backstop | None

    @property
    def has_classifier(self) -> bool: ...

    def logits(self, features: np.ndarray) -> np.ndarray: ...


def top_columns(detector: Explained, features: np.ndarray, verdicts: Verdicts) -> np.ndarray:
    """For each flagged flow, the columns that weighed most in the signal that flagged it."""
    names = detector.encoder.names_
    explanations = np.full(len(features), "", object)
    signals: list[tuple[np.ndarray, Evidence]] = [
        ((verdicts.predicted > 0) & ~verdicts.novelty_only, partial(_attack_odds, detector)),
        (verdicts.novelty_only, partial(_novelty, detector)),
    ]
    for flagged, evidence in signals:
        columns = _suspects(detector, features[flagged], evidence)
        weights = _effects(detector, features[flagged], evidence, columns)
        heaviest = np.argsort(np.where(columns < 0, np.inf, -weights), axis=1)[:, :_NAMED]
        explanations[flagged] = [
            "; ".join(names[tried[at]] for at in ranked if row[at] > 0 or at == ranked[0])
            for tried, row, ranked in zip(columns, weights, heaviest, strict=True)
        ]
    return explanations


def importance(detector: Explained, features: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(classes, columns): the mean effect on the log odds of each flow's own class.

    Without a classifier, it is the effect on novelty: for `Attack` that in the most novel tenth
    of the flows, and for `Benign` the opposite of that in all.
    """
    columns = _for_each(features, np.arange(len(detector.encoder.names_)))
    if not detector.has_classifier:
        weights = _effects(detector, features, partial(_novelty, detector), columns)
        most_novel = np.argsort(-detector.novelty.score(features))[: 1 + len(features) // 10]
        return np.array([-weights.mean(axis=0), weights[most_novel].mean(axis=0)])
    weights = _effects(detector, features, partial(_own_class_odds, detector, y), columns)
    return np.array([weights[y == c].mean(axis=0) for c in range(y.max() + 1)])


def saliency(
    detector: Explained, imager: Imager, features: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(classes, height, width): `importance` on the image.

    A column's weight goes to its features as far as the class's flows differ there from benign.
    """
    column_of = detector.encoder.column_of_
    unusual = np.abs(features - detector.novelty.typical_) + 1e-12
    by_class = np.array([unusual[y == c].mean(axis=0) for c in range(len(weights))])
    shares = by_class / np.array([np.bincount(column_of, row) for row in by_class])[:, column_of]
    return np.tensordot(weights[:, column_of] * shares, imager.footprints(), 1)


def _effects(
    detector: Explained,
    features: np.ndarray,
    evidence: Evidence,
    starts: np.ndarray,
    width: int = 1,
) -> np.ndarray:
    """The evidence lost when `width` columns, from a start on, take their mean benign values.

    `starts` and the result have a row per flow.
    """
    # Variant 0 ends before the first column, so it is the flow as it is.
    starts = np.insert(starts, 0, -width, axis=1)[..., None]
    column_of, count = detector.encoder.column_of_, starts.shape[1]
    found = np.empty((len(features), count))
    for block in blocks(len(features), count * len(column_of)):
        replaced = (column_of >= starts[block]) & (column_of < starts[block] + width)
        variants = np.where(replaced, detector.novelty.typical_, features[block, None, :])
        flows = np.arange(len(features))[block].repeat(count)
        found[block] = evidence(variants.reshape(len(flows), -1), flows).reshape(-1, count)
    return found[:, :1] - found[:, 1:]


def _suspects(detector: Explained, features: np.ndarray, evidence: Evidence) -> np.ndarray:
    """The columns to try for each flow. In a wide table, those of the groups that weigh most."""
    count = len(detector.encoder.names_)
    if count <= _MAX_TRIED:
        return _for_each(features, np.arange(count))
    width = isqrt(count // _NAMED)  # makes the fewest passes, for groups and columns together
    # One group may be short: what it lacks lies before column 0, and has no effect.
    starts = _for_each(features, np.arange(count - width, -width, -width))
    weights = _effects(detector, features, evidence, starts, width)
    heaviest = np.take_along_axis(starts, np.argsort(-weights, axis=1)[:, :_NAMED], axis=1)
    return (heaviest[..., None] + np.arange(width)).reshape(-1, _NAMED * width)


def _for_each(features: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.broadcast_to(starts, (len(features), len(starts)))


def _attack_odds(detector: Explained, variants: np.ndarray, _: np.ndarray) -> np.ndarray:
    odds = -class_odds(detector.logits(variants), 0)
    return odds + detector.backstop.score(variants) if detector.backstop else odds


def _novelty(detector: Explained, variants: np.ndarray, _: np.ndarray) -> np.ndarray:
    return detector.novelty.score(variants)


def _own_class_odds(
    detector: Explained, y: np.ndarray, variants: np.ndarray, flows: np.ndarray
) -> np.ndarray:
    return class_odds(detector.logits(variants), y[flows])
