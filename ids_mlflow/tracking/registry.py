"""Choose among runs, register a model, and move the champion only for a reason."""

import io
from contextlib import redirect_stderr
from dataclasses import dataclass

import mlflow
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from ids_mlflow.console import say
from ids_mlflow.errors import ModelError
from ids_mlflow.evaluation.metrics import merit
from ids_mlflow.plaintext import for_markdown
from ids_mlflow.tracking.store import client

CHAMPION, CHALLENGER = "champion", "challenger"
# Runs with the same value were validated on the same rows, for the same task.
VALIDATION_TAG = "ids.validation"
_PREVIOUS = "ids.previous_champion"
_DESCRIBED = """dataset data task split method recipe network balance epochs seed
false_alarm_rate decision""".split()
_SCORES = "accuracy macro_f1 recall fpr recall_unseen".split()


@dataclass
class Registered:
    name: str
    version: int
    alias: str
    reason: str


def best_run(runs: list[Run], metric: str) -> Run:
    """The best honest model among the runs that share the validation rows of the newest one."""
    key = f"val_{metric}"
    # A sweep's parent repeats its winner's scores.
    runs = [run for run in runs if run.data.tags.get("ids.entry_point") == "train"]
    scored = [
        r
        for r in runs
        if r.info.status == "FINISHED" and key in r.data.metrics and VALIDATION_TAG in r.data.tags
    ]
    honest = [run for run in scored if not is_leaky(run)]
    models = [run for run in honest if "model_uri" in run.data.tags]
    if not models:
        raise ModelError(
            f"found no finished run with a model and {key}; leaky runs and baselines do not count"
        )
    newest = max(models, key=lambda run: run.info.start_time)
    alike = [
        run for run in honest if run.data.tags[VALIDATION_TAG] == newest.data.tags[VALIDATION_TAG]
    ]

    def quality(run: Run) -> float:
        return merit(metric, run.data.metrics[key])

    best = max((run for run in alike if "model_uri" in run.data.tags), key=quality)
    if leaky := len(scored) - len(honest):
        say(f"Leaky runs passed over: {leaky}")
    if others := len(honest) - len(alike):
        say(
            "Runs passed over for other data, task or split than the newest, "
            f"{newest.info.run_name}: {others}"
        )
    baselines = [
        run for run in alike if "ids.baseline" in run.data.tags and quality(run) > quality(best)
    ]
    if baseline := max(baselines, key=quality, default=None):
        say(
            f"The baseline {baseline.info.run_name} scored better ({key} "
            f"{baseline.data.metrics[key]:.4f} "
            f"against {best.data.metrics[key]:.4f}), but baselines log no model"
        )
    return best


def is_leaky(run: Run) -> bool:
    return run.data.tags.get("ids.leaky") == "true"


def check_name(name: str) -> None:
    if set(name) & set("/:@'"):
        raise ModelError(f"a model's name cannot hold / : @ or ', as {name!r} does")


def add_version(name: str, run: Run) -> ModelVersion:
    """The version that holds the run's model, which is made if there is none."""
    check_name(name)
    if is_leaky(run):
        raise ModelError(
            "a leaky run is not registered; train without keep_duplicates and balance_first"
        )
    for version in client().search_model_versions(f"run_id = '{run.info.run_id}'"):
        if version.name == name:
            return version
    with redirect_stderr(io.StringIO()):  # it narrates each step
        version = mlflow.register_model(run.data.tags["model_uri"], name)
    return client().update_model_version(name, version.version, _description(run))


def holder(name: str, alias: str) -> ModelVersion | None:
    try:
        number = client().get_registered_model(name).aliases.get(alias)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None
    return client().get_model_version(name, number) if number else None


def give_alias(version: ModelVersion, alias: str, reason: str) -> Registered:
    name, number = version.name, version.version
    if alias == CHAMPION:
        before = holder(name, CHAMPION)
        if before and before.version != number:
            client().set_model_version_tag(name, number, _PREVIOUS, before.version)
        if (challenger := holder(name, CHALLENGER)) and challenger.version == number:
            client().delete_registered_model_alias(name, CHALLENGER)
    client().set_registered_model_alias(name, alias, number)
    return Registered(name, int(number), alias, reason)


def undo_move(name: str) -> Registered:
    champion = holder(name, CHAMPION)
    if champion is None or _PREVIOUS not in champion.tags:
        raise ModelError(
            f"{name} had no champion before the present one, so there is nothing to undo"
        )
    before = champion.tags[_PREVIOUS]
    client().set_registered_model_alias(name, CHAMPION, before)
    client().set_registered_model_alias(name, CHALLENGER, champion.version)
    client().delete_model_version_tag(name, champion.version, _PREVIOUS)
    return Registered(
        name, int(before), CHAMPION, f"version {champion.version} is challenger again"
    )


def _description(run: Run) -> str:
    params, metrics, tags = run.data.params, run.data.metrics, run.data.tags
    settings = ", ".join(f"{name}={params[name][:200]}" for name in _DESCRIBED if params.get(name))
    scores = {
        title: ", ".join(
            f"{name} {metrics[key]:.4f}" for name in _SCORES if (key := f"{part}_{name}") in metrics
        )
        for part, title in (("val", "Validation"), ("test", "Test"))
    }
    limits = ["Scores hold for traffic like this data; on another network, run `calibrate`."]
    if not params.get("false_alarm_rate"):
        limits.append(
            "Without `false_alarm_rate`, attack types that training lacked are often missed."
        )
    if tags.get("ids.synthetic") == "true":
        limits.append("It was trained on synthetic flows and detects nothing real.")
    if origin := tags.get("ids.calibrated_from"):
        limits.append(
            "Its thresholds were reset on a site's flows; "
            f"the network is that of {for_markdown(origin)}."
        )
    return "\n\n".join(
        [
            f"**Data:** digest {tags.get('ids.data_digest')}, run {run.info.run_id}.",
            f"**Settings:** {for_markdown(settings)}.",
            *(f"**{title}:** {figures}." for title, figures in scores.items() if figures),
            f"**Limits:** {' '.join(limits)}",
        ]
    )
