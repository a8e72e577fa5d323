"""All images of a prepared table, for use elsewhere."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from ids_mlflow._utils.parallel import blocks
from ids_mlflow._utils.plaintext import safe_names
from ids_mlflow.imaging.base import Imager
from ids_mlflow.preprocessing.prepared import Part, Prepared
from ids_mlflow.preprocessing.split import PARTS


def export_npz(folder: Path, prepared: Prepared, imager: Imager) -> None:
    """A file per part, with `images`, `labels` and `classes`. Images are streamed into it."""
    for name in PARTS:
        part: Part = getattr(prepared, name)
        path = folder / f"{name}.npz"
        np.savez(path, labels=part.y, classes=prepared.classes)
        header = {"descr": "<f4", "fortran_order": False, "shape": (len(part.y), *imager.shape_)}
        with (
            zipfile.ZipFile(path, "a") as archive,
            archive.open("images.npy", "w", force_zip64=True) as stream,
        ):
            npy.write_array_header_1_0(stream, header)
            for images in _images(prepared, imager, part):
                stream.write(images.tobytes())


def export_png(folder: Path, prepared: Prepared, imager: Imager) -> None:
    """`<part>/<class>/<number>.png`, on the training images' scale.

    Three channels make a colour image; any other number stands side by side in gray.
    """
    from PIL import Image

    reach = [(images.min(), images.max()) for images in _images(prepared, imager, prepared.train)]
    low, span = np.min(reach), np.ptp(reach) or 1
    class_folders = safe_names(prepared.classes)
    for name in PARTS:
        part: Part = getattr(prepared, name)
        for number in np.unique(part.y):
            (folder / name / class_folders[number]).mkdir(parents=True)
        every = (image for images in _images(prepared, imager, part) for image in images)
        for at, (image, number) in enumerate(zip(every, part.y, strict=True)):
            levels = np.rint(np.clip((image - low) / span, 0, 1) * 255).astype(np.uint8)
            picture = levels if levels.shape[2] == 3 else np.hstack(list(np.moveaxis(levels, 2, 0)))
            Image.fromarray(picture).save(folder / name / class_folders[number] / f"{at}.png")


def _images(prepared: Prepared, imager: Imager, part: Part) -> Iterator[np.ndarray]:
    for block in blocks(len(part.rows), int(np.prod(imager.shape_))):
        yield imager.transform(prepared.features(part.rows[block]))
