"""A sweep file, checked before the first trial."""

from dataclasses import dataclass
from math import inf
from typing import Any

from ids_mlflow.errors import SettingsError, suggestion
from ids_mlflow.search.space import Space, read_space
from ids_mlflow.settings import parse
from ids_mlflow.settings.files import mapping, read_file
from ids_mlflow.settings.metrics import METRICS
from ids_mlflow.settings.parameter import Parameter

COST = "microseconds_per_flow"
OPTIONS = {
    "objective": Parameter(
        "A validation metric; list several for a Pareto front.",
        str,
        ("macro_f1",),
        (*METRICS, COST),
        many=True,
    ),
    "trials": Parameter("How many, unless the command says.", int, 30, limits=(1, inf)),
    "effort": Parameter(
        "The share of a full training's steps that a trial takes.", float, 0.15, limits=(0.001, 1)
    ),
    "finalists": Parameter(
        "So many of the best trials meet the defaults in the final.", int, 2, limits=(1, 100)
    ),
    "seeds": Parameter(
        "Full trainings of each finalist. Unset: 1, and 3 in a close call.", int, limits=(1, 100)
    ),
}


@dataclass(frozen=True)
class Config:
    name: str
    space: Space
    fixed: dict[str, Any]
    first: dict[str, dict[str, Any]]  # named settings to try before the search begins
    objective: tuple[str, ...]
    trials: int
    effort: float
    finalists: int
    seeds: int | None


def read_config(where: str) -> Config:
    with read_file(where) as (title, content):
        sections = {
            name: mapping(name, content.pop(name, None)) for name in ("search", "fixed", "first")
        }
        for key in content.keys() - OPTIONS.keys():
            raise SettingsError(
                f"unknown key {key!r}; {suggestion(str(key), [*sections, *OPTIONS])}"
            )
        space, fixed = read_space(sections["search"]), parse(sections["fixed"])
        for name in space.keys() & fixed.keys():
            raise SettingsError(f"{name} is both searched and fixed")
        first = {
            str(name): parse(mapping(name, values)) for name, values in sections["first"].items()
        }
        for name in {name for values in first.values() for name in values} - space.keys():
            raise SettingsError(f"first: {name} is not searched; {suggestion(name, space)}")
        defaults = {name: option.default for name, option in OPTIONS.items()}
        options = defaults | parse(content, OPTIONS)
        if not options["objective"] or options["objective"][0] == COST:
            raise SettingsError(f"objective must begin with a validation metric; {COST} may follow")
    return Config(title, space, fixed, first, **options)
