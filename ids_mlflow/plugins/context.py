"""Tags a run with the hardware and the library versions that it ran on."""

import os
import platform
import sys
from functools import cache
from importlib import metadata

from mlflow.tracking.context.abstract_context import RunContextProvider

_LIBRARIES = (
    "ids-mlflow mlflow tensorflow keras ai-edge-litert numpy pandas scikit-learn imbalanced-learn "
    "opencv-python-headless optuna xgboost xgboost-cpu"
).split()


class IdsRunContext(RunContextProvider):
    def in_context(self) -> bool:
        """Only in a program that uses this package, or asks with IDS_MLFLOW_CONTEXT=1."""
        # All of the package imports its errors, except the plugins, which any MLflow user loads.
        return "ids_mlflow.errors" in sys.modules or os.environ.get("IDS_MLFLOW_CONTEXT") == "1"

    def tags(self) -> dict[str, str]:
        return dict(_tags())


@cache
def _tags() -> dict[str, str]:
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
