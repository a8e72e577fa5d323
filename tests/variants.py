"""Variants of a trained model, which cost no training."""

import shutil
from pathlib import Path

import mlflow

from ids_mlflow.detection.storage import load_detector, save_detector


def variant(model_uri, folder, change=None):
    """A model folder, without the bundled code, whose detector `change` has worked on."""
    folder = Path(folder)
    source = mlflow.artifacts.download_artifacts(model_uri)
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("ids_mlflow"))
    if change:
        detector = load_detector(folder / "data/detector")
        change(detector)
        save_detector(detector, folder / "data/detector")
    return folder


def remembering(**fields):
    """Of its origin, or of the schema there."""

    def change(detector):
        origin = detector.origin
        for name, value in fields.items():
            vars(origin if hasattr(origin, name) else origin.schema)[name] = value

    return change
