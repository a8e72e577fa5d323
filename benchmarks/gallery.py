"""Draws one demo flow under each method: `python -m benchmarks.gallery`."""

import numpy as np

from benchmarks.harness import ROOT
from ids_mlflow.imaging import METHODS
from ids_mlflow.reporting.canvas import figure
from ids_mlflow.workflows.stages import first_stages

with figure(ROOT / "docs/images/gallery.png", 10, 1.5) as drawing:
    for axes, method in zip(drawing.subplots(1, len(METHODS)), METHODS, strict=True):
        stages = first_stages({"method": method}).with_imager()
        train = stages.prepared.train
        (image,) = stages.imager.transform(stages.prepared.features(train.rows[train.y > 0][:1]))
        axes.imshow(image.astype(np.uint8) if method == "rgb" else image[..., 0])
        axes.set(
            title=method, xlabel="x".join(map(str, image.shape)), xticks=[], yticks=[], anchor="N"
        )
        axes.spines[:].set_visible(False)
