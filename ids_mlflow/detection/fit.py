"""From prepared rows and settings to a detector: the one path that every method takes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ids_mlflow._utils.parallel import blocks, cores, ordered_map
from ids_mlflow._utils.stopwatch import Stopwatch
from ids_mlflow.classifiers.base import Epoch, Training
from ids_mlflow.components import classifier_class, method_of
from ids_mlflow.detection.cross_fitting import Logits, benign_flows, fit_novelty, held_out_signals
from ids_mlflow.detection.detector import Detector, Origin
from ids_mlflow.detection.rule import Rule, Verdicts
from ids_mlflow.detection.thresholds import check_enough
from ids_mlflow.errors import SettingsError
from ids_mlflow.imaging.base import Imager
from ids_mlflow.imaging.fit import fit_imager
from ids_mlflow.preprocessing.parts import check_sizes
from ids_mlflow.preprocessing.prepared import Part, Prepared
from ids_mlflow.settings import Settings


def check_trainable(prepared: Prepared, settings: Settings) -> None:
    """Raise now what would otherwise be raised after training."""
    if len(prepared.test.rows):  # else no score is reported
        check_sizes(prepared.val, prepared.test)
    _costs(prepared, settings)
    if settings.false_alarm_rate:
        check_enough(benign_flows(prepared), settings.false_alarm_rate)


def fit_detector(
    prepared: Prepared,
    settings: Settings,
    imager: Imager | None = None,
    *,
    effort: float = 1.0,
    on_epoch: Callable[[Epoch], None] = Training.on_epoch,
    timed: Stopwatch | None = None,
) -> Detector:
    """Train the method's classifier, then fit the novelty score and the decision rule.

    Parameters
    ----------
    imager : the method's, if it is fitted already
    effort : the share of a full training to do
    on_epoch : may raise, to stop
    """
    method, timed = method_of(settings.method), timed or Stopwatch()
    if method.imager and imager is None:
        with timed("imaging"):
            imager = fit_imager(prepared, settings)
    kind = classifier_class(method.classifier)
    training = Training(prepared, prepared.balanced, settings, imager, effort)
    classifier = kind.fit(replace(training, on_epoch=on_epoch, timed=timed))

    def refit(rows: Part) -> Logits:
        return kind.fit(replace(training, rows=rows)).logits

    with timed("model"):
        classifier.export(prepared.features(prepared.val.sample(256).rows))
        novelty = fit_novelty(prepared, prepared.train, settings.seed)
        rule = Rule(_costs(prepared, settings))
        if rate := settings.false_alarm_rate:
            rule.hold(
                rate, held_out_signals(prepared, settings, rate, classifier.logits, novelty, refit)
            )
    origin = Origin(
        prepared.dataset.name,
        settings.task,
        settings.method,
        prepared.schema,
        prepared.seen_labels,
        prepared.renames,
    )
    return Detector(prepared.trained_classes, prepared.encoder, classifier, novelty, rule, origin)


def predict_rows(detector: Detector, prepared: Prepared, rows: np.ndarray) -> Verdicts:
    def predict(block: slice) -> Verdicts:
        return detector.predict_encoded(prepared.features(rows[block]))

    parts = blocks(len(rows), len(prepared.encoder.features_), 1 << 19)
    return Verdicts.join(list(ordered_map(predict, parts, cores())))


def _costs(prepared: Prepared, settings: Settings) -> np.ndarray | None:
    if settings.decision != "cost":
        return None
    costs = prepared.layout.cost_matrix(prepared.trained_classes)
    if costs is None:
        raise SettingsError(
            "decision=cost needs KDD data with task=multiclass, whose costs are known"
        )
    return costs
