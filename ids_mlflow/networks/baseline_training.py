"""Train a tabular baseline."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ids_mlflow.networks.baselines import BASELINES
from ids_mlflow.preprocessing.prepared import Part, Prepared
from ids_mlflow.preprocessing.prior import best_correction, prior_shift
from ids_mlflow.settings import Settings

_MAX_CELLS = 200_000_000


class TrainedBaseline(NamedTuple):
    logits: Callable[[np.ndarray], np.ndarray]
    prior_correction: float
    rows: int


def train_baseline(prepared: Prepared, settings: Settings, rows: Part) -> TrainedBaseline:
    most = _MAX_CELLS // len(prepared.encoder.features_)
    train, val = rows.sample(most), prepared.val.sample(most)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Stochastic Optimizer|Got `batch_size`")
        # scikit-learn's MLP takes Ctrl-C for a request to stop early and carry on.
        warnings.filterwarnings("error", "Training interrupted by user")
        model = BASELINES[settings.method](settings.seed).fit(
            prepared.features(train.rows), train.y
        )

    def logits(features: np.ndarray) -> np.ndarray:
        return np.log(model.predict_proba(features) + 1e-12)

    shift = prior_shift(prepared.train.y, train.y)
    strength, offsets, _ = best_correction(
        shift, logits(prepared.features(val.rows)), val.y, settings.prior_correction
    )
    return TrainedBaseline(lambda features: logits(features) + offsets, strength, len(train.y))
