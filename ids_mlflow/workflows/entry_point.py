"""Makes a function an entry point."""

import re
from collections.abc import Callable
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar, cast

from ids_mlflow._utils.console import quietly
from ids_mlflow.components import BUILT_IN, settings_of
from ids_mlflow.errors import SettingsError
from ids_mlflow.settings import PARAMETERS, parse, read_yaml
from ids_mlflow.settings.component_parameters import role_of
from ids_mlflow.settings.entry_points import ENTRY_POINTS
from ids_mlflow.workflows.guard import guarded
from ids_mlflow.workflows.inputs import as_place
from ids_mlflow.workflows.result import Result
from ids_mlflow.workflows.signatures import FLOWS, QUIET, signature, with_parameters

Function = TypeVar("Function", bound=Callable[..., Any])


_EXAMPLES = {
    "preprocess": 'data="flows/"',
    "imaging": 'data="flows.csv", method="gabor", export="png"',
    "train": 'data=flows, method="gabor", register="ids"',
    "compare": 'data="flows.csv", methods=["gabor", "boosting"], seeds=[1, 2, 3]',
    "sweep": 'data="flows.csv", config="gabor", workers=2',
    "evaluate": 'model="models:/ids@champion", data="labelled.csv"',
    "predict": 'model="models:/ids@champion", data=["monday.csv", "tuesday.csv"]',
    "watch": 'model="models:/ids@champion", data="conn.log", output="alerts.jsonl"',
    "calibrate": 'model="models:/ids@champion", data="benign.csv", false_alarm_rate=0.01',
    "register": 'name="ids", run=result.run_id',
}


def entry_point(function: Function) -> Function:
    """Checks the arguments by their table, and passes them on typed and with defaults."""
    name = function.__name__
    entry, shown = ENTRY_POINTS[name], ENTRY_POINTS[name].parameters | QUIET

    @wraps(function)
    def checked(**given: Any) -> Any:
        quiet = QUIET["quiet"].parse("quiet", given.pop("quiet", None))
        with quietly(bool(quiet)), guarded():
            values = parse(_with_places(given), entry.parameters)
            if origin := values.pop("settings", None):
                values = _inherited(_stored_settings(origin), name, values) | values
            for key, parameter in entry.own.items():
                if parameter.required and key not in values:
                    raise SettingsError(f"{name} needs {key}: {parameter.help}")
                values.setdefault(key, parameter.default)
            return function(**values)

    example = f"ids_mlflow.{name}({_EXAMPLES[name]})"
    checked.__doc__ = with_parameters(" ".join((function.__doc__ or "").split()), shown, example)
    vars(checked)["__signature__"] = signature(shown)
    return cast(Function, checked)


def _with_places(given: dict[str, Any]) -> dict[str, Any]:
    if isinstance(model := given.get("model"), Result):
        given = given | {"model": model.model_uri}
    elif not isinstance(model, str | PathLike | None):
        raise SettingsError(
            "model takes a URI, a run's id or a Result; a detector has its own predict"
        )
    return given | {name: as_place(name, given[name]) for name in FLOWS if name in given}


def _stored_settings(origin: str) -> dict[str, Any]:
    """Those of a file, or of the run with this id."""
    if re.fullmatch("[0-9a-f]{32}", origin) and not Path(origin).exists():
        from ids_mlflow.tracking.lineage import settings_of_run

        return settings_of_run(origin)
    return _with_places(read_yaml(origin))


def _inherited(
    stored: dict[str, Any], entry_point: str, explicit: dict[str, Any]
) -> dict[str, Any]:
    """The stored settings, perhaps a whole run's, that apply to this call."""
    for role in BUILT_IN:
        # A component that is replaced need not be importable, and takes its parameters along.
        others = explicit.get(f"{role}s") or ([explicit[role]] if role in explicit else [])
        if others and (earlier := stored.pop(role, None)) and earlier not in others:
            stored = {name: value for name, value in stored.items() if role_of(str(name)) != role}
            if role == "network":
                stored.pop("filters", None)
    found = parse(stored)
    overruled = {"method", "seed", "fold", "folds"} if entry_point == "compare" else set()
    if "data" in explicit or explicit.get("dataset") not in (None, found.get("dataset")):
        overruled |= {"dataset", "data", "val_data", "test_data"}
    # These two splits follow from the files, so they do not outlast them.
    if found.get("split") in ("official", "random") and "test_data" in overruled | explicit.keys():
        overruled.add("split")
    for role in BUILT_IN:  # an explicit gabor_sigma also wins over the file's method__sigma
        held = settings_of(role, (found | explicit).get(role, PARAMETERS[role].default))
        overruled |= {f"{role}__{key}" for key, name in held.items() if name in explicit}
    wanted = ENTRY_POINTS[entry_point].parameters
    return {
        name: value
        for name, value in found.items()
        if (role_of(name) or name) in wanted and name not in overruled
    }
