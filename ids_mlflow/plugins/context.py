"""Tags a run with the hardware and the library versions that it ran on."""

import os
import sys

from mlflow.tracking.context.abstract_context import RunContextProvider

from ids_mlflow.tracking.machine import machine_tags


class IdsRunContext(RunContextProvider):
    def in_context(self) -> bool:
        """Only in a program that uses this package, or asks with IDS_MLFLOW_CONTEXT=1."""
        # All of the package imports its errors, except the plugins, which any MLflow user loads.
        return "ids_mlflow.errors" in sys.modules or os.environ.get("IDS_MLFLOW_CONTEXT") == "1"

    def tags(self) -> dict[str, str]:
        return dict(machine_tags())
