"""From prepared rows and settings to a detector: the one path that every method takes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ids_mlflow._utils.parallel import blocks, cores, ordered_map
from ids_mlflow._utils.stopwatch import Stopwatch
from ids_mlflow.classifiers.base import Epoch, Training
from ids_mlflow.components import classifier_class, method_of
from ids_mlflow.detection.backstop import Backstop
from ids_mlflow.detection.contamination import Suspects
from ids_mlflow.detection.cross_fitting import benign_flows, held_out_signals
from ids_mlflow.detection.detector import Detector, Origin
from ids_mlflow.detection.isolation import RobustNovelty
from ids_mlflow.detection.novelty import Novelty
from ids_mlflow.detection.rule import Rule, Verdicts
from ids_mlflow.detection.thresholds import check_enough
from ids_mlflow.errors import SettingsError
from ids_mlflow.imaging.base import Imager
from ids_mlflow.imaging.fit import fit_imager
from ids_mlflow.preprocessing.parts import check_sizes
from ids_mlflow.preprocessing.prepared import Prepared
from ids_mlflow.settings import Settings

_NOVELTY_ROWS = 20_000
_MAX_CELLS = 12_000_000  # of the rows that the novelty score and the backstop learn from


def check_trainable(prepared: Prepared, settings: Settings) -> None:
    """Raise now what would otherwise be raised after training."""
    if len(prepared.test.rows):  # else no score is reported
        check_sizes(None if settings.task == "anomaly" else prepared.val, prepared.test)
    _costs(prepared, settings)
    if settings.false_alarm_rate:
        check_enough(benign_flows(prepared), settings.false_alarm_rate)


def fit_detector(
    prepared: Prepared,
    settings: Settings,
    imager: Imager | None = None,
    *,
    effort: float = 1.0,
    saved: bool = True,
    on_epoch: Callable[[Epoch], None] = Training.on_epoch,
    timed: Stopwatch | None = None,
) -> Detector:
    """Train the method's classifier, the other signals and then the decision rule.

    Parameters
    ----------
    imager : the method's, if it is fitted already
    effort : the share of a full training to do
    saved : otherwise it is only validated, and spared what a saved detector needs besides
    on_epoch : may raise, to stop
    """
    method, timed = method_of(settings.method), timed or Stopwatch()
    if method.imager and imager is None:
        with timed("imaging"):
            imager = fit_imager(prepared, settings)
    training = Training(prepared, prepared.balanced, prepared.train, settings, imager, effort)
    suspects = Suspects(prepared, settings) if settings.contamination else None
    detector = _fit_parts(replace(training, on_epoch=on_epoch, timed=timed), suspects, saved)
    with timed("model"):
        if saved:
            detector.classifier.export(prepared.features(prepared.val.sample(256).rows))
        if rate := settings.false_alarm_rate:
            rows, signals = held_out_signals(
                training, rate, detector.signals, lambda fold: _fit_parts(fold, suspects).signals
            )
            if suspects and isinstance(novelty := detector.novelty, RobustNovelty):
                excused = suspects.excused(rows, signals.novelty, novelty.isolation, rate)
                signals = signals.without(excused)
            detector.rule.hold(rate, signals)
    return detector


def _fit_parts(training: Training, suspects: Suspects | None, saved: bool = False) -> Detector:
    """A detector whose rule has no thresholds yet."""
    prepared, settings, rows = training.prepared, training.settings, training.unbalanced
    classifier = classifier_class(method_of(settings.method).classifier).fit(training)
    with training.timed("model"):
        most, backstop = _MAX_CELLS // len(prepared.encoder.features_), None
        novelty = RobustNovelty() if suspects else Novelty()
        if saved or settings.false_alarm_rate:  # `calibrate` may set a rate later
            benign = rows.benign().sample(min(most, _NOVELTY_ROWS))
            weights = suspects.weights(benign) if suspects else None
            numeric = prepared.encoder.numeric()
            novelty.fit(prepared.features(benign.rows), numeric, weights, settings.seed)
        if settings.false_alarm_rate and settings.backstop and rows.y.any():
            rows = rows.sample(most)
            backstop = Backstop.fit(prepared.features(rows.rows), rows.y > 0, settings.seed)
    origin = Origin(
        prepared.dataset.name,
        settings.task,
        settings.method,
        prepared.schema,
        prepared.seen_labels,
        prepared.renames,
    )
    classes, rule = prepared.trained_classes, Rule(_costs(prepared, settings))
    return Detector(classes, prepared.encoder, classifier, novelty, rule, origin, backstop)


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
