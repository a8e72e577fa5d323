"""XGBoost, as this package trains and runs it. A model without trees never imports it."""

import json
from functools import cache
from typing import Any

import numpy as np

from ids_mlflow._utils.parallel import cores


def requirements() -> list[str]:
    from xgboost import __version__

    # The build without CUDA is a small fraction of the size. On macOS there is only that one.
    return [
        f"xgboost-cpu=={__version__}; sys_platform != 'darwin'",
        f"xgboost=={__version__}; sys_platform == 'darwin'",
    ]


def boost(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, n_estimators: int, **parameters: Any
) -> Any:
    import xgboost

    parameters |= {"objective": "binary:logistic", "nthread": cores()}
    if (classes := int(y.max()) + 1) > 2:
        parameters |= {"objective": "multi:softprob", "num_class": classes}
    rows = xgboost.QuantileDMatrix(X, y, weight=weights, nthread=cores())
    model = json.loads(xgboost.train(parameters, rows, n_estimators).save_raw("json"))
    _centre_splits(model["learner"]["gradient_booster"]["model"]["trees"], X)
    return restore(json.dumps(model).encode())


def restore(model: bytes) -> Any:
    import xgboost

    booster = xgboost.Booster(model_file=bytearray(model))
    booster.set_param({"nthread": 1})  # our callers' threads are the parallelism
    return booster


def margins(booster: Any, X: np.ndarray) -> np.ndarray:
    return booster.inplace_predict(X, predict_type="margin", validate_features=False)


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
