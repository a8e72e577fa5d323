"""A study as it is written down: tables, candidates, and what they share."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import yaml

from ids_mlflow._utils.places import absolute, joined
from ids_mlflow.components import ANOMALY_METHOD, BUILT_IN, METHODS, distinct
from ids_mlflow.errors import SettingsError, listing, suggestion
from ids_mlflow.settings import PATHS, parse
from ids_mlflow.settings.entry_points import ENTRY_POINTS
from ids_mlflow.settings.files import mapping, read_file, to_plain
from ids_mlflow.settings.parameter import as_text

Values = dict[str, Any]
SUFFIX = ".study.yaml"  # of the shipped ones
_OPTIONS = {n: ENTRY_POINTS["compare"].own[n] for n in ("reference", "seeds", "folds", "metric")}
_FILES = ("dataset", "data", "val_data", "test_data")


@dataclass(frozen=True)
class Entry:
    """A table or a candidate. With `vary`, one for each combination of those values."""

    values: Values = field(default_factory=dict)
    vary: dict[str, list[Any]] = field(default_factory=dict)

    def variants(self, name: str, unnamed: Collection[str] = ()) -> Iterator[tuple[str, Values]]:
        for point in product(*self.vary.values()):
            chosen = dict(zip(self.vary, point, strict=True))
            shown = {key: value for key, value in chosen.items() if key not in unnamed}
            yield named_with(name, shown), self.values | chosen

    def without(self, names: Collection[str]) -> "Entry":
        kept = ({k: v for k, v in part.items() if k not in names} for part in vars(self).values())
        return Entry(*kept)


@dataclass(frozen=True)
class Study:
    name: str = ""
    tables: dict[str, Entry] = field(default_factory=dict)  # a blank name stands for the data's
    candidates: dict[str, Entry] = field(default_factory=dict)
    fixed: Values = field(default_factory=dict)
    reference: str | None = None
    seeds: tuple[int, ...] = ()
    folds: int | None = None
    metric: str = "macro_f1"

    def under(self, given: Values, methods: Collection[str], **options: Any) -> "Study":
        """With what the command says, which wins, and with the defaults."""
        study = replace(self, **{name: value for name, value in options.items() if value})
        tables, candidates, fixed = study.tables, study.candidates, study.fixed
        if given.keys() & {"data", "dataset"}:
            tables, fixed = {}, Entry(fixed).without(_FILES).values
        if methods or not candidates:
            usual = [ANOMALY_METHOD] if (fixed | given).get("task") == "anomaly" else METHODS
            candidates = {str(m): Entry({"method": m}) for m in distinct(methods or usual)}
            if not options.get("reference") and study.reference not in candidates:
                study = replace(study, reference=None)
        tables, fixed = tables or {"": Entry()}, fixed | given
        entries = [Entry(fixed), *tables.values(), *candidates.values()]
        said = {name for entry in entries for name in (*entry.values, *entry.vary)}
        clash = said & ({"seed", "fold"} if study.folds else {"seed"}) | given.keys() & {"method"}
        if clash:
            raise SettingsError(
                f"compare varies {listing(sorted(clash))} itself; give methods, seeds or folds, "
                "as in seeds=7, with the comma for seed 7 alone"
            )
        return replace(
            study,
            tables={name: entry.without(given) for name, entry in tables.items()},
            candidates={name: entry.without(given) for name, entry in candidates.items()},
            fixed=fixed,
            seeds=(*dict.fromkeys(study.seeds or range(1 if study.folds else 3)),),
        )

    def to_yaml(self) -> str:
        """A file that repeats the study, from any folder."""

        def written(entry: Entry) -> Values:
            vary = {k: [_written(k, v) for v in values] for k, values in entry.vary.items()}
            own = {name: _written(name, value) for name, value in entry.values.items()}
            return own | ({"vary": vary} if vary else {})

        content = {
            "data": {name: written(entry) for name, entry in self.tables.items() if name},
            "candidates": {name: written(entry) for name, entry in self.candidates.items()},
            "fixed": written(Entry(self.fixed)),
            **{name: to_plain(getattr(self, name)) for name in _OPTIONS},
        }
        filled = {key: value for key, value in content.items() if value}
        return yaml.safe_dump(filled, sort_keys=False, allow_unicode=True, default_flow_style=None)


def read_study(where: str) -> Study:
    with read_file(where, SUFFIX) as (name, content):
        tables, candidates = (
            _entries(key, content.pop(key, None)) for key in ("data", "candidates")
        )
        fixed = _parsed(mapping("fixed", content.pop("fixed", None)))
        for key in content.keys() - _OPTIONS.keys():
            known = ["data", "candidates", "fixed", *_OPTIONS]
            raise SettingsError(f"unknown key {key!r}; {suggestion(str(key), known)}")
        for title, entry in tables.items():
            if not {*fixed, *entry.values, *entry.vary} & {"data", "dataset"}:
                raise SettingsError(f"data: {title} names no flows; give it `data` or `dataset`")
        for title in candidates.keys() & BUILT_IN["method"].keys():
            if "method" not in candidates[title].vary:
                candidates[title].values.setdefault("method", title)
        return Study(name, tables, candidates, fixed, **parse(content, _OPTIONS))


def named_with(name: str, values: Mapping[str, Any]) -> str:
    """
    >>> named_with("gabor", {"filters": (8, 8, 8), "image_size": None}), named_with("pad", {})
    ('gabor (filters=8,8,8 image_size=unset)', 'pad')
    """
    said = " ".join(f"{key}={as_text(value) or 'unset'}" for key, value in values.items())
    return f"{name} ({said})" if said else name


def _entries(section: str, content: Any) -> dict[str, Entry]:
    entries = {}
    for name, written in mapping(section, content).items():
        try:
            values = dict(mapping("it", written))
            vary = {}
            for key, choices in mapping("vary", values.pop("vary", None)).items():
                if not isinstance(choices, list) or not choices:
                    raise SettingsError(f"vary: {key} needs a list of values")
                key = str(key).replace("-", "_")
                vary[key] = [_parsed({key: choice}).get(key) for choice in choices]
            entries[" ".join(str(name).split())] = Entry(_parsed(values), vary)
        except SettingsError as error:
            raise SettingsError(f"{section}: {name}: {error}") from error
    return entries


def _parsed(values: Values) -> Values:
    lists = {k: v for k, v in values.items() if k in _FILES[1:] and isinstance(v, list) and v}
    return parse(values | {name: joined(map(str, paths)) for name, paths in lists.items()})


def _written(name: str, value: Any) -> Any:
    return absolute(value) if name in PATHS and value else to_plain(value)
