"""Finish a trained network or baseline into something that gives verdicts."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ids_mlflow.detection.detector import Detector, Origin
from ids_mlflow.detection.novelty import Novelty
from ids_mlflow.detection.rule import Rule, Verdicts
from ids_mlflow.errors import ModelError, SettingsError
from ids_mlflow.imaging.base import Imager
from ids_mlflow.parallel import blocks, cores, ordered_map
from ids_mlflow.preprocessing.prepared import Prepared
from ids_mlflow.settings import Settings

_NOVELTY_CELLS = 2_500_000
_CALIBRATION_CELLS = 20_000_000
Judge = Callable[[np.ndarray], Verdicts]


def check_rule(prepared: Prepared, settings: Settings) -> None:
    """Raise now what would otherwise be raised after training."""
    rule = Rule(_costs(prepared, settings))
    if settings.false_alarm_rate:
        count = int(np.count_nonzero(prepared.val.y == 0))
        rule.calibrate(np.zeros((count, 2)), np.zeros(count), settings.false_alarm_rate)


def finish_detector(
    prepared: Prepared, imager: Imager, network: Any, settings: Settings
) -> Detector:
    from ids_mlflow.detection.runtime import Runtime
    from ids_mlflow.networks.export import to_litert

    runtime = Runtime(to_litert(network))
    images = imager.transform(prepared.features(prepared.val.sample(256).rows))
    expected = np.asarray(network(images))
    # A GPU multiplies with fewer digits, so this is loose; a faulty export is wrong by far more.
    if not np.allclose(
        runtime(images), expected, rtol=0, atol=1e-2 * max(1, np.abs(expected).max())
    ):
        raise ModelError(
            "the exported network disagrees with Keras; update tensorflow and ai-edge-litert"
        )
    origin = Origin(
        prepared.dataset.name,
        settings.task,
        settings.method,
        prepared.table.label_column,
        prepared.benign_labels,
        prepared.seen_labels,
        prepared.renames,
        prepared.table.identifiers,
    )
    novelty, rule = _novelty(prepared, settings), Rule(_costs(prepared, settings))
    detector = Detector(
        prepared.trained_classes, prepared.encoder, imager, runtime, novelty, rule, origin
    )
    _calibrate(rule, detector.logits, novelty, prepared, settings)
    return detector


def finish_baseline(prepared: Prepared, model: Any, settings: Settings) -> Judge:
    def logits(features: np.ndarray) -> np.ndarray:
        return np.log(model.predict_proba(features) + 1e-12)

    rule = Rule(_costs(prepared, settings))
    if not settings.false_alarm_rate:
        return lambda features: rule.decide(logits(features))
    novelty = _novelty(prepared, settings)
    _calibrate(rule, logits, novelty, prepared, settings)
    return lambda features: rule.decide(logits(features), novelty.score(features))


def judge_rows(judge: Judge, prepared: Prepared, rows: np.ndarray) -> Verdicts:
    parts = blocks(len(rows), len(prepared.encoder.features_), 1 << 19)
    return Verdicts.join(
        list(ordered_map(lambda b: judge(prepared.features(rows[b])), parts, cores()))
    )


def _novelty(prepared: Prepared, settings: Settings) -> Novelty:
    benign = prepared.train.take(prepared.train.y == 0)
    sample = benign.sample(_NOVELTY_CELLS // len(prepared.encoder.features_))
    return Novelty().fit(prepared.features(sample.rows), settings.seed)


def _calibrate(
    rule: Rule,
    logits: Callable[[np.ndarray], np.ndarray],
    novelty: Novelty,
    prepared: Prepared,
    settings: Settings,
) -> None:
    if rate := settings.false_alarm_rate:
        benign = prepared.val.take(prepared.val.y == 0)
        size = max(int(2 / rate), _CALIBRATION_CELLS // len(prepared.encoder.features_))
        features = prepared.features(benign.sample(size).rows)
        rule.calibrate(logits(features), novelty.score(features), rate)


def _costs(prepared: Prepared, settings: Settings) -> np.ndarray | None:
    if settings.decision != "cost":
        return None
    costs = prepared.dataset.cost_matrix(prepared.trained_classes)
    if costs is None:
        raise SettingsError(
            "decision=cost needs KDD data with task=multiclass, whose costs are known"
        )
    return costs
