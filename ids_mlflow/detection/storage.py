"""A detector as a folder of JSON, NumPy arrays and its classifier's files, with checksums."""

from pathlib import Path
from typing import Any

from ids_mlflow._utils.digest import file_sha256
from ids_mlflow.components import classifier_class, method_of
from ids_mlflow.detection.backstop import Backstop
from ids_mlflow.detection.detector import Detector, Origin
from ids_mlflow.detection.isolation import RobustNovelty
from ids_mlflow.detection.novelty import Novelty
from ids_mlflow.detection.rule import Rule
from ids_mlflow.errors import ModelError
from ids_mlflow.preprocessing.encode import Encoder
from ids_mlflow.schema.schema import Schema
from ids_mlflow.stored.centroids import Centroids
from ids_mlflow.stored.formats import FORMAT
from ids_mlflow.stored.migrations import format_of
from ids_mlflow.stored.state import (
    load_state,
    read_json,
    read_record,
    save_state,
    to_attributes,
    to_fields,
    write_json,
    write_record,
)

_MANIFEST = "manifest.json"
_NOVELTY_FILES = {Novelty: "hinges", RobustNovelty: "hinges_and_forest", Centroids: "novelty"}


def save_detector(detector: Detector, folder: Path) -> None:
    """Write the detector. Files already in the folder, such as the Keras network, are kept."""
    for part in ("encoder", "rule"):
        save_state(getattr(detector, part), folder / part)
    save_state(detector.novelty, folder / _NOVELTY_FILES[type(detector.novelty)])
    if detector.backstop:
        detector.backstop.save(folder)
    detector.classifier.save(folder)
    origin = to_fields(
        "Origin", vars(detector.origin) | {"schema": detector.origin.schema.to_dict()}
    )
    write_record("Detector", folder / "detector", {"classes": detector.classes, "origin": origin})
    checksums = {
        path.name: file_sha256(path) for path in sorted(folder.iterdir()) if path.name != _MANIFEST
    }
    write_json(folder / _MANIFEST, {"format": FORMAT, "sha256": checksums})


def load_detector(folder: Path) -> Detector:
    try:
        manifest = read_json(folder / _MANIFEST)
        format_of(manifest)  # a newer one is refused
        changed = [
            name for name, sha in manifest["sha256"].items() if file_sha256(folder / name) != sha
        ]
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"the model is damaged ({error}); fetch or train it again") from error
    if changed:
        raise ModelError(
            f"the model is damaged ({changed[0]} has changed); fetch or train it again"
        )
    about = read_record("Detector", folder / "detector")
    fields = to_attributes("Origin", about["origin"])
    fields["schema"] = Schema.of(fields["schema"])
    origin = Origin(**fields)
    novelty: Any = next(k for k, v in _NOVELTY_FILES.items() if f"{v}.json" in manifest["sha256"])
    return Detector(
        about["classes"],
        load_state(Encoder, folder / "encoder"),
        classifier_class(method_of(origin.method).classifier).load(folder, origin.method),
        load_state(novelty, folder / _NOVELTY_FILES[novelty]),
        load_state(Rule, folder / "rule"),
        origin,
        Backstop.load(folder),
    )
