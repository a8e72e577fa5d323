"""The hardware and the library versions that a run ran on, as tags."""

import os
import platform
from functools import cache
from importlib import metadata

_LIBRARIES = (
    "ids-mlflow mlflow tensorflow keras ai-edge-litert numpy pandas scikit-learn imbalanced-learn "
    "opencv-python-headless optuna xgboost xgboost-cpu"
).split()


@cache
def machine_tags() -> dict[str, str]:
    from joblib import cpu_count

    tags = {
        "ids.hardware.system": platform.platform(),
        "ids.hardware.processor": platform.machine(),
        "ids.hardware.cores": str(cpu_count()),
        "ids.version.python": platform.python_version(),
    }
    if hasattr(os, "sysconf"):
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        tags["ids.hardware.memory_gb"] = f"{memory / 2**30:.0f}"
    for name in _LIBRARIES:
        for found in metadata.distributions(name=name):
            tags.setdefault(f"ids.version.{name}", found.version)
    return tags
