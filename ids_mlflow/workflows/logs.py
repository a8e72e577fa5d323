"""What a run logs about its stages."""

import numpy as np
import pandas as pd

from ids_mlflow._utils import cache
from ids_mlflow.detection import explain
from ids_mlflow.detection.detector import Detector
from ids_mlflow.evaluation.outcome import Outcome
from ids_mlflow.evaluation.standing import UNTRAINED, standing
from ids_mlflow.imaging.base import Imager
from ids_mlflow.preprocessing.fingerprints import fingerprint_rows
from ids_mlflow.preprocessing.prepared import Part
from ids_mlflow.preprocessing.sampling import rank_within
from ids_mlflow.reporting import image_figures
from ids_mlflow.reporting.data_report import as_markdown
from ids_mlflow.reporting.errors_table import OwnColumns, as_stored, as_written
from ids_mlflow.stored.state import write_json
from ids_mlflow.tracking.lineage import write_settings
from ids_mlflow.tracking.registry import VALIDATION_TAG
from ids_mlflow.tracking.runs import Run
from ids_mlflow.tracking.trained_on import TrainedOn
from ids_mlflow.workflows.input_files import log_inputs
from ids_mlflow.workflows.stages import Stages, data_name, stated_in

_EXPLAINED_CELLS = 4_000_000


def log_setup(run: Run, stages: Stages, settings: dict[str, object]) -> None:
    """The settings, the input files and the lineage."""
    prepared, source = stages.prepared, stages.source
    run.params(settings | {"dataset": data_name(stages.settings)})
    write_settings(run.folder / "settings.yaml", settings)
    log_inputs(run, source)
    learnt_from = [file.sha256 for file in source.files if file.role != "test"]
    validation = [learnt_from, stages.settings.task, stages.settings.split]
    validation.append(prepared.validation_digest)
    if overlap := prepared.report["overlap_with_train"]["val"]:
        validation.append(overlap)  # a contest leaves these rows out
    tags = {
        "ids.synthetic": prepared.dataset.synthetic,
        "ids.leaky": stages.settings.leaky or bool(stages.kept_labels),
        VALIDATION_TAG: cache.digest(*validation),
        **{f"ids.stage.{stage}": folder.name for stage, folder in stages.folders.items()},
    }
    for role, plugin in stages.settings.plugins().items():
        if settings.get(role) == plugin:
            tags[f"ids.code.{role}"] = plugin.code.digest
            plugin.code.save(run.subfolder(role))
    run.tags(tags | ({"ids.from_run": stages.from_run} if stages.from_run else {}))


def log_data_report(run: Run, stages: Stages) -> None:
    report, folder = stages.prepared.report, run.subfolder("data")
    write_json(folder / "report.json", report)
    (folder / "schema.yaml").write_text(stages.prepared.schema.to_yaml(), encoding="utf-8")
    (folder / "report.md").write_text(as_markdown(report), encoding="utf-8")
    rows = {f"rows/{part}": sum(counts.values()) for part, counts in report["class_counts"].items()}
    run.metrics(rows | {"rows/dropped": sum(report["dropped_rows"].values())})
    run.params({"features": report["features"]})


def log_training_rows(run: Run, stages: Stages, val: Outcome) -> None:
    """Their fingerprints; and if validation rows are among them, the scores on the others."""
    prepared = stages.prepared
    rows = fingerprint_rows(prepared, prepared.train.rows)
    rows.sort()
    files = [file.sha256 for file in stages.source.files if file.role == "train"]
    trained_on = TrainedOn(rows, files)
    trained_on.log(run)
    if prepared.report["overlap_with_train"]["val"] and not stages.settings.leaky:
        untrained = ~trained_on.has(fingerprint_rows(prepared, prepared.val.rows))
        found = standing(val, untrained, untrained * prepared.val.counts)
        run.metrics({f"{UNTRAINED}/{name}": value for name, value in found.items()})


def log_images(run: Run, stages: Stages, imager: Imager) -> None:
    prepared, folder = stages.prepared, run.subfolder("imaging")
    run.params({"image_shape": "x".join(map(str, imager.shape_))})
    examples = _some_of_each_class(prepared.train, image_figures.SAMPLES_PER_CLASS)
    images = imager.transform(prepared.features(examples.rows))
    colour = stages.settings.method == "rgb"
    image_figures.draw_samples(folder / "samples.png", images, examples.y, prepared.classes, colour)
    image_figures.draw_layout(folder / "layout", imager, prepared.encoder.features_)
    if hasattr(imager, "kernels_"):
        image_figures.draw_kernels(folder / "gabor_kernels.png", imager.kernels_)


def log_explanations(run: Run, stages: Stages, detector: Detector) -> None:
    prepared, folder = stages.prepared, run.subfolder("explanation")
    cells = len(detector.classes) * len(prepared.columns) * len(prepared.encoder.features_)
    examples = _some_of_each_class(prepared.train, int(np.clip(_EXPLAINED_CELLS // cells, 2, 100)))
    features = prepared.features(examples.rows)
    weights = explain.importance(detector, features, examples.y)
    image_figures.draw_importance(
        folder / "importance", weights, detector.classes, detector.encoder.names_
    )
    if imager := detector.classifier.imager:
        maps = explain.saliency(detector, imager, features, examples.y, weights)
        image_figures.draw_saliency(folder / "saliency.png", maps, detector.classes)


def own_columns(stages: Stages, test: Outcome) -> OwnColumns:
    """Of the test rows: as in the files, where these are at hand and quick to read again."""
    prepared, table = stages.prepared, stages.prepared.table
    if not (stages.from_run or stages.settings.balance_first):
        files, said = [file for file, _ in stages.source.flow_files()], stated_in(stages.settings)
        if written := as_written(files, lambda _: said.schema, test):
            return written

    def stored(positions: np.ndarray) -> pd.DataFrame:
        rows = prepared.test.rows[positions]
        real = np.flatnonzero(rows < len(table))  # synthetic rows have no cells
        return as_stored(prepared.flows(rows[real])).set_axis(real).reindex(range(len(rows)))

    return stored


def _some_of_each_class(part: Part, count: int) -> Part:
    sample = part.sample(100_000)
    shuffled = sample.take(np.random.default_rng(0).permutation(len(sample.y)))
    return shuffled.take(rank_within(shuffled.y) < count)
