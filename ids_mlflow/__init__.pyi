# Written by `python -m ids_mlflow.reference`.
# ruff: noqa
# fmt: off
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any, Callable, Literal, Protocol, TypedDict, Unpack

from pandas import DataFrame

from ids_mlflow import estimator
from ids_mlflow.detection.detector import Detector as Detector
from ids_mlflow.errors import IdsMlflowError as IdsMlflowError
from ids_mlflow.tracking.registry import Registered as Registered
from ids_mlflow.workflows.result import Result as Result
from ids_mlflow.imaging.gabor import Gabor as _Gabor
from ids_mlflow.imaging.deepinsight import DeepInsight as _DeepInsight
from ids_mlflow.imaging.pad import Pad as _Pad
from ids_mlflow.imaging.square import Square as _Square
from ids_mlflow.imaging.gray import Gray as _Gray
from ids_mlflow.imaging.rgb import RGB as _RGB
from ids_mlflow.imaging.fft import FFT as _FFT
from ids_mlflow.imaging.stft import STFT as _STFT
from ids_mlflow.imaging.igtd import IGTD as _IGTD

__version__: str
__all__ = ["Detector", "IdsClassifier", "IdsMlflowError", "Registered", "Result", "calibrate", "compare", "evaluate", "imaging", "predict", "preprocess", "register", "sweep", "train", "watch"]

class _Transformer(Protocol):
    def transform(self, X: Any, /) -> Any: ...

StrPath = str | PathLike[str]
Flows = StrPath | Iterable[StrPath] | DataFrame
Component = str | _Transformer | Callable[..., Any]

class _Data(TypedDict, total=False):
    recipe: Literal['tuned', 'paper'] | None
    """Our best defaults, or the method's paper's. One of: tuned, paper. Default: tuned."""
    dataset: Literal['demo', 'nsl-kdd', 'kdd99', 'kdd99-full', 'cic-ids-2017', 'cse-cic-ids2018', 'iscx-2012', 'custom'] | None
    """Unset: demo, unless `data` is given. `custom` recognises no layout in `data`. One of: demo, nsl-kdd, kdd99, kdd99-full, cic-ids-2017, cse-cic-ids2018, iscx-2012, custom."""
    data: Flows | None
    """Flows to learn from: a file, folder or glob."""
    val_data: Flows | None
    """Flows to validate on, instead of a tenth of the training part."""
    test_data: Flows | None
    """Flows to test on, scored whole."""
    schema: StrPath | None
    """What columns and labels mean: a run's `data/schema.yaml`, or any part of one."""
    label_rules: StrPath | None
    """Labels for flows that have none: a YAML file of rules, or a file of a label per row."""
    label: str | None
    """The label column, where it is not obvious."""
    benign: str | Sequence[str] | None
    """The benign labels, where they are not obvious. `*` is a wildcard."""
    label_map: StrPath | None
    """A YAML or CSV file that renames, merges or drops labels."""
    drop: str | Sequence[str] | None
    """Columns to leave out."""
    keep: str | Sequence[str] | None
    """Columns to use although they look like identifiers or labels."""
    context: int | Sequence[int] | str | None
    """Add counts over a host's flows of the last so many seconds, as in 60,900."""
    max_rows: int | None
    """Sample this many rows of `data` while reading; rare labels are kept."""
    task: Literal['multiclass', 'binary', 'fine', 'anomaly'] | None
    """Attack families, attack against benign, the file's own labels, or benign flows alone. One of: multiclass, binary, fine, anomaly. Default: multiclass."""
    contamination: float | None
    """For task=anomaly: the share of the flows that may be attacks. Default: 0.0."""
    split: Literal['official', 'random', 'time', 'file'] | None
    """Unset: time with `context`, else official where there is a test file, else random. One of: official, random, time, file."""
    split_seed: int | None
    """Seeds sampling, splitting, balancing and the layout. Default: 0."""
    folds: int | None
    """A random split tests on one of this many folds. Default: 5."""
    fold: int | None
    """The fold to test on, counted from 0. Default: 0."""
    time_column: str | None
    """The column with a flow's start, where it is not obvious."""
    time_format: str | None
    """A strptime format, where dates are ambiguous."""
    holdout: str | Sequence[str] | None
    """Attack labels to hide from training, to try unseen attacks."""
    keep_duplicates: bool | None
    """Leaky: let equal rows fall on both sides of the split. Default: false."""
    non_finite: Literal['keep', 'drop'] | None
    """Rows with missing or infinite numbers. One of: keep, drop. Default: keep."""
    encoding: Literal['one-hot', 'ordinal'] | None
    """How text columns become numbers. One of: one-hot, ordinal. Default: one-hot."""
    max_categories: int | None
    """Only a text column's most frequent values count. Default: 100."""
    scaling: Literal['log', 'minmax'] | None
    """Signed log1p then standardised, or scaled to 0..1. One of: log, minmax. Default: log."""
    balance: Literal['none', 'oversample', 'undersample', 'smote', 'smote-enn'] | None
    """How rare classes are grown, or the largest is cut down. One of: none, oversample, undersample, smote, smote-enn. Default: oversample."""
    max_balanced_rows: int | None
    """SMOTE and oversampling add no more rows than this. Default: 2000000."""
    balance_first: bool | None
    """Leaky: encode and balance all rows, then split at random. Default: false."""

class _Imaging(_Data, total=False):
    method: Component | None
    """How rows become images for the CNN, or a classifier of the rows themselves. One of: gabor, deepinsight, pad, square, gray, rgb, fft, stft, igtd, forest, boosting, mlp, ensemble, or module:name. Default: gabor."""
    image_size: int | None
    """Pixels per side. Unset: the fewest that give each feature one."""
    layout: Literal['kernel-pca', 'pca', 'tsne'] | None
    """How features are embedded in 2D. One of: kernel-pca, pca, tsne. Default: kernel-pca."""
    collisions: Literal['assign', 'average'] | None
    """A pixel per feature, or the mean of those that share one. One of: assign, average. Default: assign."""
    gabor_kernel_size: int | None
    """Pixels per side of a kernel; odd. Default: 3."""
    gabor_wavelength: float | None
    """Of the first scale, in pixels. Default: 4.0."""
    gabor_orientation: float | None
    """Of the first kernel, in degrees. Default: 0.0."""
    gabor_aspect_ratio: float | None
    """Of the Gaussian envelope. Default: 1.0."""
    gabor_sigma: float | None
    """Of the Gaussian envelope, in pixels. Default: 0.5."""
    gabor_phase: float | None
    """In degrees. Default: 0.0."""
    gabor_orientations: int | None
    """Evenly spaced orientations in the bank. Default: 2."""
    gabor_scales: int | None
    """Wavelengths in the bank, each twice the last. Default: 1."""
    pad_length: int | None
    """Noise values to append. Unset: the fewest for a near-square grid."""
    fft_points: int | None
    """A square number. Unset: the smallest that covers the row."""
    stft_window: int | None
    """Length of the Hann window. Default: 8."""
    stft_hop: int | None
    """Features between one window and the next. Default: 2."""
    stft_scale: Literal['log', 'power'] | None
    """The squared magnitude, or its log1p. One of: log, power. Default: log."""
    method__image_size: int | None
    method__layout: Literal['kernel-pca', 'pca', 'tsne'] | None
    method__collisions: Literal['assign', 'average'] | None
    method__kernel_size: int | None
    method__wavelength: float | None
    method__orientation: float | None
    method__aspect_ratio: float | None
    method__sigma: float | None
    method__phase: float | None
    method__orientations: int | None
    method__scales: int | None
    method__length: int | None
    method__points: int | None
    method__window: int | None
    method__hop: int | None
    method__scale: Literal['log', 'power'] | None
    method__n_estimators: int | None
    method__max_depth: int | None
    method__min_samples_leaf: int | None
    method__learning_rate: float | None
    method__min_child_weight: float | None
    method__reg_lambda: float | None
    method__colsample_bytree: float | None
    method__subsample: float | None
    method__hidden_layer_sizes: int | Sequence[int] | str | None
    method__max_iter: int | None
    method__learning_rate_init: float | None
    method__alpha: float | None

class _Training(_Imaging, total=False):
    planes: bool | None
    """Also draw each feature's benign share, and how often its value repeats. Default: true."""
    network: Component | None
    """The CNN. Three `filters` alone imply conv3. One of: conv1, conv3, id-ie-cnn, or module:name. Default: conv1."""
    filters: int | Sequence[int] | str | None
    """Per convolution. Unset: the network's own."""
    dense_widths: int | Sequence[int] | str | None
    """Per hidden dense layer. Unset: the network's own."""
    dropout: float | None
    """The rate of each dropout layer. Default: 0.0."""
    activation: Literal['relu', 'tanh', 'sigmoid', 'elu'] | None
    """Of the hidden layers. One of: relu, tanh, sigmoid, elu. Default: relu."""
    pooling: Literal['stride', 'max', 'average', 'none'] | None
    """How the first two convolutions shrink the image. One of: stride, max, average, none. Default: stride."""
    pixel_scaling: Literal['standard', 'unit'] | None
    """Centred with unit spread, or 0..1. One of: standard, unit. Default: standard."""
    epochs: int | None
    """The last is kept, unless an earlier one is clearly better on validation. Long epochs that gain nothing skip to the last two of a cosine schedule. Default: 10."""
    batch_size: int | None
    """Rows per step. Default: 256."""
    min_steps: int | None
    """Steps per epoch at least: a small table is repeated. Default: 100."""
    max_steps: int | None
    """Steps per epoch at most: the next epoch goes on where this one stopped. Default: 4000."""
    importance_sampling: bool | None
    """After the first epoch, draw rows that are learnt less often, and weigh them more. Default: true."""
    learning_rate: float | None
    """Adam's, at its peak. Default: 0.004."""
    schedule: Literal['cosine', 'constant'] | None
    """Warm-up then cosine decay, or none. One of: cosine, constant. Default: cosine."""
    weight_decay: float | None
    """Of the hidden layers; decoupled, as in AdamW. Default: 0.2."""
    beta_2: float | None
    """Adam's decay of the squared gradients. Default: 0.99."""
    label_smoothing: float | None
    """The share of each label that is spread over all classes. Default: 0.005."""
    seed: int | None
    """Seeds the weights and the order of rows. Default: 0."""
    prior_correction: float | None
    """How far balancing's shift of the class shares is undone. Unset: chosen on validation."""
    false_alarm_rate: float | None
    """A ceiling on the share of benign flows that are flagged; adds the novelty score. For task=anomaly it is 0.01 if unset."""
    backstop: bool | None
    """With false_alarm_rate, boosted trees also watch for attacks that training lacks. Default: true."""
    decision: Literal['likely', 'cost'] | None
    """The most likely class, or on KDD data that of least expected cost. One of: likely, cost. Default: likely."""
    network__filters: int | Sequence[int] | str | None
    network__dense_widths: int | Sequence[int] | str | None
    network__dropout: float | None
    network__activation: Literal['relu', 'tanh', 'sigmoid', 'elu'] | None
    network__pooling: Literal['stride', 'max', 'average', 'none'] | None

class _Estimator(TypedDict, total=False):
    recipe: Literal['tuned', 'paper'] | None
    schema: StrPath | None
    label_rules: StrPath | None
    label: str | None
    benign: str | Sequence[str] | None
    label_map: StrPath | None
    drop: str | Sequence[str] | None
    keep: str | Sequence[str] | None
    context: int | Sequence[int] | str | None
    max_rows: int | None
    task: Literal['multiclass', 'binary', 'fine', 'anomaly'] | None
    contamination: float | None
    split: Literal['official', 'random', 'time', 'file'] | None
    split_seed: int | None
    time_column: str | None
    time_format: str | None
    keep_duplicates: bool | None
    non_finite: Literal['keep', 'drop'] | None
    encoding: Literal['one-hot', 'ordinal'] | None
    max_categories: int | None
    scaling: Literal['log', 'minmax'] | None
    balance: Literal['none', 'oversample', 'undersample', 'smote', 'smote-enn'] | None
    max_balanced_rows: int | None
    method: Component | None
    image_size: int | None
    layout: Literal['kernel-pca', 'pca', 'tsne'] | None
    collisions: Literal['assign', 'average'] | None
    gabor_kernel_size: int | None
    gabor_wavelength: float | None
    gabor_orientation: float | None
    gabor_aspect_ratio: float | None
    gabor_sigma: float | None
    gabor_phase: float | None
    gabor_orientations: int | None
    gabor_scales: int | None
    pad_length: int | None
    fft_points: int | None
    stft_window: int | None
    stft_hop: int | None
    stft_scale: Literal['log', 'power'] | None
    planes: bool | None
    network: Component | None
    filters: int | Sequence[int] | str | None
    dense_widths: int | Sequence[int] | str | None
    dropout: float | None
    activation: Literal['relu', 'tanh', 'sigmoid', 'elu'] | None
    pooling: Literal['stride', 'max', 'average', 'none'] | None
    pixel_scaling: Literal['standard', 'unit'] | None
    epochs: int | None
    batch_size: int | None
    min_steps: int | None
    max_steps: int | None
    importance_sampling: bool | None
    learning_rate: float | None
    schedule: Literal['cosine', 'constant'] | None
    weight_decay: float | None
    beta_2: float | None
    label_smoothing: float | None
    seed: int | None
    prior_correction: float | None
    false_alarm_rate: float | None
    backstop: bool | None
    decision: Literal['likely', 'cost'] | None
    method__image_size: int | None
    method__layout: Literal['kernel-pca', 'pca', 'tsne'] | None
    method__collisions: Literal['assign', 'average'] | None
    method__kernel_size: int | None
    method__wavelength: float | None
    method__orientation: float | None
    method__aspect_ratio: float | None
    method__sigma: float | None
    method__phase: float | None
    method__orientations: int | None
    method__scales: int | None
    method__length: int | None
    method__points: int | None
    method__window: int | None
    method__hop: int | None
    method__scale: Literal['log', 'power'] | None
    network__filters: int | Sequence[int] | str | None
    network__dense_widths: int | Sequence[int] | str | None
    network__dropout: float | None
    network__activation: Literal['relu', 'tanh', 'sigmoid', 'elu'] | None
    network__pooling: Literal['stride', 'max', 'average', 'none'] | None
    method__n_estimators: int | None
    method__max_depth: int | None
    method__min_samples_leaf: int | None
    method__learning_rate: float | None
    method__min_child_weight: float | None
    method__reg_lambda: float | None
    method__colsample_bytree: float | None
    method__subsample: float | None
    method__hidden_layer_sizes: int | Sequence[int] | str | None
    method__max_iter: int | None
    method__learning_rate_init: float | None
    method__alpha: float | None

class IdsClassifier(estimator.IdsClassifier):
    def __init__(self, **settings: Unpack[_Estimator]) -> None: ...

def preprocess(
    *,
    method: Component | None = ...,
    settings: StrPath | None = ...,
    quiet: bool | None = ...,
    **given: Unpack[_Data],
) -> Result:
    """Read, clean, split, encode and balance. Later runs go on from this one with `from_run`.

    Parameters
    ----------
    method
        With recipe=paper, whose paper. One of: gabor, deepinsight, pad, square, gray, rgb, fft,
        stft, igtd, forest, boosting, mlp, ensemble, or module:name. Default: gabor.
    settings
        A run's id, or a YAML file of settings. Explicit ones win.
    quiet
        Print nothing. Default: false.

    Examples
    --------
    >>> ids_mlflow.preprocess(data="flows/")  # doctest: +SKIP
    """

def train(
    *,
    from_run: str | None = ...,
    register: str | None = ...,
    settings: StrPath | None = ...,
    quiet: bool | None = ...,
    **given: Unpack[_Training],
) -> Result:
    """From flows to a logged model. Any setting can be given, as in `train(method="gabor")`.

    Parameters
    ----------
    from_run
        The id of a preprocess or imaging run to go on from.
    register
        Register the model under this name.
    settings
        A run's id, or a YAML file of settings. Explicit ones win.
    quiet
        Print nothing. Default: false.

    Examples
    --------
    >>> ids_mlflow.train(data=flows, method="gabor", register="ids")  # doctest: +SKIP
    """

def compare(
    *,
    config: StrPath | None = ...,
    methods: Component | Sequence[Component] | None = ...,
    reference: str | None = ...,
    seeds: int | Sequence[int] | str | None = ...,
    metric: Literal['accuracy', 'binary_accuracy', 'macro_f1', 'precision', 'recall', 'f1', 'fnr', 'fpr', 'kappa', 'roc_auc', 'pr_auc', 'cost'] | None = ...,
    workers: int | None = ...,
    executor: Literal['local', 'ray'] | None = ...,
    storage: str | None = ...,
    settings: StrPath | None = ...,
    quiet: bool | None = ...,
    **given: Unpack[_Training],
) -> Result:
    """A child run per table, candidate, fold and seed. Repeat the call to finish what is left.

    Parameters
    ----------
    config
        A study file, or the name of a shipped one.
    methods
        Unset: the study's candidates, else all the built-in ones. One of: gabor, deepinsight,
        pad, square, gray, rgb, fft, stft, igtd, forest, boosting, mlp, ensemble, or
        module:name.
    reference
        What the others are tested against. Unset: the best.
    seeds
        How many seeds, or a list of them: `7,` is seed 7. Unset: 3, or 1 with folds.
    metric
        The validation metric to choose by. Unset: the study's, else macro_f1. One of: accuracy,
        binary_accuracy, macro_f1, precision, recall, f1, fnr, fpr, kappa, roc_auc, pr_auc,
        cost.
    workers
        Processes that share the cores. Default: 1.
    executor
        Where the workers run. One of: local, ray. Default: local.
    storage
        The workers' database URL. Unset: $IDS_MLFLOW_STORAGE, else a temporary file.
    settings
        A run's id, or a YAML file of settings. Explicit ones win.
    quiet
        Print nothing. Default: false.

    Examples
    --------
    >>> ids_mlflow.compare(data="flows.csv", methods=["gabor", "boosting"], seeds=[1, 2, 3])  # doctest: +SKIP
    """

def sweep(
    *,
    config: StrPath | None = ...,
    trials: int | None = ...,
    minutes: float | None = ...,
    workers: int | None = ...,
    executor: Literal['local', 'ray'] | None = ...,
    storage: str | None = ...,
    study: str | None = ...,
    register: str | None = ...,
    settings: StrPath | None = ...,
    quiet: bool | None = ...,
    **given: Unpack[_Training],
) -> Result:
    """Search, retrain the best few, and log the winner. Repeat the call to resume or to join in.

    Parameters
    ----------
    config
        A sweep file, or the name of a shipped one. Default: gabor.
    trials
        In all, counting earlier ones. Unset: the file's.
    minutes
        Start no new trial after this long.
    workers
        Processes that share the cores. Default: 1.
    executor
        Where the workers run. One of: local, ray. Default: local.
    storage
        Optuna's database URL. Unset: $IDS_MLFLOW_STORAGE, else sqlite:///optuna.db.
    study
        The study's name. Unset: from the file and the data set.
    register
        Register the model under this name.
    settings
        A run's id, or a YAML file of settings. Explicit ones win.
    quiet
        Print nothing. Default: false.

    Examples
    --------
    >>> ids_mlflow.sweep(data="flows.csv", config="gabor", workers=2)  # doctest: +SKIP
    """

def evaluate(
    *,
    model: StrPath | Result,
    data: Flows,
    schema: StrPath | None = ...,
    label_rules: StrPath | None = ...,
    label: str | None = ...,
    benign: str | Sequence[str] | None = ...,
    label_map: StrPath | None = ...,
    quiet: bool | None = ...,
) -> Result:
    """Score a logged model on labelled files, whole, and log the metrics and figures of a test.

    Parameters
    ----------
    model
        A model URI, such as models:/NAME@champion, or a run id.
    data
        Labelled flows: a file, folder or glob.
    schema
        What columns and labels mean, over the model's own schema.
    label_rules
        Labels for flows that have none: a YAML file of rules, or a file of a label per row.
    label
        The label column. Unset: the model's, else the obvious one.
    benign
        All the benign labels. Unset: the model's, and the usual words.
    label_map
        A YAML or CSV file that renames or drops labels, over the model's own.
    quiet
        Print nothing. Default: false.

    Examples
    --------
    >>> ids_mlflow.evaluate(model="models:/ids@champion", data="labelled.csv")  # doctest: +SKIP
    """

def predict(
    *,
    model: StrPath | Result,
    data: Flows,
    schema: StrPath | None = ...,
    output: StrPath | None = ...,
    explain: bool | None = ...,
    quiet: bool | None = ...,
) -> Result:
    """Write a row per flow to `output`. The run records the drift, not the flows.

    Parameters
    ----------
    model
        A model URI, such as models:/NAME@champion, or a run id.
    data
        Flows: a file, folder or glob, or `-`.
    schema
        What columns and labels mean, over the model's own schema.
    output
        The file to write. Its suffix chooses .csv, .jsonl (each also as .gz) or .parquet. `-`
        is standard output. Default: predictions.csv.
    explain
        Name the columns that weighed most for each flagged flow. Default: false.
    quiet
        Print nothing. Default: false.

    Examples
    --------
    >>> ids_mlflow.predict(model="models:/ids@champion", data=["monday.csv", "tuesday.csv"])  # doctest: +SKIP
    """

def watch(
    *,
    model: StrPath | Result,
    data: Flows,
    output: StrPath | None = ...,
    schema: StrPath | None = ...,
    allow: StrPath | Sequence[StrPath] | str | None = ...,
    window: int | None = ...,
    follow: bool | None = ...,
    quiet: bool | None = ...,
) -> Result:
    """Append alerts to `output` until interrupted, or until a pipe ends. The run has the curves.

    Parameters
    ----------
    model
        A model URI, such as models:/NAME@champion, or a run id.
    data
        A growing file, a folder or glob of logs or captures, or `-`.
    output
        The file that alerts are appended to, or `-`. Default: alerts.jsonl.
    schema
        What columns mean, over the model's own schema.
    allow
        Sources that give no alerts: addresses, networks, or files of them.
    window
        Seconds without a flagged flow that end an episode. Default: 300.
    follow
        Wait for more flows. If false, stop at the end of the files. Default: true.
    quiet
        Print nothing. Default: false.

    Examples
    --------
    >>> ids_mlflow.watch(model="models:/ids@champion", data="conn.log", output="alerts.jsonl")  # doctest: +SKIP
    """

def calibrate(
    *,
    model: StrPath | Result,
    data: Flows,
    false_alarm_rate: float | None = ...,
    schema: StrPath | None = ...,
    label_rules: StrPath | None = ...,
    label: str | None = ...,
    benign: str | Sequence[str] | None = ...,
    label_map: StrPath | None = ...,
    register: str | None = ...,
    quiet: bool | None = ...,
) -> Result:
    """Log a copy of the model that flags the given share of flows like these.

    Parameters
    ----------
    model
        A model URI, such as models:/NAME@champion, or a run id.
    data
        The site's flows. If they have labels, the benign ones are used.
    false_alarm_rate
        Unset: the model's, else 0.02.
    schema
        What columns and labels mean, over the model's own schema.
    label_rules
        Labels for flows that have none: a YAML file of rules, or a file of a label per row.
    label
        The label column. Unset: the model's, else the obvious one.
    benign
        All the benign labels. Unset: the model's, and the usual words.
    label_map
        A YAML or CSV file that renames or drops labels, over the model's own.
    register
        Register the model under this name.
    quiet
        Print nothing. Default: false.

    Examples
    --------
    >>> ids_mlflow.calibrate(model="models:/ids@champion", data="benign.csv", false_alarm_rate=0.01)  # doctest: +SKIP
    """

def register(
    *,
    name: str,
    run: str | None = ...,
    experiment: str | None = ...,
    metric: Literal['accuracy', 'binary_accuracy', 'macro_f1', 'precision', 'recall', 'f1', 'fnr', 'fpr', 'kappa', 'roc_auc', 'pr_auc', 'cost'] | None = ...,
    data: Flows | None = ...,
    schema: StrPath | None = ...,
    label_rules: StrPath | None = ...,
    label: str | None = ...,
    benign: str | Sequence[str] | None = ...,
    label_map: StrPath | None = ...,
    force: bool | None = ...,
    undo: bool | None = ...,
    quiet: bool | None = ...,
) -> Registered:
    """Register the best model. It becomes `champion` if it beats the last one on the same rows.

    Parameters
    ----------
    name
        The registered model's name.
    run
        The id of a run, sweep or comparison. Unset: the whole experiment.
    experiment
        The experiment's name. Unset: the current one.
    metric
        The validation metric to choose by. One of: accuracy, binary_accuracy, macro_f1,
        precision, recall, f1, fnr, fpr, kappa, roc_auc, pr_auc, cost. Default: macro_f1.
    data
        A labelled file on which to compare the newcomer with the champion.
    schema
        What columns and labels mean, over the model's own schema.
    label_rules
        Labels for flows that have none: a YAML file of rules, or a file of a label per row.
    label
        The label column. Unset: the model's, else the obvious one.
    benign
        All the benign labels. Unset: the model's, and the usual words.
    label_map
        A YAML or CSV file that renames or drops labels, over the model's own.
    force
        Make the newcomer champion without a contest. Default: false.
    undo
        Give the alias back to the champion before this one. Default: false.
    quiet
        Print nothing. Default: false.

    Examples
    --------
    >>> ids_mlflow.register(name="ids", run=result.run_id)  # doctest: +SKIP
    """

class _ImagingPackage:
    Gabor = _Gabor
    DeepInsight = _DeepInsight
    Pad = _Pad
    Square = _Square
    Gray = _Gray
    RGB = _RGB
    FFT = _FFT
    STFT = _STFT
    IGTD = _IGTD
    def __call__(
        self,
        *,
        from_run: str | None = ...,
        export: Literal['npz', 'png'] | None = ...,
        output: StrPath | None = ...,
        settings: StrPath | None = ...,
        quiet: bool | None = ...,
        **given: Unpack[_Imaging],
    ) -> Result:
        """Fit a method on the training rows, log samples of its images, and export them if asked.

        Parameters
        ----------
        from_run
            The id of a preprocess or imaging run to go on from.
        export
            Also write all images. One of: npz, png.
        output
            The new or empty folder to export to. Default: images.
        settings
            A run's id, or a YAML file of settings. Explicit ones win.
        quiet
            Print nothing. Default: false.

        Examples
        --------
        >>> ids_mlflow.imaging(data="flows.csv", method="gabor", export="png")  # doctest: +SKIP
        """

imaging: _ImagingPackage
