"""What every run logs about its stages, and how a run's end is shown."""

import numpy as np

from ids_mlflow import cache
from ids_mlflow.console import show_table
from ids_mlflow.datasets.sampling import rank_within
from ids_mlflow.evaluation import image_figures
from ids_mlflow.evaluation.data_report import as_markdown
from ids_mlflow.imaging.base import Imager
from ids_mlflow.preprocessing.prepared import Part
from ids_mlflow.state import write_json
from ids_mlflow.tracking.lineage import log_inputs, write_settings
from ids_mlflow.tracking.registry import VALIDATION_TAG
from ids_mlflow.tracking.runs import Run
from ids_mlflow.tracking.ui import directions
from ids_mlflow.workflows.result import Result
from ids_mlflow.workflows.stages import Stages

_SHOWN = (
    "accuracy macro_f1 binary_accuracy recall recall_seen recall_unseen fpr roc_auc cost".split()
)


def log_setup(run: Run, stages: Stages, settings: dict[str, object]) -> None:
    """The settings, the input files and the lineage."""
    prepared, source = stages.prepared, stages.source
    run.params(settings)
    write_settings(run.folder / "settings.yaml", settings)
    log_inputs(run, source)
    learnt_from = [file.sha256 for file in source.files if file.role != "test"]
    validation = cache.digest(
        learnt_from, stages.settings.task, stages.settings.split, prepared.validation_digest
    )
    tags = {
        "ids.synthetic": prepared.dataset.synthetic,
        "ids.leaky": stages.settings.leaky,
        VALIDATION_TAG: validation,
        **{f"ids.stage.{stage}": folder.name for stage, folder in stages.folders.items()},
    }
    run.tags(tags | ({"ids.from_run": stages.from_run} if stages.from_run else {}))


def log_data_report(run: Run, stages: Stages) -> None:
    report, folder = stages.prepared.report, run.subfolder("data")
    write_json(folder / "report.json", report)
    (folder / "report.md").write_text(as_markdown(report), encoding="utf-8")
    rows = {f"rows/{part}": sum(counts.values()) for part, counts in report["class_counts"].items()}
    run.metrics(rows | {"rows/dropped": sum(report["dropped_rows"].values())})
    run.params({"features": report["features"]})


def log_images(run: Run, stages: Stages, imager: Imager) -> None:
    prepared, folder = stages.prepared, run.subfolder("imaging")
    run.params({"image_shape": "x".join(map(str, imager.shape_))})
    examples = some_of_each_class(prepared.train, image_figures.SAMPLES_PER_CLASS)
    images = imager.transform(prepared.features(examples.rows))
    colour = stages.settings.method == "rgb"
    image_figures.draw_samples(folder / "samples.png", images, examples.y, prepared.classes, colour)
    image_figures.draw_layout(folder / "layout", imager, prepared.encoder.features_)
    if hasattr(imager, "kernels_"):
        image_figures.draw_kernels(folder / "gabor_kernels.png", imager.kernels_)


def some_of_each_class(part: Part, count: int) -> Part:
    sample = part.sample(100_000)
    shuffled = sample.take(np.random.default_rng(0).permutation(len(sample.y)))
    return shuffled.take(rank_within(shuffled.y) < count)


def show_scores(metrics: dict[str, float]) -> None:
    parts = [part for part in ("val", "test", "test21") if f"{part}_accuracy" in metrics]
    titles = {"val": "validation", "test": "test", "test21": "KDDTest-21"}
    rows = [
        [
            name,
            *(
                f"{metrics[key]:.4f}" if (key := f"{part}_{name}") in metrics else ""
                for part in parts
            ),
        ]
        for name in _SHOWN
    ]
    show_table([["", *(titles[part] for part in parts)], *(row for row in rows if any(row[1:]))])


def show_run(run: Run, result: Result) -> Result:
    print(f"Run:   {run.id}")
    if result.model_uri:
        print(f"Model: {result.model_uri}")
    print(directions(run.experiment))
    return result
