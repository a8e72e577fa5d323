"""The parameters of `watch`, beside its model."""

from ids_mlflow.settings.parameter import Parameter

WATCH = {
    "data": Parameter(
        "A growing file, a folder or glob of logs or captures, or `-`.", required=True
    ),
    "output": Parameter("The file that alerts are appended to, or `-`.", default="alerts.jsonl"),
    "schema": Parameter("What columns mean, over the model's own schema."),
    "allow": Parameter(
        "Sources that give no alerts: addresses, networks, or files of them.", default=(), many=True
    ),
    "window": Parameter(
        "Seconds without a flagged flow that end an episode.", int, 300, limits=(1, 86_400)
    ),
    "follow": Parameter("Wait for more flows. If false, stop at the end of the files.", bool, True),
}
