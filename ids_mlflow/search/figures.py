"""Figures of a study: its history, what each setting does, and the Pareto front."""

import warnings
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial, TrialState

from ids_mlflow._utils.tables import write_rows
from ids_mlflow.evaluation.metrics import merit
from ids_mlflow.reporting.canvas import figure, short
from ids_mlflow.search.job import Job
from ids_mlflow.search.study import finished, title_of
from ids_mlflow.settings.parameter import as_text


def draw_study(folder: Path, job: Job, study: optuna.Study) -> None:
    trials, names = finished(study), list(job.config.space)
    complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
    label = f"val_{job.metric}"
    _history(folder / "history.png", trials, job.metric)
    varied = [name for name in names if any(name in trial.params for trial in complete)]
    if varied:
        _slices(folder / "slice.png", complete, varied, job, label)
        _parallel(folder / "parallel_coordinate.png", complete, varied, job, label)
    if len(complete) > 2 and varied:
        _importances(folder / "importances", study, varied)
    if len(job.config.objective) > 1:
        _pareto(folder / "pareto_front.png", complete, study.best_trials, job.config.objective)


def _history(path: Path, trials: list[FrozenTrial], metric: str) -> None:
    complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
    pruned = [trial for trial in trials if trial.state == TrialState.PRUNED and trial.values]
    numbers, values = np.array([(trial.number, trial.values[0]) for trial in complete]).T
    sign = merit(metric, 1)
    with figure(path, 6, 3.6) as drawing:
        axes = drawing.subplots()
        axes.plot(numbers, values, "o", label="complete")
        axes.plot(
            [t.number for t in pruned],
            [t.values[0] for t in pruned],
            "x",
            color="gray",
            label="pruned, at its last epoch",
        )
        axes.step(
            numbers, sign * np.maximum.accumulate(sign * values), where="post", label="best so far"
        )
        for trial in complete:
            if "reference" in trial.user_attrs:
                axes.annotate(
                    short(title_of(trial)),
                    (trial.number, trial.values[0]),
                    (5, -9),
                    textcoords="offset points",
                )
        axes.set(xlabel="Trial", ylabel=f"val_{metric}")
        axes.locator_params(axis="x", integer=True)
        drawing.legend(loc="outside upper center", ncols=3)


def _position(distribution: Any, value: Any) -> float:
    """Where a value lies in its range, from 0 to 1."""
    if isinstance(distribution, CategoricalDistribution):
        return distribution.choices.index(value) / max(len(distribution.choices) - 1, 1)
    low, high, at = (np.log if distribution.log else np.array)(
        [distribution.low, distribution.high, value]
    )
    return float((at - low) / ((high - low) or 1))


def _ticks(distribution: Any) -> tuple[list[float], list[str]]:
    values: Any
    if isinstance(distribution, CategoricalDistribution):
        values = distribution.choices[:: ceil(len(distribution.choices) / 12)]
    else:
        values = (np.geomspace if distribution.log else np.linspace)(
            distribution.low, distribution.high, 4
        )
    texts = [f"{value:.3g}" if isinstance(value, float) else as_text(value) for value in values]
    return [_position(distribution, value) for value in values], texts


def _slices(path: Path, trials: list[FrozenTrial], names: list[str], job: Job, label: str) -> None:
    columns = min(len(names), 4)
    rows = ceil(len(names) / columns)
    with figure(path, 0.6 + 2.6 * columns, 2.6 * rows) as drawing:
        grid = drawing.subplots(rows, columns, sharey=True, squeeze=False)
        for axes in grid.flat[len(names) :]:
            axes.set_visible(False)
        for axes, name in zip(grid.flat, names, strict=False):
            distribution, having = (
                job.config.space[name],
                [trial for trial in trials if name in trial.params],
            )
            axes.plot(
                [_position(distribution, t.params[name]) for t in having],
                [t.values[0] for t in having],
                "o",
                ms=4,
            )
            axes.set_xticks(*_ticks(distribution), rotation=45, ha="right", rotation_mode="anchor")
            axes.set(xlabel=name, xlim=(-0.08, 1.08))
        drawing.supylabel(label, size=9)


def _parallel(
    path: Path, trials: list[FrozenTrial], names: list[str], job: Job, label: str
) -> None:
    values = [trial.values[0] for trial in trials]
    colours = ScalarMappable(Normalize(min(values), max(values)), colormaps["viridis"])
    with figure(path, 2.4 + 1.1 * len(names), 4) as drawing:
        axes = drawing.subplots()
        for trial in sorted(trials, key=lambda trial: merit(job.metric, trial.values[0])):
            heights = [
                _position(job.config.space[n], trial.params[n]) if n in trial.params else np.nan
                for n in names
            ]
            axes.plot(heights, ".-", color=colours.to_rgba(trial.values[0]), linewidth=1, alpha=0.8)
        for at, name in enumerate(names):
            axes.axvline(at, color="black", linewidth=0.6)
            for height, text in zip(*_ticks(job.config.space[name]), strict=True):
                axes.text(at, height, f" {text}", size=7, va="center")
        axes.set_xticks(range(len(names)), names, rotation=20, ha="right", rotation_mode="anchor")
        axes.set(yticks=[], xlim=(-0.2, len(names) - 0.4), ylim=(-0.05, 1.05))
        axes.spines[:].set_visible(False)
        drawing.colorbar(colours, ax=axes, label=label)


def _importances(stem: Path, study: optuna.Study, names: list[str]) -> None:
    target = (lambda trial: trial.values[0]) if len(study.directions) > 1 else None
    with warnings.catch_warnings(action="ignore"):
        shares = optuna.importance.get_param_importances(study, target=target)
    write_rows(stem.with_suffix(".csv"), [("setting", "importance"), *shares.items()])
    with figure(stem.with_suffix(".png"), 5, 1 + 0.3 * len(names)) as drawing:
        axes = drawing.subplots()
        axes.barh(list(shares), list(shares.values()), height=0.6)
        axes.invert_yaxis()
        axes.set_xlabel("Importance")


def _pareto(
    path: Path, trials: list[FrozenTrial], front: list[FrozenTrial], objective: tuple[str, ...]
) -> None:
    front = sorted(front, key=lambda trial: trial.values[1])
    with figure(path, 5.5, 3.8) as drawing:
        axes = drawing.subplots()
        axes.plot(
            [t.values[1] for t in trials],
            [t.values[0] for t in trials],
            "o",
            color="lightgray",
            label="trial",
        )
        axes.plot(
            [t.values[1] for t in front],
            [t.values[0] for t in front],
            "o-",
            drawstyle="steps-post",
            label="Pareto front",
        )
        for trial in front:
            axes.annotate(
                short(title_of(trial)),
                trial.values[1::-1],
                (5, -10),
                textcoords="offset points",
                size=8,
            )
        axes.set(xlabel=objective[1], ylabel=f"val_{objective[0]}")
        drawing.legend(loc="outside upper center", ncols=2)
