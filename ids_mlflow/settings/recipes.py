"""What a recipe sets differently from the defaults. docs/methods.md says which values are ours."""

from typing import Any

from ids_mlflow.components import ANOMALY_METHOD

_PAPERS = {
    "scaling": "minmax",
    "pixel_scaling": "unit",
    "learning_rate": 0.001,
    "schedule": "constant",
    "weight_decay": 0.0,
    "beta_2": 0.999,
    "label_smoothing": 0.0,
    "importance_sampling": False,
    "planes": False,
    "backstop": False,
    "prior_correction": 0.0,
    "min_steps": 1,
    "max_steps": 1_000_000,
}
_ID_IE_CNN = {
    **_PAPERS,
    "encoding": "ordinal",
    "balance": "smote",
    "network": "id-ie-cnn",
    "activation": "tanh",
    "pooling": "max",
    "dropout": 0.5,
    "epochs": 30,
}
_SIDDIQI_AND_PAK = {
    **_PAPERS,
    "non_finite": "drop",
    "balance": "smote-enn",
    "collisions": "average",
    "gabor_kernel_size": 5,
    "gabor_sigma": 1.0,
    "gabor_aspect_ratio": 0.5,
    "gabor_orientation": 45.0,
    "gabor_orientations": 1,
    "fft_points": 5184,
    "stft_scale": "power",
    "network": "conv3",
    "pooling": "none",
    "dropout": 0.2,
    "epochs": 100,
}
_BY_METHOD = {"pad": _ID_IE_CNN, "square": {**_ID_IE_CNN, "balance": "none", "task": "fine"}}


# What task=anomaly sets differently.
ANOMALY = {"task": "anomaly", "method": ANOMALY_METHOD, "false_alarm_rate": 0.01}


def recipe_values(recipe: str, method: str) -> dict[str, Any]:
    return dict(_BY_METHOD.get(method, _SIDDIQI_AND_PAK)) if recipe == "paper" else {}
