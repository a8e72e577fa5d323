"""What a run and a registered version say about a model: its scores, data, input and limits."""

from collections.abc import Mapping
from typing import Any

from ids_mlflow._utils.plaintext import for_markdown
from ids_mlflow.errors import listing
from ids_mlflow.evaluation.standing import with_copies
from ids_mlflow.tracking.runs import RunData

NOTE = "mlflow.note.content"  # the tag that the UI shows as a description
_DESCRIBED = """dataset data task split method recipe network balance epochs seed
false_alarm_rate decision""".split()
_SCORES = "accuracy macro_f1 recall fpr recall_unseen".split()
_LIMITS, _STATUS = "**Limits:**", "**Status:**"


def describe(data: RunData, run_id: str, model: Mapping[str, Any]) -> str:
    """`model` is the metadata of the run's model."""
    params, metrics, tags = data.params, data.metrics, data.tags
    settings = ", ".join(f"{name}={params[name][:200]}" for name in _DESCRIBED if params.get(name))
    scores = {
        title: ", ".join(_score(metrics, part, n) for n in _SCORES if f"{part}_{n}" in metrics)
        for part, title in (("val", "Validation"), ("test", "Test"))
    }
    limits = ["Scores hold for traffic like this data; on another network, run `calibrate`."]
    if not params.get("false_alarm_rate") and params.get("task") != "anomaly":
        limits.append(
            "Without `false_alarm_rate`, attack types that training lacked are often missed."
        )
    if tags.get("ids.synthetic") == "true":
        limits.append("It was trained on synthetic flows and detects nothing real.")
    if tags.get("ids.leaky") == "true":
        limits.append("The run is leaky, so its scores are inflated.")
    if origin := tags.get("ids.calibrated_from"):
        limits.append(
            "Its thresholds were reset on a site's flows; "
            f"the classifier is that of {for_markdown(origin)}."
        )
    return "\n\n".join(
        [
            _headline(params, metrics),
            *(f"**{title}:** {figures}." for title, figures in scores.items() if figures),
            *_interface(model),
            f"**Settings:** {for_markdown(settings)}.",
            f"**Data:** digest {tags.get('ids.data_digest')}, run {run_id}.",
            f"{_LIMITS} {' '.join(limits)}",
        ]
    )


def is_described(text: str) -> bool:
    return _LIMITS in text


def with_status(text: str, status: str) -> str:
    """As the second paragraph, in place of an earlier one. What a user has added stays."""
    kept = [part for part in text.split("\n\n") if part and not part.startswith(_STATUS)]
    return "\n\n".join([*kept[:1], f"{_STATUS} {for_markdown(status[:600])}.", *kept[1:]])


def _headline(params: Mapping[str, str], metrics: Mapping[str, float]) -> str:
    """Plain text, since lists of versions show only its first few characters, as they are."""
    # Of rows without an attack, or of none, only the false alarms mean something.
    wanted = ("val_macro_f1",) * ("val_recall" in metrics) + ("val_fpr", "flagged_after")
    score = next((f" {metrics[key]:.4f} ({key})" for key in wanted if key in metrics), "")
    method = for_markdown(params.get("method", "model").rpartition(":")[2])
    return f"{method}{score} on {for_markdown(params.get('dataset', 'unknown data')[:200])}"


def _interface(model: Mapping[str, Any]) -> list[str]:
    if "columns" not in model:
        return []
    columns, classes = (
        for_markdown(listing(model[key], 45)[:700]) for key in ("columns", "classes")
    )
    return [
        f"**Input:** raw flows, of which it reads {len(model['columns'])} columns, in any order: "
        f"{columns}. The schema lists none, since MLflow would then refuse other spellings.",
        f"**Output:** a class per flow: {classes}; or Unscored. The parameter `details` adds the "
        "attack score, and `explain` the columns that weighed most.",
    ]


def _score(metrics: Mapping[str, float], part: str, name: str) -> str:
    value = metrics[f"{part}_{name}"]
    return f"{name} {with_copies(value, metrics.get(f'{part}_by_flow/{name}', value))}"
