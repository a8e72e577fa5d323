"""Writes `__init__.pyi` from the tables of settings, for editors and type checkers."""

import json
import textwrap
from collections.abc import Mapping
from importlib import import_module
from inspect import getdoc, signature

import ids_mlflow
from ids_mlflow.components import METHODS, NETWORKS, classifier_class, settings_of
from ids_mlflow.estimator import SETTINGS
from ids_mlflow.settings import PARAMETERS, STAGE_OF, STAGES
from ids_mlflow.settings.entry_points import ENTRY_POINTS
from ids_mlflow.settings.parameter import Parameter
from ids_mlflow.workflows.signatures import QUIET, annotation, described, with_parameters

_HEAD = """# Written by `python -m ids_mlflow.reference`.
# ruff: noqa
# fmt: off
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any, Callable, Literal, Protocol, TypedDict, Unpack

from pandas import DataFrame

from ids_mlflow import estimator
{imports}
__version__: str
__all__ = {exported}

class _Transformer(Protocol):
    def transform(self, X: Any, /) -> Any: ...

StrPath = str | PathLike[str]
Flows = StrPath | Iterable[StrPath] | DataFrame
Component = str | _Transformer | Callable[..., Any]
"""


def stub() -> str:
    homes = vars(ids_mlflow)["_HOMES"]
    imagers = {
        method.imager: name for name, method in METHODS.items() if method.classifier == "cnn"
    }
    imports = [
        f"from ids_mlflow.{home} import {n} as {n}"
        for n, home in homes.items()
        if home != "estimator"
    ]
    imports += [f"from ids_mlflow.imaging.{m} import {n} as _{n}" for n, m in imagers.items()]
    parts = [
        _HEAD.format(imports="\n".join([*imports, ""]), exported=json.dumps(ids_mlflow.__all__))
    ]
    own = _of_components()
    stage_of = STAGE_OF | {name: STAGE_OF[name.partition("__")[0]] for name in own}
    settings, base = PARAMETERS | own, "TypedDict"
    for stage in STAGES:
        keys = {name: rule for name, rule in settings.items() if stage_of[name] == stage}
        parts.append(_keywords(f"_{stage.title()}({base}, total=False)", keys))
        base = f"_{stage.title()}"
    parts += [
        _keywords("_Estimator(TypedDict, total=False)", SETTINGS | own, documented=False),
        "class IdsClassifier(estimator.IdsClassifier):\n"
        "    def __init__(self, **settings: Unpack[_Estimator]) -> None: ...\n",
        *(_function(name) for name in ENTRY_POINTS if name != "imaging"),
        "class _ImagingPackage:\n"
        + "".join(f"    {name} = _{name}\n" for name in imagers)
        + textwrap.indent(
            _function("imaging").replace("imaging(", "__call__(\n    self,", 1), "    "
        ),
        "imaging: _ImagingPackage\n",
    ]
    return "\n".join(parts)


def _of_components() -> dict[str, Parameter]:
    """The `method__NAME` and `network__NAME` of the built-ins."""
    found = {
        f"{role}__{key}": PARAMETERS[setting]
        for role, names in (("method", METHODS), ("network", NETWORKS))
        for name in names
        for key, setting in settings_of(role, name).items()
    }
    for classifier in dict.fromkeys(method.classifier for method in METHODS.values()):
        rules = getattr(classifier_class(classifier), "PARAMETERS", {})
        found |= {f"method__{key}": rule for key, rule in rules.items()}
    return found


def _keywords(head: str, parameters: Mapping[str, Parameter], documented: bool = True) -> str:
    lines = [f"class {head}:"]
    for name, parameter in parameters.items():
        lines.append(f"    {name}: {annotation(name, parameter)}")
        if documented and "__" not in name:
            lines.append(f'    """{described(parameter)}"""')
    return "\n".join([*lines, ""])


def _function(name: str) -> str:
    entry = ENTRY_POINTS[name]
    function = getattr(import_module(f"ids_mlflow.workflows.{name}"), name)
    shared = {key for key, stage in STAGE_OF.items() if stage in entry.stages}
    own = {key: rule for key, rule in (entry.parameters | QUIET).items() if key not in shared}
    lines = [
        f"{key}: {annotation(key, rule)}{' = ...' * (not rule.required)},"
        for key, rule in own.items()
    ]
    lines += [f"**given: Unpack[_{stage.title()}]," for stage in entry.stages[-1:]]
    returned = signature(function.__wrapped__).return_annotation.__name__
    summary, _, rest = (getdoc(function) or "").partition("\n\nParameters")
    docstring = with_parameters(summary + rest[rest.index("\n\nExamples") :], own)
    body = textwrap.indent("\n".join(["*,", *lines]), "    ")
    return f"def {name}(\n{body}\n) -> {returned}:\n" + textwrap.indent(
        f'"""{docstring}\n"""\n', "    "
    )
