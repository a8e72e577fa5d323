"""`python -m ids_mlflow.reference` writes the reference page, and the type stub with it."""

from collections.abc import Mapping
from pathlib import Path

from ids_mlflow.components import METHODS, classifier_class
from ids_mlflow.search.config import OPTIONS
from ids_mlflow.settings import PARAMETERS, STAGE_OF, STAGES
from ids_mlflow.settings.entry_points import ENTRY_POINTS
from ids_mlflow.settings.metrics import METRICS
from ids_mlflow.settings.parameter import Parameter, as_text
from ids_mlflow.stubs import stub

_HEAD = """# Parameters and metrics

<!-- Written by `python -m ids_mlflow.reference`. -->

Every parameter has three spellings: `mlflow run . -e train -P gabor_sigma=1`,
`ids-mlflow train --gabor-sigma 1` and `ids_mlflow.train(gabor_sigma=1)`. Lists are comma-separated.
An explicit value wins over a `settings` file, which wins over the recipe. Defaults are those of
`recipe=tuned`; [methods.md](methods.md) has the papers' values.

`method__NAME` and `network__NAME` are the parameters of that component, built in or
[your own](own-method.md): `method__sigma` is `gabor_sigma`, and `network__dropout` is `dropout`.
"""


def reference_page() -> str:
    parts = [_HEAD, "## Entry points\n"]
    for name, entry in ENTRY_POINTS.items():
        stages = ", ".join(f"[{stage}](#{stage}-settings)" for stage in entry.stages)
        also = (
            f" It also takes `settings`, a run's id or a YAML file, and these settings: {stages}."
            if stages
            else ""
        )
        parts += [f"### `{name}`\n\n{entry.help}{also}\n", _table(entry.own)]
    for stage in STAGES:
        own = {name: parameter for name, parameter in PARAMETERS.items() if STAGE_OF[name] == stage}
        parts += [f"## {stage.title()} settings\n", _table(own)]
    for name, method in METHODS.items():
        if method.classifier != "cnn":
            rules = classifier_class(method.classifier).PARAMETERS
            parts += [
                f"## Parameters of `method={name}`\n",
                _table({f"method__{key}": rule for key, rule in rules.items()}),
            ]
    metrics = "".join(f"| `{name}` | {meaning} |\n" for name, meaning in METRICS.items())
    return "\n".join(
        [
            *parts,
            "## Options of a sweep file\n",
            _table(OPTIONS),
            "## Metrics\n\nFractions, logged as `val_<name>` and `test_<name>`. "
            "[runs.md](runs.md) lists what else a run holds.\n",
            f"| Name | Meaning |\n|---|---|\n{metrics}",
        ]
    )


def _table(parameters: Mapping[str, Parameter]) -> str:
    rows = [
        f"| `{name}` | {'required' if p.required else as_text(p.default)} | "
        f"{'a list: ' * p.many}{p.expects} | {p.help} |\n"
        for name, p in parameters.items()
    ]
    return "| Name | Default | Values | Meaning |\n|---|---|---|---|\n" + "".join(rows)


if __name__ == "__main__":
    Path("docs/reference.md").write_text(reference_page(), encoding="utf-8")
    Path("ids_mlflow/__init__.pyi").write_text(stub(), encoding="utf-8")
