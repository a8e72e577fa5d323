"""The search space: which settings vary, and how a trial picks their values."""

from collections.abc import Mapping
from typing import Any

from optuna import Trial
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from ids_mlflow.components import BUILT_IN
from ids_mlflow.errors import SettingsError, listing, suggestion
from ids_mlflow.imaging.pad import grid_of
from ids_mlflow.settings import PARAMETERS, Settings, applicable, resolve
from ids_mlflow.settings.component_parameters import check_known, literal, plain_value, role_of
from ids_mlflow.settings.parameter import Parameter, as_text
from ids_mlflow.settings.recipes import recipe_values

Space = dict[str, BaseDistribution]
_RANGE_KEYS = ("low", "high", "log", "step")


def read_space(search: Mapping[str, Any]) -> Space:
    """Each setting has a list of choices, or a range: {low, high} with `log` or `step`."""
    if not search:
        raise SettingsError("nothing to search; list settings under `search`")
    for name in search:
        if name not in PARAMETERS and not role_of(str(name)):
            raise SettingsError(f"unknown setting {name!r}; {suggestion(str(name), PARAMETERS)}")
    check_same_rows(search, Settings())
    # The method and the network come first, since they decide which of the others matter.
    return {
        name: _distribution(name, search[name])
        for name in sorted(search, key=lambda name: (name != "method", name != "network"))
    }


def check_same_rows(searched: Mapping[str, Any], settings: Settings) -> None:
    if names := sorted(searched.keys() & settings.rows().keys()):
        raise SettingsError(
            f"{listing(names)} changes the validation rows, so its trials would not compare; "
            "fix it instead"
        )


def suggest(trial: Trial, space: Space, base: Mapping[str, Any]) -> dict[str, Any]:
    """Values for the settings that are relevant to the trial's method."""
    # A reference trial may have values outside the space, which Optuna cannot hold as parameters.
    values = dict(trial.user_attrs.get("outside", {}))
    for name, distribution in space.items():
        if name not in values and name in _relevant({**base, **values}):
            if isinstance(distribution, CategoricalDistribution):
                choices = distribution.choices
                # From our own choices, where a plug-in has its code.
                values[name] = choices[choices.index(trial.suggest_categorical(name, choices))]
            else:
                pick: Any = (
                    trial.suggest_int
                    if isinstance(distribution, IntDistribution)
                    else trial.suggest_float
                )
                values[name] = pick(name, **vars(distribution))
    return values


def references(
    space: Space, base: Mapping[str, Any], first: Mapping[str, dict[str, Any]]
) -> dict[str, dict[str, Any]]:
    """The searched settings as in the defaults, in the method's paper and in `first`."""
    defaults = resolve(applicable(base))
    changes = {"defaults": {}, "paper": recipe_values("paper", defaults.method), **first}
    found: dict[str, dict[str, Any]] = {}
    for title, changed in changes.items():
        searched = {name: value for name, value in changed.items() if name in space}
        settings = resolve(applicable({**base, **searched}))
        values = {
            name: _stored(value) for name, value in settings.relevant().items() if name in space
        }
        if values not in found.values():
            found[title] = values
    return found


def within(space: Space, name: str, value: Any) -> bool:
    try:
        return space[name]._contains(space[name].to_internal_repr(value))
    except (ValueError, TypeError):
        return False


def fitted_to_components(space: Space, fixed: Mapping[str, Any], settings: Settings) -> Space:
    """Refuse parameters that no component has, and let a range of 0 to 1 be one of fractions."""
    defaults: dict[str, Any] = {}
    for role in BUILT_IN:
        components = getattr(space.get(role), "choices", [getattr(settings, role)])
        check_known([*space, *fixed], role, components)
        for component in components:
            defaults |= resolve({role: component}).relevant()
    return space | {
        name: FloatDistribution(ends.low, ends.high, ends.log, ends.step if ends.step > 1 else None)
        for name, ends in space.items()
        if isinstance(ends, IntDistribution) and isinstance(defaults.get(name), float)
    }


def without_prime_pads(space: Space, features: int) -> Space:
    """Only the pad lengths that fill a grid."""
    if (lengths := space.get("pad_length")) is None:
        return space
    every: Any = (
        lengths.choices if isinstance(lengths, CategoricalDistribution) else _steps(lengths)
    )
    if usable := [length for length in every if length is None or grid_of(features + length)]:
        return space | {"pad_length": CategoricalDistribution(usable)}
    raise SettingsError(f"no pad_length of the search fills a grid with {features} features")


def check_extremes(space: Space, base: Mapping[str, Any]) -> None:
    """Refuse a value that the other settings rule out whichever way they fall."""
    ends = {
        name: list(d.choices if isinstance(d, CategoricalDistribution) else _steps(d))
        for name, d in space.items()
    }
    for name, values in ends.items():
        for value in values:
            others = [{other: choices[at] for other, choices in ends.items()} for at in (0, -1)]
            errors = []
            for rest in ({}, *others):
                try:
                    resolve(applicable({**base, **rest, name: value}))
                except SettingsError as error:
                    errors.append(error)
            if len(errors) > len(others):
                raise SettingsError(f"search: {name} can be {value}, but {errors[0]}")


def _steps(distribution: Any) -> list[Any]:
    """All values of a short range of whole numbers; else its ends."""
    if isinstance(distribution, IntDistribution) and distribution.high - distribution.low <= 10_000:
        return list(range(distribution.low, distribution.high + 1, distribution.step))
    return [distribution.low, distribution.high]


def _relevant(values: Mapping[str, Any]) -> dict[str, Any]:
    return resolve({name: values.get(name) for name in ("recipe", *BUILT_IN)}).relevant()


def _stored(value: Any) -> Any:
    return as_text(value) if isinstance(value, tuple) else value


def _as_written(spec: Any) -> Parameter:
    """For a component's parameter, which is not known yet: whole numbers, if the range has such."""
    ends = [v for key, v in spec.items() if key != "log"] if isinstance(spec, dict) else []
    return Parameter("", int if all(type(literal(str(end))) is int for end in ends) else float)


def _distribution(name: str, spec: Any) -> BaseDistribution:
    parameter = PARAMETERS.get(name) or _as_written(spec)
    if isinstance(spec, list) and spec:
        read = plain_value if role_of(name) else parameter.parse
        return CategoricalDistribution([*dict.fromkeys(_stored(read(name, c)) for c in spec)])
    if not isinstance(spec, dict) or parameter.kind not in (int, float) or parameter.many:
        raise SettingsError(
            f"{name} needs a list of choices or, if it is a number, {{low: , high: }}"
        )
    for key in spec.keys() - _RANGE_KEYS:
        raise SettingsError(f"{name}: unknown key {key!r}; {suggestion(str(key), _RANGE_KEYS)}")
    ends = {key: parameter.parse(name, spec.get(key)) for key in ("low", "high")}
    if None in ends.values():
        raise SettingsError(f"{name} needs both low and high")
    try:
        step = {"step": parameter.kind(spec["step"])} if "step" in spec else {}
        kind: Any = IntDistribution if parameter.kind is int else FloatDistribution
        return kind(**ends, **step, log=bool(spec.get("log")))
    except (ValueError, TypeError) as error:
        raise SettingsError(f"{name}: impossible range ({error})") from error
