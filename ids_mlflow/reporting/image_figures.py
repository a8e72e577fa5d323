"""Figures of an imaging method: samples, layout, kernels and what the network looks at."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm

from ids_mlflow._utils.tables import write_matrix, write_rows
from ids_mlflow.imaging.base import Imager
from ids_mlflow.reporting.canvas import figure, short

SAMPLES_PER_CLASS = 4
MAX_CLASSES_SHOWN = 40
_MAX_NAMED_PIXELS = 400
_COLUMNS_SHOWN = 20
_MAX_RESPONSES = 400


def _mosaic(axes: Axes, tiles: Sequence[Sequence[np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Draw rows of RGB tiles as one picture, far quicker than an axes each. Gives their centres."""
    height, width = tiles[0][0].shape[:2]
    gap = max(1, min(height, width) // 10)
    columns = max(map(len, tiles))
    picture = np.ones((len(tiles) * (height + gap) - gap, columns * (width + gap) - gap, 3))
    for row, line in enumerate(tiles):
        for column, tile in enumerate(line):
            top, left = row * (height + gap), column * (width + gap)
            picture[top : top + height, left : left + width] = tile[..., :3]
    axes.imshow(picture)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return (
        np.arange(len(tiles)) * (height + gap) + (height - 1) / 2,
        np.arange(columns) * (width + gap) + (width - 1) / 2,
    )


def draw_samples(
    path: Path, images: np.ndarray, y: np.ndarray, classes: list[str], colour: bool
) -> None:
    """A row per class, with a few flows; their channels stand side by side unless in colour."""
    low, high = np.percentile(images, [1, 99])
    levels = np.clip((images - low) / ((high - low) or 1), 0, 1)
    channels = 1 if colour else min(images.shape[3], 8)
    flows = min(SAMPLES_PER_CLASS, max(1, 8 // channels))
    shown = np.unique(y)[:MAX_CLASSES_SHOWN]
    tiles = [
        [
            image if colour else colormaps["viridis"](image[..., channel])
            for image in levels[y == number][:flows]
            for channel in range(channels)
        ]
        for number in shown
    ]
    aspect = float(np.clip(images.shape[2] / images.shape[1], 0.7, 3))
    with figure(path, 1.4 + 0.8 * aspect * flows * channels, 0.6 + 0.8 * len(shown)) as drawing:
        axes = drawing.subplots()
        rows, columns = _mosaic(axes, tiles)
        axes.set_yticks(rows, [short(classes[number]) for number in shown])
        names = [
            f"flow {at // channels + 1}" + (channels > 1) * f"\nchannel {at % channels + 1}"
            for at in range(len(columns))
        ]
        axes.set_xticks(columns, names, size=8)
        axes.xaxis.tick_top()


def draw_layout(stem: Path, imager: Imager, features: list[str]) -> None:
    """Which feature is where. A transform has no such places, so each feature's effect is shown."""
    height, width, _ = imager.shape_
    if imager.pixel_ is None:
        return _draw_responses(stem.with_suffix(".png"), imager, len(features))
    placed: list[Any] = [
        (name, *divmod(pixel, width))
        for name, pixel in zip(features, imager.pixel_.tolist(), strict=True)
        if pixel >= 0
    ]
    write_rows(stem.with_suffix(".csv"), [("feature", "row", "column"), *placed])
    counts = np.bincount(imager.pixel_[imager.pixel_ >= 0], minlength=height * width).reshape(
        height, width
    )
    named = height * width <= _MAX_NAMED_PIXELS
    cell = 0.62 if named else 7 / max(height, width)
    with figure(
        stem.with_suffix(".png"), max(3.6, 0.2 + cell * width), 0.5 + cell * height
    ) as drawing:
        axes = drawing.subplots()
        axes.pcolormesh(np.minimum(counts, 2), cmap="Blues", vmin=-0.1, vmax=4, edgecolors="white")
        axes.set(
            title=f"{len(placed)} features on {np.count_nonzero(counts)} of {counts.size} pixels",
            aspect=1,
        )
        axes.invert_yaxis()
        axes.set_axis_off()
        for (row, column), name in {(r, c): name for name, r, c in placed if named}.items():
            text = fill(short(name, 40).replace("_", " ").replace("=", "= "), 11)
            text = text if counts[row, column] == 1 else f"{counts[row, column]}\nfeatures"
            axes.text(
                column + 0.5, row + 0.5, text, ha="center", va="center", size=6, in_layout=False
            )


def _draw_responses(path: Path, imager: Imager, features: int) -> None:
    """With its sign: in size, a feature adds the same to every pixel of a spectrum."""
    shown = np.linspace(0, features - 1, min(features, _MAX_RESPONSES)).round().astype(int)
    rows = np.zeros((len(shown) + 1, features), np.float32)
    rows[np.arange(len(shown)), shown] = 1
    images = imager.transform(rows)[..., :3]
    effects = (images[:-1] - images[-1]).reshape(len(shown), -1, images.shape[3])
    style: Any = {"cmap": "RdBu_r", "norm": CenteredNorm(0, np.abs(effects).max() or 1)}
    extent = (-0.5, effects.shape[1] - 0.5, features - 0.5, -0.5)
    with figure(path, 9, 4.2) as drawing:
        panels = drawing.subplots(1, effects.shape[2], sharey=True, squeeze=False)[0]
        for channel, axes in enumerate(panels):
            image = axes.imshow(effects[..., channel], aspect="auto", extent=extent, **style)
            axes.set(title=f"Channel {channel + 1}", xlabel="Pixel, row by row")
        panels[0].set_ylabel("Feature")
        drawing.colorbar(image, label="What the feature alone adds")


def draw_kernels(path: Path, kernels: np.ndarray) -> None:
    names = [f"channel {at + 1}" for at in range(len(kernels))]
    _signed_panels(path, kernels, names, "Gabor kernels (red positive, blue negative)")


def draw_saliency(path: Path, maps: np.ndarray, classes: list[str]) -> None:
    shown = slice(MAX_CLASSES_SHOWN)
    _signed_panels(
        path,
        maps[shown],
        classes[shown],
        "Pixels that speak for (red) or against (blue) each class",
    )


def _signed_panels(path: Path, panels: np.ndarray, names: list[str], title: str) -> None:
    columns = min(len(panels), 6)
    rows = ceil(len(panels) / columns)
    height = 1.5 * float(np.clip(panels.shape[1] / panels.shape[2], 0.3, 1.5))
    with figure(path, max(4.2, 1.5 * columns), 0.4 + (height + 0.25) * rows) as drawing:
        drawing.suptitle(title, size=10)
        for at, (panel, name) in enumerate(zip(panels, names, strict=True), 1):
            axes = drawing.add_subplot(rows, columns, at, xticks=[], yticks=[])
            reach = np.abs(panel).max() or 1
            axes.imshow(panel, cmap="RdBu_r", vmin=-reach, vmax=reach)
            axes.set_title(short(name, 22), size=8)
            axes.spines[:].set_visible(True)


def draw_importance(
    stem: Path, weights: np.ndarray, classes: list[str], columns: list[str]
) -> None:
    write_matrix(stem.with_suffix(".csv"), "column", columns, classes, weights.T)
    weights, classes = weights[:MAX_CLASSES_SHOWN], classes[:MAX_CLASSES_SHOWN]
    # Each class on its own scale, or the surest one would make all others look blank.
    weights = weights / np.maximum(np.abs(weights).max(axis=1, keepdims=True), 1e-12)
    top = np.argsort(-weights[1:].max(axis=0) - 0.1 * weights[1:].mean(axis=0))[:_COLUMNS_SHOWN]
    with figure(
        stem.with_suffix(".png"), 3.4 + 0.35 * len(classes), 2 + 0.19 * len(top)
    ) as drawing:
        axes = drawing.subplots()
        image = axes.imshow(weights.T[top], cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
        axes.set_yticks(range(len(top)), [short(columns[at]) for at in top])
        axes.set_xticks(
            range(len(classes)),
            map(short, classes),
            rotation=45,
            ha="right",
            rotation_mode="anchor",
        )
        drawing.colorbar(image, label="Effect on the class, relative to its largest")
