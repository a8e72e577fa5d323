"""A fitted imager as files in a folder."""

from pathlib import Path

from ids_mlflow.components import METHODS, imager_class
from ids_mlflow.imaging.base import Imager
from ids_mlflow.imaging.plugin import PluginImager
from ids_mlflow.stored.state import load_state, save_state


def save_imager(imager: Imager, folder: Path) -> None:
    if isinstance(imager, PluginImager):
        imager.save(folder)
    else:
        save_state(imager, folder / "imager")


def load_imager(folder: Path, method: str) -> Imager:
    if method in METHODS:
        return load_state(imager_class(method), folder / "imager")
    return PluginImager.load(folder, method)
