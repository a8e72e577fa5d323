"""XGBoost, as this package trains and runs it. A model without trees never imports it."""

import json
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import softmax

from ids_mlflow._utils.parallel import cores

_SAMPLE_ROWS, _SAMPLE_SHARE = 10_000, 0.05  # drawn however easy they are, evenly from the classes
_HARD = 0.05  # a row whose error is so much above the typical one is always drawn
_TYPICAL = 0.2  # at most


def requirements() -> list[str]:
    from xgboost import __version__

    # The build without CUDA is a small fraction of the size. On macOS there is only that one.
    return [
        f"xgboost-cpu=={__version__}; sys_platform != 'darwin'",
        f"xgboost=={__version__}; sys_platform == 'darwin'",
    ]


def boost(X: np.ndarray, y: np.ndarray, n_estimators: int, **parameters: Any) -> Any:
    return _finished(_grown(None, X, y, None, n_estimators, parameters), X)


def boost_on_hard_rows(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray, n_estimators: int, **parameters: Any
) -> Any:
    """In stages, each on the rows that are still wrong or doubtful and a sample of the others.

    A row weighs the inverse of its chance, so the expected gradient stays. XGBoost's own sampling
    saves no time, as it still goes through all rows in every round.
    """
    # Rows that a stage lacked may be surely wrong after it, and a free Newton step would overshoot.
    parameters["max_delta_step"] = 5
    # Not the seed's own stream, which a simulation may well have drawn these rows' labels from.
    sizes, rng = np.bincount(y), np.random.default_rng(parameters["seed"]).spawn(1)[0]
    least = (max(_SAMPLE_ROWS, _SAMPLE_SHARE * len(y)) / len(sizes) / sizes)[y]
    chances, booster, so_far = 2 * least, None, None
    ends = [end for end in (10, 25, *range(50, n_estimators, 50)) if end < n_estimators]
    for start, end in pairwise([0, *ends, n_estimators]):
        drawn = np.flatnonzero(rng.random(len(y)) < chances)
        own = weights[drawn] / np.minimum(chances[drawn], 1)
        booster = _grown(booster, X[drawn], y[drawn], own, end - start, parameters)
        if end < n_estimators:
            so_far = margins(booster, X, iteration_range=(start, end), base_margin=so_far)
            errors = 1 - softmax(as_logits(so_far), axis=1)[np.arange(len(y)), y]
            # After a few rounds no row is sure yet, so the typical error is not held against any.
            chances = least + np.maximum(errors - min(np.median(errors), _TYPICAL), 0) / _HARD
    return _finished(booster, X)


def _grown(
    booster: Any,
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray | None,
    rounds: int,
    parameters: dict[str, Any],
) -> Any:
    import xgboost

    parameters = parameters | {"objective": "binary:logistic", "nthread": cores()}
    if (classes := int(y.max()) + 1) > 2:
        parameters |= {"objective": "multi:softprob", "num_class": classes}
    rows = xgboost.QuantileDMatrix(X, y, weight=weights, nthread=cores())
    return xgboost.train(parameters, rows, rounds, xgb_model=booster)


def _finished(booster: Any, X: np.ndarray) -> Any:
    model = json.loads(booster.save_raw("json"))
    _centre_splits(model["learner"]["gradient_booster"]["model"]["trees"], X)
    return restore(json.dumps(model).encode())


def restore(model: bytes) -> Any:
    import xgboost

    booster = xgboost.Booster(model_file=bytearray(model))
    booster.set_param({"nthread": 1})  # our callers' threads are the parallelism
    return booster


def margins(booster: Any, X: np.ndarray, **options: Any) -> np.ndarray:
    return booster.inplace_predict(X, predict_type="margin", validate_features=False, **options)


def as_logits(margins: np.ndarray) -> np.ndarray:
    """Of two classes, XGBoost gives the second one's log odds alone."""
    return margins if margins.ndim == 2 else np.column_stack([np.zeros_like(margins), margins])


def _centre_splits(trees: list[dict[str, Any]], X: np.ndarray) -> None:
    """XGBoost splits at the lowest value above a gap, and so gives the whole gap to one side."""

    @cache
    def values(feature: int) -> np.ndarray:
        return np.unique(X[:, feature])

    @cache
    def centred(feature: int, split: float) -> float:
        seen, upper = values(feature), np.float32(split)
        lower = seen[max(0, int(seen.searchsorted(upper)) - 1)]
        middle = (lower + upper) / 2
        return float(middle) if lower < middle else split

    for tree in trees:
        nodes = zip(
            tree["left_children"], tree["split_indices"], tree["split_conditions"], strict=True
        )
        # A leaf has its value there.
        tree["split_conditions"] = [x if left < 0 else centred(at, x) for left, at, x in nodes]
