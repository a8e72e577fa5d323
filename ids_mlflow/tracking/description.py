"""What the registry says about a version: its data, settings, scores and limits."""

from mlflow.entities import Run

from ids_mlflow._utils.plaintext import for_markdown
from ids_mlflow.evaluation.standing import with_copies

_DESCRIBED = """dataset data task split method recipe network balance epochs seed
false_alarm_rate decision""".split()
_SCORES = "accuracy macro_f1 recall fpr recall_unseen".split()


def describe(run: Run) -> str:
    params, metrics, tags = run.data.params, run.data.metrics, run.data.tags
    settings = ", ".join(f"{name}={params[name][:200]}" for name in _DESCRIBED if params.get(name))
    scores = {
        title: ", ".join(_score(metrics, part, n) for n in _SCORES if f"{part}_{n}" in metrics)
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
            f"the classifier is that of {for_markdown(origin)}."
        )
    return "\n\n".join(
        [
            f"**Data:** digest {tags.get('ids.data_digest')}, run {run.info.run_id}.",
            f"**Settings:** {for_markdown(settings)}.",
            *(f"**{title}:** {figures}." for title, figures in scores.items() if figures),
            f"**Limits:** {' '.join(limits)}",
        ]
    )


def _score(metrics: dict[str, float], part: str, name: str) -> str:
    value = metrics[f"{part}_{name}"]
    return f"{name} {with_copies(value, metrics.get(f'{part}_by_flow/{name}', value))}"
