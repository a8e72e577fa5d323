"""Figures of a study: its history, what each setting does, and the Pareto front.

Optuna draws two. Its history and front name no trial, and its slices stand in one long row.
"""

import warnings
from collections.abc import Callable
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any, cast

import numpy as np
import optuna
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial, TrialState
from optuna.visualization import matplotlib as plots

from ids_mlflow._utils.tables import write_rows
from ids_mlflow.evaluation.metrics import merit
from ids_mlflow.reporting.canvas import figure, short, styled
from ids_mlflow.search.job import Job
from ids_mlflow.search.study import finished, title_of
from ids_mlflow.settings.parameter import as_text


def draw_study(folder: Path, job: Job, study: optuna.Study) -> None:
    trials, names = finished(study), list(job.config.space)
    complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
    label = f"val_{job.metric}"
    _history(folder / "history.png", trials, job.metric)
    varied = [name for name in names if any(name in trial.params for trial in complete)]
    first: dict[str, Any] = {"target": lambda trial: trial.values[0], "target_name": label}
    first = first if len(study.directions) > 1 else {"target_name": label}
    if varied:
        _slices(folder / "slice.png", complete, varied, job, label)
        parallel = partial(plots.plot_parallel_coordinate, study, varied, **first)
        _by_optuna(folder / "parallel_coordinate.png", parallel, max(9, 2 + 1.4 * len(varied)))
    if len(complete) > 2 and varied:
        with warnings.catch_warnings(action="ignore"):
            shares = optuna.importance.get_param_importances(study, target=first.get("target"))
        write_rows(folder / "importances.csv", [("setting", "importance"), *shares.items()])
        importances = partial(plots.plot_param_importances, study, **first)
        _by_optuna(folder / "importances.png", importances, 8)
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


def _slices(path: Path, trials: list[FrozenTrial], names: list[str], job: Job, label: str) -> None:
    columns = min(len(names), 4)
    rows = ceil(len(names) / columns)
    with figure(path, 0.6 + 2.6 * columns, 2.6 * rows) as drawing:
        grid = drawing.subplots(rows, columns, sharey=True, squeeze=False)
        for axes in grid.flat[len(names) :]:
            axes.set_visible(False)
        for axes, name in zip(grid.flat, names, strict=False):
            distribution, having = job.config.space[name], [t for t in trials if name in t.params]
            values = [trial.params[name] for trial in having]
            if isinstance(distribution, CategoricalDistribution):
                choices = distribution.choices
                values, every = [*map(choices.index, values)], ceil(len(choices) / 12)
                ticks = range(0, len(choices), every), [short(as_text(c)) for c in choices[::every]]
                axes.set_xticks(*ticks, rotation=45, ha="right", rotation_mode="anchor")
            elif getattr(distribution, "log", False):
                axes.set_xscale("log")
                axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
                axes.xaxis.set_major_formatter("{x:g}")
                axes.minorticks_off()
            axes.plot(values, [trial.values[0] for trial in having], "o", ms=4)
            axes.set_xlabel(name)
        drawing.supylabel(label, size=9)


def _by_optuna(path: Path, plot: Callable[[], Axes], width: float) -> None:
    """Its plots restyle matplotlib and stay open in pyplot, which is both undone."""
    with styled(), warnings.catch_warnings(action="ignore"):
        drawing = cast(Figure, plot().figure)
        pyplot.close(drawing)
        for axes in drawing.axes:
            if axes.get_yscale() == "log":  # its labels would be formulas, and text is not parsed
                narrow = np.ptp(np.log10(axes.get_ylim())) < 1
                axes.yaxis.set_major_formatter("{x:g}")
                axes.yaxis.set_minor_formatter("{x:.2g}" if narrow else "")
        drawing.set_size_inches(width, 3.6)
        drawing.savefig(path, dpi=200, bbox_inches="tight")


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
