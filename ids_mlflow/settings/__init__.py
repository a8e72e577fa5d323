"""Every parameter once: the pipeline's settings, the recipes, and the entry points' own."""

from ids_mlflow.settings.files import read_yaml
from ids_mlflow.settings.pipeline import (
    PARAMETERS,
    PATHS,
    STAGE_OF,
    STAGES,
    Settings,
    applicable,
    parse,
    resolve,
    stage_of,
)

__all__ = [
    "PARAMETERS",
    "PATHS",
    "STAGES",
    "STAGE_OF",
    "Settings",
    "applicable",
    "parse",
    "read_yaml",
    "resolve",
    "stage_of",
]
