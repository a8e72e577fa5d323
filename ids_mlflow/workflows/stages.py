"""The stages before training, from settings or from an earlier run. MLflow is not needed yet."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from inspect import signature
from pathlib import Path
from typing import Any, Self

from ids_mlflow._utils.console import say
from ids_mlflow._utils.places import short_name
from ids_mlflow._utils.stopwatch import Stopwatch
from ids_mlflow.components import method_of
from ids_mlflow.datasets.catalog import DATASETS
from ids_mlflow.datasets.dataset import CUSTOM
from ids_mlflow.datasets.source import Source, locate
from ids_mlflow.errors import SettingsError, listing
from ids_mlflow.evaluation.metrics import scores
from ids_mlflow.evaluation.outcome import Outcome
from ids_mlflow.imaging.base import Imager
from ids_mlflow.imaging.fit import cached_imager
from ids_mlflow.imaging.plugin import PluginImager
from ids_mlflow.imaging.storage import load_imager
from ids_mlflow.preprocessing.building import Reading, load_table
from ids_mlflow.preprocessing.clean import kept_labels
from ids_mlflow.preprocessing.prepare import prepare
from ids_mlflow.preprocessing.prepared import Prepared
from ids_mlflow.preprocessing.table import Table
from ids_mlflow.reporting.data_report import as_lines
from ids_mlflow.schema.stated import Stated
from ids_mlflow.settings import Settings, parse, resolve, stage_of
from ids_mlflow.settings.component_parameters import role_of
from ids_mlflow.settings.parameter import as_text


@dataclass
class Stages:
    settings: Settings
    source: Source
    prepared: Prepared
    timed: Stopwatch
    from_run: str | None = None
    imager: Imager | None = None
    folders: dict[str, Path] = field(default_factory=dict)

    @classmethod
    def of(
        cls, settings: Settings, source: Source, timed: Stopwatch | None = None, tested: bool = True
    ) -> Self:
        timed = timed or Stopwatch()
        stated, seed = stated_in(settings), settings.split_seed if settings.max_rows else 0
        with timed("reading"):
            table = load_table(
                source, Reading(stated, settings.max_rows, seed, settings.split == "time")
            )
        with timed("preprocessing"):
            prepared = prepare(table, settings, stated, tested)
        prepared.report["skipped_files"] = source.skipped()
        return cls(
            settings,
            source,
            prepared,
            timed,
            folders={"table": table.folder, "prepared": prepared.folder},
        )

    def with_imager(self) -> Self:
        if self.imager is None and method_of(self.settings.method).imager:
            with self.timed("imaging"):
                self.imager, self.folders["imager"] = cached_imager(self.prepared, self.settings)
        return self

    @property
    def name(self) -> str:
        """For a run: the method and the data."""
        return f"{self.settings.method} on {data_name(self.settings)}"

    @cached_property
    def kept_labels(self) -> list[str]:
        return kept_labels(self.prepared, self.settings.keep)

    def announce(self) -> Self:
        synthetic = " (synthetic flows)" if self.prepared.dataset.synthetic else ""
        first, *rest = as_lines(self.prepared.report)
        say(
            "\n".join(
                [
                    f"{data_name(self.settings)}{synthetic}, {self.settings.split} split: {first}",
                    *rest,
                ]
            )
        )
        if self.settings.leaky:
            say(
                "This run is leaky: its test rows are known from training, "
                "so its scores are inflated"
            )
        if self.kept_labels:
            say(
                f"This run is leaky: keeping {listing(self.kept_labels)} gives the label away, "
                "so its scores are inflated"
            )
        return self


def data_name(settings: Settings) -> str:
    own = settings.data and settings.dataset in (None, CUSTOM)
    return short_name(settings.data or "") if own else str(settings.dataset)


def stated_in(settings: Settings) -> Stated:
    names = signature(Stated.read).parameters.keys() - {"layout"}
    layout = DATASETS[settings.dataset].layout if settings.dataset else None
    stated = Stated.read(**{name: getattr(settings, name) for name in names}, layout=layout)
    return replace(stated, needs_labels=settings.task != "anomaly")


def settle(given: Mapping[str, Any]) -> tuple[Settings, Source]:
    """The settings, with the data set and the split that the files decide."""
    settings = resolve(given)
    if settings.split == "random" and settings.test_data:
        raise SettingsError("split=random draws its own test rows; leave out split or test_data")
    official = settings.split in (None, "official") and not settings.balance_first
    parts = (settings.data, settings.val_data, settings.test_data)
    stated = stated_in(settings)
    source, context = (
        locate(settings.dataset, *parts, official, stated.rules.paths),
        stated.schema.context,
    )
    split = settings.split or ("official" if source.has("test") else "random")
    # Neighbouring flows share their context, so validation rows must not be drawn at random either.
    if context and not (settings.split or settings.balance_first):
        split = "time"
    if settings.balance_first and (split != "random" or source.has("val")):
        raise SettingsError(
            "balance_first splits at random; leave out split, val_data and test_data"
        )
    if split == "official" and not source.has("test"):
        raise SettingsError(
            f"{source.name()} has no official test file here; give test_data or another split"
        )
    dataset = settings.dataset if settings.data else source.dataset
    return replace(settings, dataset=dataset, split=split, context=context or ()), source


def first_stages(given: Mapping[str, Any], from_run: str | None = None) -> Stages:
    if from_run:
        stages = _restored(given, from_run)
    else:
        timed = Stopwatch()
        with timed("reading"):
            settings, source = settle(given)
        stages = Stages.of(settings, source, timed)
    if irrelevant := given.keys() - stages.settings.relevant().keys():
        say(f"Not used by this method or network: {listing(sorted(irrelevant))}")
    return stages.announce()


def _restored(given: Mapping[str, Any], from_run: str) -> Stages:
    from ids_mlflow.tracking.lineage import restore_stages

    # A bad value is refused before anything is downloaded.
    resolve({k: v for k, v in given.items() if not role_of(k)})
    timed = Stopwatch()
    with timed("reading"):
        earlier = restore_stages(from_run)
    if given.get("method") == earlier.settings["method"]:  # then it need not be importable
        earlier.settings["method"] = given["method"]
    inherited = parse(earlier.settings)
    for name, value in given.items():
        if stage_of(name) == "data" and value != inherited.get(name):
            raise SettingsError(
                f"run {from_run} was prepared with {name}={as_text(inherited.get(name))}; "
                f"leave out {name} or from_run"
            )
    if given.get("method", inherited["method"]) != inherited["method"]:
        inherited = {name: value for name, value in inherited.items() if stage_of(name) == "data"}
    settings = resolve(inherited | dict(given))
    folders = dict(earlier.stages)
    prepared = Prepared(Table(folders["table"]), folders["prepared"])
    stages = Stages(settings, earlier.source, prepared, timed, from_run, folders=folders)
    if "imager" in folders and settings.of("imaging") == resolve(earlier.settings).of("imaging"):
        with timed("imaging"):
            imager = load_imager(folders["imager"], settings.method)
        # A user's method may have been edited since.
        if (
            not isinstance(imager, PluginImager)
            or imager.plugin.code == settings.plugins()["method"].code
        ):
            stages.imager = imager
    if stages.imager is None:
        folders.pop("imager", None)
    return stages


def check_metric(stages: Stages, metric: str) -> None:
    """Refuse a metric that the validation rows leave undefined, before anything is trained."""
    prepared = stages.prepared
    y = prepared.val.sample(1000).y
    perfect = Outcome(
        prepared.classes, y, y, y * 1.0, costs=prepared.layout.cost_matrix(prepared.classes)
    )
    if metric not in scores(perfect):
        raise SettingsError(
            f"{metric} is undefined on these validation rows; choose another metric"
        )
