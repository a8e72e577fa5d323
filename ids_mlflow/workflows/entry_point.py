"""Makes a function an entry point."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from ids_mlflow.components import BUILT_IN, settings_of
from ids_mlflow.errors import SettingsError
from ids_mlflow.settings import PARAMETERS, parse, read_yaml
from ids_mlflow.settings.component_parameters import role_of
from ids_mlflow.settings.entry_points import ENTRY_POINTS
from ids_mlflow.workflows.guard import guarded

Function = TypeVar("Function", bound=Callable[..., Any])


def entry_point(function: Function) -> Function:
    """Checks the arguments by the table above, and passes them on typed and with defaults."""
    entry = ENTRY_POINTS[function.__name__]

    @wraps(function)
    def checked(**given: Any) -> Any:
        values = parse(given, entry.parameters)
        if path := values.pop("settings", None):
            values = _from_file(path, function.__name__, values) | values
        for name, parameter in entry.own.items():
            if parameter.required and name not in values:
                raise SettingsError(f"{function.__name__} needs {name}: {parameter.help}")
            values.setdefault(name, parameter.default)
        with guarded():
            return function(**values)

    return cast(Function, checked)


def _from_file(path: str, entry_point: str, explicit: dict[str, Any]) -> dict[str, Any]:
    """The settings of a file, perhaps a whole run's, that apply to this call."""
    stored = read_yaml(path)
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
