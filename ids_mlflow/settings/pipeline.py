"""Every setting of the pipeline, once. The CLI, sweeps and the reference page are built on this.

The defaults are the tuned recipe; `recipes.py` holds what the papers did otherwise.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from math import inf
from typing import Any

from ids_mlflow.components import (
    ANOMALY_METHOD,
    BUILT_IN,
    METHODS,
    NETWORKS,
    Plugin,
    method_of,
    settings_of,
)
from ids_mlflow.errors import SettingsError, suggestion
from ids_mlflow.settings.component_parameters import (
    check_known,
    names_of,
    plain_value,
    role_of,
    values_of,
)
from ids_mlflow.settings.parameter import Parameter
from ids_mlflow.settings.recipes import ANOMALY, recipe_values

STAGES = ("data", "imaging", "training")
# The data settings that only change what is learnt from the training rows.
_FITTING = ("recipe", "encoding", "max_categories", "scaling", "balance", "max_balanced_rows")
# The training settings that every classifier has. The others are the CNN's.
_ANY_CLASSIFIER = ("seed", "prior_correction", "decision", "false_alarm_rate", "backstop")
PATHS = ("data", "val_data", "test_data", "schema", "label_map", "label_rules")
_DATASETS = (
    *"demo nsl-kdd kdd99 kdd99-full cic-ids-2017 cse-cic-ids2018 iscx-2012 custom".split(),
)
_SEEDS = (0, 2**32 - 1)


def _setting(stage: str, default: Any, help: str, kind: type | None = None, **checks: Any) -> Any:
    kind = kind or (str if default is None or isinstance(default, tuple) else type(default))
    parameter = Parameter(help, kind, default, many=isinstance(default, tuple), **checks)
    return field(default=default, metadata={"stage": stage, "parameter": parameter})


_data, _imaging, _training = (partial(_setting, stage) for stage in STAGES)


@dataclass(frozen=True)
class Settings:
    recipe: str = _data(
        "tuned", "Our best defaults, or the method's paper's.", choices=("tuned", "paper")
    )
    dataset: str | None = _data(
        None,
        "Unset: demo, unless `data` is given. `custom` recognises no layout in `data`.",
        choices=_DATASETS,
    )
    data: str | None = _data(None, "Flows to learn from: a file, folder or glob.")
    val_data: str | None = _data(
        None, "Flows to validate on, instead of a tenth of the training part."
    )
    test_data: str | None = _data(None, "Flows to test on, scored whole.")
    schema: str | None = _data(
        None, "What columns and labels mean: a run's `data/schema.yaml`, or any part of one."
    )
    label_rules: str | None = _data(
        None, "Labels for flows that have none: a YAML file of rules, or a file of a label per row."
    )
    label: str | None = _data(None, "The label column, where it is not obvious.")
    benign: tuple[str, ...] = _data(
        (), "The benign labels, where they are not obvious. `*` is a wildcard."
    )
    label_map: str | None = _data(None, "A YAML or CSV file that renames, merges or drops labels.")
    drop: tuple[str, ...] = _data((), "Columns to leave out.")
    keep: tuple[str, ...] = _data(
        (), "Columns to use although they look like identifiers or labels."
    )
    context: tuple[int, ...] = _data(
        (),
        "Add counts over a host's flows of the last so many seconds, as in 60,900.",
        int,
        limits=(1, 86_400),
    )
    max_rows: int | None = _data(
        None,
        "Sample this many rows of `data` while reading; rare labels are kept.",
        int,
        limits=(50, inf),
    )
    task: str = _data(
        "multiclass",
        "Attack families, attack against benign, the file's own labels, or benign flows alone.",
        choices=("multiclass", "binary", "fine", "anomaly"),
    )
    contamination: float = _data(
        0.0, "For task=anomaly: the share of the flows that may be attacks.", limits=(0, 0.2)
    )
    split: str | None = _data(
        None,
        "Unset: time with `context`, else official where there is a test file, else random.",
        choices=("official", "random", "time", "file"),
    )
    split_seed: int = _data(
        0, "Seeds sampling, splitting, balancing and the layout.", limits=_SEEDS
    )
    folds: int = _data(5, "A random split tests on one of this many folds.", limits=(2, 100))
    fold: int = _data(0, "The fold to test on, counted from 0.", limits=(0, 99))
    time_column: str | None = _data(
        None, "The column with a flow's start, where it is not obvious."
    )
    time_format: str | None = _data(None, "A strptime format, where dates are ambiguous.")
    holdout: tuple[str, ...] = _data(
        (), "Attack labels to hide from training, to try unseen attacks."
    )
    keep_duplicates: bool = _data(False, "Leaky: let equal rows fall on both sides of the split.")
    non_finite: str = _data(
        "keep", "Rows with missing or infinite numbers.", choices=("keep", "drop")
    )
    encoding: str = _data(
        "one-hot", "How text columns become numbers.", choices=("one-hot", "ordinal")
    )
    max_categories: int = _data(
        100, "Only a text column's most frequent values count.", limits=(1, 1000)
    )
    scaling: str = _data(
        "log", "Signed log1p then standardised, or scaled to 0..1.", choices=("log", "minmax")
    )
    balance: str = _data(
        "oversample",
        "How rare classes are grown, or the largest is cut down.",
        choices=("none", "oversample", "undersample", "smote", "smote-enn"),
    )
    max_balanced_rows: int = _data(
        2_000_000, "SMOTE and oversampling add no more rows than this.", limits=(0, inf)
    )
    balance_first: bool = _data(False, "Leaky: encode and balance all rows, then split at random.")

    method: str = _imaging(
        "gabor",
        "How rows become images for the CNN, or a classifier of the rows themselves.",
        choices=tuple(METHODS),
        role="method",
    )
    image_size: int | None = _imaging(
        None, "Pixels per side. Unset: the fewest that give each feature one.", int, limits=(2, 128)
    )
    layout: str = _imaging(
        "kernel-pca", "How features are embedded in 2D.", choices=("kernel-pca", "pca", "tsne")
    )
    collisions: str = _imaging(
        "assign",
        "A pixel per feature, or the mean of those that share one.",
        choices=("assign", "average"),
    )
    gabor_kernel_size: int = _imaging(3, "Pixels per side of a kernel; odd.", limits=(1, 31))
    gabor_wavelength: float = _imaging(4.0, "Of the first scale, in pixels.", limits=(1, 64))
    gabor_orientation: float = _imaging(0.0, "Of the first kernel, in degrees.", limits=(0, 180))
    gabor_aspect_ratio: float = _imaging(1.0, "Of the Gaussian envelope.", limits=(0.05, 10))
    gabor_sigma: float = _imaging(0.5, "Of the Gaussian envelope, in pixels.", limits=(0.1, 32))
    gabor_phase: float = _imaging(0.0, "In degrees.", limits=(-180, 180))
    gabor_orientations: int = _imaging(2, "Evenly spaced orientations in the bank.", limits=(1, 8))
    gabor_scales: int = _imaging(1, "Wavelengths in the bank, each twice the last.", limits=(1, 4))
    pad_length: int | None = _imaging(
        None,
        "Noise values to append. Unset: the fewest for a near-square grid.",
        int,
        limits=(0, 10_000),
    )
    fft_points: int | None = _imaging(
        None, "A square number. Unset: the smallest that covers the row.", int, limits=(4, 16_384)
    )
    stft_window: int = _imaging(8, "Length of the Hann window.", limits=(4, 256))
    stft_hop: int = _imaging(2, "Features between one window and the next.", limits=(1, 256))
    stft_scale: str = _imaging(
        "log", "The squared magnitude, or its log1p.", choices=("log", "power")
    )

    planes: bool = _training(
        True, "Also draw each feature's benign share, and how often its value repeats."
    )
    network: str = _training(
        "conv1",
        "The CNN. Three `filters` alone imply conv3.",
        choices=tuple(NETWORKS),
        role="network",
    )
    filters: tuple[int, ...] = _training(
        (), "Per convolution. Unset: the network's own.", int, limits=(1, 1024)
    )
    dense_widths: tuple[int, ...] = _training(
        (), "Per hidden dense layer. Unset: the network's own.", int, limits=(1, 8192)
    )
    dropout: float = _training(0.0, "The rate of each dropout layer.", limits=(0, 0.95))
    activation: str = _training(
        "relu", "Of the hidden layers.", choices=("relu", "tanh", "sigmoid", "elu")
    )
    pooling: str = _training(
        "stride",
        "How the first two convolutions shrink the image.",
        choices=("stride", "max", "average", "none"),
    )
    pixel_scaling: str = _training(
        "standard", "Centred with unit spread, or 0..1.", choices=("standard", "unit")
    )
    epochs: int = _training(
        10,
        "The last is kept, unless an earlier one is clearly better on validation. "
        "Long epochs that gain nothing skip to the last two of a cosine schedule.",
        limits=(1, 10_000),
    )
    batch_size: int = _training(256, "Rows per step.", limits=(1, 65_536))
    min_steps: int = _training(
        100, "Steps per epoch at least: a small table is repeated.", limits=(1, inf)
    )
    max_steps: int = _training(
        4000,
        "Steps per epoch at most: the next epoch goes on where this one stopped.",
        limits=(1, inf),
    )
    importance_sampling: bool = _training(
        True, "After the first epoch, draw rows that are learnt less often, and weigh them more."
    )
    learning_rate: float = _training(0.004, "Adam's, at its peak.", limits=(1e-7, 1000))
    schedule: str = _training(
        "cosine", "Warm-up then cosine decay, or none.", choices=("cosine", "constant")
    )
    weight_decay: float = _training(
        0.2, "Of the hidden layers; decoupled, as in AdamW.", limits=(0, 1)
    )
    beta_2: float = _training(0.99, "Adam's decay of the squared gradients.", limits=(0, 0.99999))
    label_smoothing: float = _training(
        0.005, "The share of each label that is spread over all classes.", limits=(0, 0.5)
    )
    seed: int = _training(0, "Seeds the weights and the order of rows.", limits=_SEEDS)
    prior_correction: float | None = _training(
        None,
        "How far balancing's shift of the class shares is undone. Unset: chosen on validation.",
        float,
        limits=(0, 1),
    )
    false_alarm_rate: float | None = _training(
        None,
        "A ceiling on the share of benign flows that are flagged; adds the novelty score. "
        "For task=anomaly it is 0.01 if unset.",
        float,
        limits=(1e-5, 0.5),
    )
    backstop: bool = _training(
        True, "With false_alarm_rate, boosted trees also watch for attacks that training lacks."
    )
    decision: str = _training(
        "likely",
        "The most likely class, or on KDD data that of least expected cost.",
        choices=("likely", "cost"),
    )

    # Each method__NAME and network__NAME that no setting above holds.
    parameters: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        anomaly = self.task == "anomaly"
        conflicts = {
            f"task=anomaly has its own method={ANOMALY_METHOD}, which serves no other task; "
            "leave out method": anomaly != (self.method == ANOMALY_METHOD),
            "contamination is for task=anomaly": self.contamination > 0 and not anomaly,
            "task=anomaly has no classes to balance first": self.balance_first and anomaly,
            "gabor_kernel_size must be odd": self.gabor_kernel_size % 2 == 0,
            f"fold must be below folds={self.folds}": self.fold >= self.folds,
            "min_steps must not exceed max_steps": self.min_steps > self.max_steps,
            "stft_hop must not exceed stft_window": self.stft_hop > self.stft_window,
        }
        if self.network in NETWORKS:
            layers = len(NETWORKS[self.network].defaults["filters"])
            wrong = len(self.filters) not in (0, layers)
            conflicts[f"network={self.network} takes {layers} filters, one per convolution"] = wrong
        for message, found in conflicts.items():
            if found:
                raise SettingsError(message)

    @property
    def leaky(self) -> bool:
        # Neighbouring flows share their context, so a random split puts it on both sides.
        shares_context = bool(self.context) and self.split == "random"
        return self.keep_duplicates or self.balance_first or shares_context

    def rows(self) -> dict[str, Any]:
        """The settings that decide which rows are validated and tested on, with which classes."""
        later = () if self.balance_first else _FITTING
        return {name: value for name, value in self.of("data").items() if name not in later}

    def of(self, *stages: str) -> dict[str, Any]:
        """The settings of these stages that are relevant to this method."""
        own = {name for role in BUILT_IN for name in self._settings_of(role).values()}
        any_network = STAGE_OF.keys() - {n for each in NETWORKS.values() for n in each.settings}
        relevant = {
            "data": STAGE_OF.keys(),
            "imaging": {"method", *own},
            "training": any_network | own if method_of(self.method).imager else _ANY_CLASSIFIER,
        }
        return {
            name: getattr(self, name)
            for name, stage in STAGE_OF.items()
            if stage in stages and name in relevant[stage]
        } | {name: value for name, value in self.parameters.items() if stage_of(name) in stages}

    def relevant(self) -> dict[str, Any]:
        """Those of all stages, in every spelling: gabor_sigma is also method__sigma."""
        return self.of(*STAGES) | {
            f"{role}__{key}": value
            for role in _roles(self.method)
            for key, value in self.parameters_of(role).items()
        }

    def parameters_of(self, role: str) -> dict[str, Any]:
        """The keyword arguments of the "method" or the "network"."""
        return {key: getattr(self, name) for key, name in self._settings_of(role).items()} | {
            name.removeprefix(f"{role}__"): value
            for name, value in self.parameters.items()
            if role_of(name) == role
        }

    def plugins(self) -> dict[str, Plugin]:
        """By role, the components in use that are a user's own."""
        components = {role: getattr(self, role) for role in _roles(self.method)}
        return {role: name for role, name in components.items() if isinstance(name, Plugin)}

    def _settings_of(self, role: str) -> dict[str, str]:
        return settings_of(role, getattr(self, role))


_FIELDS = [f for f in fields(Settings) if f.metadata]
PARAMETERS: dict[str, Parameter] = {f.name: f.metadata["parameter"] for f in _FIELDS}
STAGE_OF: dict[str, str] = {f.name: f.metadata["stage"] for f in _FIELDS}


def stage_of(name: str) -> str:
    return STAGE_OF[role_of(name) or name]


def parse(
    given: Mapping[str, Any], parameters: Mapping[str, Parameter] = PARAMETERS
) -> dict[str, Any]:
    """Typed and checked values. Those left unset are left out."""
    values = {}
    for spelling, value in given.items():
        name = str(spelling).replace("-", "_")
        if role_of(name) in parameters:
            values[name] = plain_value(name, value)
        elif name not in parameters:
            raise SettingsError(f"unknown parameter {spelling!r}; {suggestion(name, parameters)}")
        elif (parsed := parameters[name].parse(name, value)) is not None:
            values[name] = parsed
    return values


def resolve(given: Mapping[str, Any]) -> Settings:
    """What is given, over the recipe, over the defaults.

    >>> resolve({"method": "pad", "recipe": "paper", "epochs": "3"}).dense_widths
    (120, 80)
    """
    values = parse(given)
    if values.get("task") == "anomaly" or values.get("method") == ANOMALY_METHOD:
        values = ANOMALY | values
    method = values.get("method", Settings.method)
    values = recipe_values(values.get("recipe", Settings.recipe), method) | values
    if "network" not in values:
        filters = parse({"filters": values.get("network__filters", values.get("filters"))})
        values |= {"network": "conv3"} if len(filters.get("filters", ())) == 3 else {}
    if (network := values.get("network", Settings.network)) in NETWORKS:
        values = {**NETWORKS[network].defaults, **values}
    parameters: dict[str, Any] = {}
    for role in _roles(method):
        component = values.get(role, getattr(Settings, role))
        check_known(values, role, [component])
        parameters |= values_of(role, component, values)
        for key, name in settings_of(role, component).items():
            values |= parse({name: values.get(f"{role}__{key}")})
    return Settings(**{k: v for k, v in values.items() if not role_of(k)}, parameters=parameters)


def applicable(given: Mapping[str, Any]) -> dict[str, Any]:
    """Without the parameters of other components, for values that several methods share."""
    chosen = resolve({role: given.get(role) for role in ("recipe", *BUILT_IN)})
    known = {name for role in BUILT_IN for name in names_of(role, getattr(chosen, role))}
    return {name: value for name, value in given.items() if name in known or not role_of(name)}


def _roles(method: str) -> tuple[str, ...]:
    return ("method", "network") if method_of(method).imager else ("method",)
