"""A study, for reading: its trials and the standings of its final."""

from collections import Counter
from pathlib import Path
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from ids_mlflow._utils.plaintext import for_markdown, markdown_table
from ids_mlflow._utils.tables import write_rows
from ids_mlflow.search.final import Final
from ids_mlflow.search.job import Job
from ids_mlflow.search.study import finished, state_of, title_of
from ids_mlflow.settings.parameter import as_text


def describe(values: dict[str, Any]) -> str:
    return " ".join(
        f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={as_text(v) or 'auto'}"
        for k, v in values.items()
    )


def summary(job: Job, study: optuna.Study, final: Final) -> list[list[str]]:
    """The finalists, the winner first, then the references that were not among them."""
    rows = [["", f"val_{job.metric} as a trial", "in full", "seeds"]]
    for each in final.standings():
        full = [f"{each.score:.4f}", str(len(each.results))]
        rows.append([title_of(each.trial), f"{each.trial.values[0]:.4f}", *full])
    others = _shown(study, final)[len(final.finalists) :]
    return rows + [[title_of(trial), f"{trial.values[0]:.4f}", "", ""] for trial in others]


def _shown(study: optuna.Study, final: Final) -> list[FrozenTrial]:
    complete = study.get_trials(states=[TrialState.COMPLETE])
    references = (trial for trial in complete if "reference" in trial.user_attrs)
    trials = (*(each.trial for each in final.standings()), *references)
    return [*{trial.number: trial for trial in trials}.values()]


def write_report(folder: Path, job: Job, study: optuna.Study, final: Final) -> None:
    trials = finished(study)
    _write_trials(folder / "trials.csv", job, trials)
    states = Counter(map(state_of, trials))
    counts = ", ".join(f"{count} {state}" for state, count in states.items())
    settings = [[title_of(t), describe(t.user_attrs["values"])] for t in _shown(study, final)]
    parts = [
        f"# Sweep {for_markdown(job.study)}\n",
        f"Trials: {counts}. Each took {job.config.effort:.0%} of a full training's steps.\n",
        markdown_table(summary(job, study, final)),
        f"{for_markdown(final.verdict())}\n",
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
            trial.user_attrs.get("signal", ""),
            *(as_text(trial.user_attrs.get("values", {}).get(name)) for name in names),
        ]
        for trial in trials
    ]
    write_rows(path, [["trial", "reference", "state", *objective, "signal", *names], *rows])
