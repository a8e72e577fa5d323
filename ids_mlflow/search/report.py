"""A study, for reading: its trials and the standings of its final."""

from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from ids_mlflow._utils.plaintext import for_markdown, markdown_table
from ids_mlflow._utils.tables import write_rows
from ids_mlflow.search.job import Job
from ids_mlflow.search.study import finished, state_of, title_of
from ids_mlflow.settings.parameter import as_text

Standings = list[tuple[FrozenTrial, list[float]]]


def describe(values: dict[str, Any]) -> str:
    return " ".join(
        f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={as_text(v) or 'auto'}"
        for k, v in values.items()
    )


def summary(job: Job, study: optuna.Study, standings: Standings) -> list[list[str]]:
    """The finalists, best first, then the references that were not among them."""
    final = {trial.number for trial, _ in standings}
    complete = study.get_trials(states=[TrialState.COMPLETE])
    others: Standings = [
        (t, []) for t in complete if "reference" in t.user_attrs and t.number not in final
    ]
    rows = [["", f"val_{job.metric} as a trial", f"in full, mean of {job.config.seeds} seeds"]]
    for trial, scores in standings + others:
        rows.append(
            [title_of(trial), f"{trial.values[0]:.4f}", f"{fmean(scores):.4f}" if scores else ""]
        )
    return rows


def write_report(folder: Path, job: Job, study: optuna.Study, standings: Standings) -> None:
    trials = finished(study)
    _write_trials(folder / "trials.csv", job, trials)
    states = Counter(map(state_of, trials))
    counts = ", ".join(f"{count} {state}" for state, count in states.items())
    final = {trial.number for trial, _ in standings}
    settings = [
        [title_of(trial), describe(trial.user_attrs["values"])]
        for trial in study.get_trials(states=[TrialState.COMPLETE])
        if "reference" in trial.user_attrs or trial.number in final
    ]
    parts = [
        f"# Sweep {for_markdown(job.study)}\n",
        f"Trials: {counts}. Each took {job.config.effort:.0%} of a full training's steps.\n",
        markdown_table(summary(job, study, standings)),
        markdown_table([["", "settings"], *settings]),
    ]
    (folder / "report.md").write_text("\n".join(parts), encoding="utf-8")


def _write_trials(path: Path, job: Job, trials: list[FrozenTrial]) -> None:
    objective, names = job.config.objective, job.config.space
    rows = [
        [
            trial.number,
            trial.user_attrs.get("reference", ""),
            state_of(trial),
            *(trial.values or [""] * len(objective)),
            *(as_text(trial.user_attrs.get("values", {}).get(name)) for name in names),
        ]
        for trial in trials
    ]
    write_rows(path, [["trial", "reference", "state", *objective, *names], *rows])
