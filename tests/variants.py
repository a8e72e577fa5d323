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
    return lambda detector: vars(detector.origin).update(fields)
