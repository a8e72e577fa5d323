"""Why a flow got its class, by occlusion: how much evidence goes if a column is made typical.

The same effects give a flow's explanation, the importance per class and the saliency figure.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ids_mlflow.detection.rule import Verdicts, class_odds
from ids_mlflow.parallel import blocks

if TYPE_CHECKING:
    from ids_mlflow.detection.detector import Detector

_NAMED = 3
# Takes rows of features, and for each the position of the flow that it is a variant of.
Evidence = Callable[[np.ndarray, np.ndarray], np.ndarray]


def effects(detector: "Detector", features: np.ndarray, evidence: Evidence) -> np.ndarray:
    """(flows, columns): the evidence lost when a column takes its mean benign value."""
    column_of = detector.encoder.column_of_
    # Variant 0 is the flow as it is, and variant c + 1 has column c replaced.
    replaced = column_of == np.arange(-1, len(detector.encoder.names_))[:, None]
    found = np.empty((len(features), len(replaced)))
    for block in blocks(len(features), replaced.size):
        variants = np.where(replaced, detector.novelty.typical_, features[block, None, :])
        flows = np.arange(len(features))[block].repeat(len(replaced))
        found[block] = evidence(variants.reshape(len(flows), -1), flows).reshape(-1, len(replaced))
    return found[:, :1] - found[:, 1:]


def top_columns(detector: "Detector", features: np.ndarray, verdicts: Verdicts) -> np.ndarray:
    """For each flagged flow, the columns that weighed most in the signal that flagged it."""
    names = detector.encoder.names_
    explanations = np.full(len(features), "", object)
    signals: list[tuple[np.ndarray, Evidence]] = [
        (
            (verdicts.predicted > 0) & ~verdicts.novelty_only,
            lambda x, _: -class_odds(detector.logits(x), 0),
        ),
        (verdicts.novelty_only, lambda x, _: detector.novelty.score(x)),
    ]
    for flagged, evidence in signals:
        weights = effects(detector, features[flagged], evidence)
        heaviest = np.argsort(-weights, axis=1)[:, :_NAMED]
        explanations[flagged] = [
            "; ".join(names[at] for at in ranked if row[at] > 0 or at == ranked[0])
            for row, ranked in zip(weights, heaviest, strict=True)
        ]
    return explanations


def importance(detector: "Detector", features: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(classes, columns): the mean effect on the log odds of each flow's own class."""
    weights = effects(detector, features, partial(_own_class_odds, detector, y))
    return np.array([weights[y == c].mean(axis=0) for c in range(len(detector.classes))])


def saliency(
    detector: "Detector", features: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(classes, height, width): `importance` on the image.

    A column's weight goes to its features as far as the class's flows differ there from benign.
    """
    column_of = detector.encoder.column_of_
    unusual = np.abs(features - detector.novelty.typical_) + 1e-12
    by_class = np.array([unusual[y == c].mean(axis=0) for c in range(len(weights))])
    shares = by_class / np.array([np.bincount(column_of, row) for row in by_class])[:, column_of]
    return np.tensordot(weights[:, column_of] * shares, detector.imager.footprints(), 1)


def _own_class_odds(
    detector: "Detector", y: np.ndarray, variants: np.ndarray, flows: np.ndarray
) -> np.ndarray:
    return class_odds(detector.logits(variants), y[flows])
