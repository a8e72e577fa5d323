"""Finish a trained network or baseline into something that gives verdicts."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ids_mlflow._utils.parallel import blocks, cores, ordered_map
from ids_mlflow.detection.cross_fitting import (
    Logits,
    Refit,
    benign_flows,
    fit_novelty,
    held_out_signals,
)
from ids_mlflow.detection.detector import Detector, Origin
from ids_mlflow.detection.novelty import Novelty
from ids_mlflow.detection.rule import Rule, Verdicts
from ids_mlflow.detection.thresholds import check_enough
from ids_mlflow.errors import ModelError, SettingsError
from ids_mlflow.imaging.base import Imager
from ids_mlflow.networks.baseline_training import train_baseline
from ids_mlflow.preprocessing.parts import check_sizes
from ids_mlflow.preprocessing.prepared import Part, Prepared
from ids_mlflow.settings import Settings

Judge = Callable[[np.ndarray], Verdicts]


def check_trainable(prepared: Prepared, settings: Settings) -> None:
    """Raise now what would otherwise be raised after training."""
    check_sizes(prepared.val, prepared.test)
    _costs(prepared, settings)
    if settings.false_alarm_rate:
        check_enough(benign_flows(prepared), settings.false_alarm_rate)


def finish_detector(
    prepared: Prepared, imager: Imager, network: Any, settings: Settings, effort: float = 1.0
) -> Detector:
    from ids_mlflow.detection.runtime import Runtime
    from ids_mlflow.networks.export import to_litert
    from ids_mlflow.networks.training import logits_of, train_network

    def refit(rows: Part) -> Logits:
        return logits_of(
            train_network(prepared, imager, settings, effort=effort, rows=rows).network, imager
        )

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
    novelty = fit_novelty(prepared, prepared.train, settings.seed)
    detector = Detector(
        prepared.trained_classes, prepared.encoder, imager, runtime, novelty, Rule(), origin
    )
    detector.rule = _rule(prepared, settings, detector.logits, novelty, refit)
    return detector


def finish_baseline(prepared: Prepared, logits: Logits, settings: Settings) -> Judge:
    def refit(rows: Part) -> Logits:
        return train_baseline(prepared, settings, rows).logits

    if not settings.false_alarm_rate:
        rule = Rule(_costs(prepared, settings))
        return lambda features: rule.decide(logits(features))
    novelty = fit_novelty(prepared, prepared.train, settings.seed)
    rule = _rule(prepared, settings, logits, novelty, refit)
    return lambda features: rule.decide(logits(features), novelty.score(features))


def judge_rows(judge: Judge, prepared: Prepared, rows: np.ndarray) -> Verdicts:
    parts = blocks(len(rows), len(prepared.encoder.features_), 1 << 19)
    return Verdicts.join(
        list(ordered_map(lambda b: judge(prepared.features(rows[b])), parts, cores()))
    )


def _rule(
    prepared: Prepared, settings: Settings, logits: Logits, novelty: Novelty, refit: Refit
) -> Rule:
    rule = Rule(_costs(prepared, settings))
    if rate := settings.false_alarm_rate:
        rule.hold(rate, held_out_signals(prepared, settings, rate, logits, novelty, refit))
    return rule


def _costs(prepared: Prepared, settings: Settings) -> np.ndarray | None:
    if settings.decision != "cost":
        return None
    costs = prepared.dataset.cost_matrix(prepared.trained_classes)
    if costs is None:
        raise SettingsError(
            "decision=cost needs KDD data with task=multiclass, whose costs are known"
        )
    return costs
