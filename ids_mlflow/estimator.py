"""The whole pipeline as a scikit-learn estimator, without MLflow."""

import inspect
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from ids_mlflow._utils import cache
from ids_mlflow._utils.console import quietly
from ids_mlflow._utils.guest import visit
from ids_mlflow.detection.detector import UNSCORED, Detector
from ids_mlflow.detection.fit import check_trainable, fit_detector
from ids_mlflow.detection.labelling import Labelling
from ids_mlflow.detection.rule import Verdicts
from ids_mlflow.detection.storage import load_detector, save_detector
from ids_mlflow.errors import DataError, SettingsError, listing, suggestion
from ids_mlflow.schema.classes import BENIGN, ClassRules
from ids_mlflow.schema.labels import YES_WORDS, label_key, tidy_label
from ids_mlflow.schema.names import says_benign
from ids_mlflow.schema.reading import frame_chunk
from ids_mlflow.settings import PARAMETERS, parse
from ids_mlflow.settings.component_parameters import role_of
from ids_mlflow.workflows.inputs import as_place
from ids_mlflow.workflows.signatures import with_parameters
from ids_mlflow.workflows.stages import Stages, settle

# The caller gives the rows, and does the testing.
_NOT_TAKEN = "dataset data val_data test_data folds fold holdout balance_first".split()
SETTINGS = {name: rule for name, rule in PARAMETERS.items() if name not in _NOT_TAKEN}
_Y = "target (y)"


class InvalidInput(DataError, ValueError):
    """scikit-learn expects a ValueError."""


class IdsClassifier(ClassifierMixin, BaseEstimator):
    """From raw flows to their classes: schema, encoder, images and classifier in one estimator.

    A setting that is None has its recipe's default, but for `task`, which keeps the labels of `y`.
    A tenth of the rows is set aside, to choose the epoch and the thresholds on.

    Attributes
    ----------
    classes_ : the labels of `y`; or the task's classes, if it merges labels
    detector_ : the model, as `train` would log it
    report_ : the data report, which says what was left out and why

    Examples
    --------
    >>> from ids_mlflow.datasets.demo import generate
    >>> flows = generate(2000)
    >>> X, y = flows.drop(columns="label"), flows["label"]
    >>> model = IdsClassifier(method="boosting").fit(X[:1500], y[:1500])
    >>> model.score(X[1500:], y[1500:]) > 0.9
    True
    """

    def __init__(self, **settings: Any) -> None:
        self.set_params(**dict.fromkeys(SETTINGS) | settings)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | {k: v for k, v in vars(self).items() if _is_setting(k)}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            if not _is_setting(name):
                raise InvalidInput(f"unknown parameter {name!r}; {suggestion(name, SETTINGS)}")
            setattr(self, name, value)
        return self

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from a DataFrame of raw flows, or an array. Without `y`, the labels are in `X`."""
        frame = self._frame(X, reset=True)
        given = parse(self.get_params(deep=False))
        values = None if y is None else _labels(frame, y)
        if values is not None:
            frame = frame.set_axis(_names(frame), axis=1).assign(**{_Y: values.astype(str)})
            if says_benign(str(getattr(y, "name", ""))):
                yes = tuple(str(x) for x in np.unique(values) if label_key(str(x)) in YES_WORDS)
                given = ({"benign": yes} if yes else {}) | given
            given = {"task": "fine", **_benign(values, given), **given, "label": _Y}
        elif not isinstance(X, pd.DataFrame) and given.get("task") != "anomaly":
            raise InvalidInput("IdsClassifier requires y to be passed, but the target y is None")
        # A cross-validation would leave a copy of the flows in the cache for every fold.
        with _as_guest(), cache.temporary():
            settings, source = settle(given | {"data": as_place("X", frame)})
            prepared = Stages.of(settings, source, tested=False).prepared
            check_trainable(prepared, settings)
            self.detector_, self.report_ = fit_detector(prepared, settings), prepared.report
        self.classes_, self._positions = _classes(self.detector_, values)
        if len(never := np.delete(self.classes_, self._positions)):
            cause = "they mean no label, or the same as another"
            warnings.warn(f"{listing(never)} will never be predicted: {cause}", stacklevel=2)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each flow's class. One that cannot be scored is `Unscored`, or -1 among numbers."""
        scored, verdicts = self._verdicts(X)
        predicted = self.classes_[self._positions[verdicts.predicted]]
        if scored.all():
            return predicted
        unscored = min(self.classes_.min(), 0) - 1 if predicted.dtype.kind in "biuf" else UNSCORED
        answers = np.full(len(scored), unscored, object)
        answers[scored] = predicted
        return np.array(answers.tolist())

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`. A flow that cannot be scored has NaN."""
        scored, verdicts = self._verdicts(X)
        probabilities = np.where(scored[:, None], np.zeros(len(self.classes_)), np.nan)
        probabilities[np.ix_(scored, self._positions)] = verdicts.probabilities
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. Labels count as their classes where the task merges them."""
        predicted, y = self.predict(X), column_or_1d(y)
        if not np.isin(y, self.classes_).all() and self.classes_.dtype.kind in "OU":
            labels, which = np.unique(y.astype(str), return_inverse=True)
            names = Labelling.of(self.detector_).classes_of([*map(tidy_label, labels)])
            y = np.array([name or "" for name in names])[which]
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def _verdicts(self, X: Any) -> tuple[np.ndarray, Verdicts]:
        check_is_fitted(self, "detector_")
        detector = self.detector_
        with _as_guest():
            chunk = frame_chunk(self._frame(X, reset=False), detector.origin.schema)
            flows = detector.read(chunk)
        scored = np.ones(len(chunk), bool)
        if notes := detector.unscorable(chunk, flows):
            scored[[*notes]] = False
            warnings.warn(
                f"{len(notes):,} flows cannot be scored ({min(notes.values())})", stacklevel=3
            )
        return scored, detector.verdicts(flows.take(scored))

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """A DataFrame's columns line up by name, and an array's by position."""
        is_frame = isinstance(X, pd.DataFrame)
        if reset:
            self._was_frame = is_frame
        if is_frame and self._was_frame:
            return validate_data(self, X, skip_check_array=True) if reset else X
        X = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
        numbered = None if self._was_frame else [f"x{at}" for at in range(X.shape[1])]
        return pd.DataFrame(X, columns=getattr(self, "feature_names_in_", numbered))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """The detector goes as its files, which later releases read."""
        state = dict(super().__getstate__())
        if "detector_" in state:
            with _as_guest(), tempfile.TemporaryDirectory() as folder:
                save_detector(self.detector_, Path(folder))
                state["detector_"] = {
                    file.name: file.read_bytes() for file in Path(folder).iterdir()
                }
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(dict.fromkeys(SETTINGS) | state)
        if "detector_" in state:
            with tempfile.TemporaryDirectory() as folder:
                for name, content in state["detector_"].items():
                    Path(folder, name).write_bytes(content)
                self.detector_ = load_detector(Path(folder))


# scikit-learn and editors read the settings from these.
_arguments = [inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in SETTINGS]
vars(IdsClassifier.__init__)["__signature__"] = inspect.Signature(
    [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD), *_arguments]
)
IdsClassifier.__doc__ = with_parameters(inspect.cleandoc(IdsClassifier.__doc__ or ""), SETTINGS)


def _is_setting(name: str) -> bool:
    return name in SETTINGS or bool(role_of(name))


@contextmanager
def _as_guest() -> Iterator[None]:
    try:
        with visit, quietly():
            yield
    except (DataError, SettingsError) as error:
        raise InvalidInput(str(error)) from error


def _names(frame: pd.DataFrame) -> list[Any]:
    """Numbered columns get a layout's names now, before the labels join them."""
    numbered = [*frame.columns] == [*range(frame.shape[1])]
    return [*frame_chunk(frame[:1]).names.values()] if numbered else [*frame.columns]


def _labels(frame: pd.DataFrame, y: Any) -> np.ndarray:
    values = column_or_1d(y, warn=True)
    check_consistent_length(frame, values)
    check_classification_targets(values)
    return values


def _benign(y: np.ndarray, given: dict[str, Any]) -> dict[str, Any]:
    """Where no label is known as benign, 0 is. Any will do if no answer depends on it."""
    labels = [tidy_label(str(label)) for label in np.unique(y)]
    if len(labels) < 2 and given.get("task") != "anomaly":
        raise InvalidInput("y has one class; give benign flows and attacks, or task=anomaly")
    if given.keys() & {"benign", "label_map", "schema"} or BENIGN in ClassRules().sides(labels):
        return {}
    matters = given.get("task") in ("binary", "anomaly") or "false_alarm_rate" in given
    return {"benign": ("0",)} if "0" in labels else {} if matters else {"benign": labels[:1]}


def _classes(detector: Detector, y: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """`classes_`, and where each of the detector's classes is among them."""
    classes = np.unique(detector.classes if y is None else y)
    places = {label_key(str(label)): at for at, label in enumerate(classes)}
    keys = [*map(label_key, detector.classes)]
    if not places.keys() >= {*keys}:
        if len(classes) != 2 or len(keys) != 2:
            return _classes(detector, None)
        # task=binary on two labels only renames them.
        names = Labelling.of(detector).classes_of([tidy_label(str(label)) for label in classes])
        return classes, np.array([names.index(name) for name in detector.classes])
    return classes, np.array([places[key] for key in keys])
