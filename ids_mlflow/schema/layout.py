"""Known layouts: a YAML file each in `layouts/`, recognised by a table's columns."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from ids_mlflow.readers.words import plain_key
from ids_mlflow.schema.columns import FOLDER, column_key, shipped_yaml
from ids_mlflow.schema.labels import Patterns
from ids_mlflow.schema.schema import FEATURE, NO_LAYOUT, Field

_OWN_KEYS = ("title", "source", "checked", "signature")


@dataclass(frozen=True)
class Layout:
    """docs/layouts.md explains the fields."""

    name: str = NO_LAYOUT
    title: str = ""
    source: str = ""
    checked: str = ""
    signature: Sequence[str] = ()
    headerless: Mapping[str, Any] = field(default_factory=dict)
    sparse: bool = False
    columns: Mapping[str, Field] = field(default_factory=dict)  # by key
    spellings: Patterns[str] = field(default_factory=Patterns)
    families: Patterns[str | None] = field(default_factory=Patterns)
    unlabelled: Patterns[bool] = field(default_factory=Patterns)
    attack_by_file: Mapping[str, str] = field(default_factory=dict)
    costs: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    chronology: Sequence[str | list[str]] = ()
    day_first: bool | None = None
    office_clock_year: int | None = None

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.columns.values() if column.is_feature]

    def cost_matrix(self, classes: Sequence[str]) -> np.ndarray | None:
        """A row per true class, if the costs of all these classes are known."""
        if not self.costs.keys() >= set(classes):
            return None
        return np.array(
            [[self.costs[truth][guess] for guess in classes] for truth in classes], float
        )

    def turn_of(self, file: str) -> int:
        """The file's place in the chronology; one that is not in it comes last."""
        for turn, parts in enumerate(self.chronology):
            spellings = [parts] if isinstance(parts, str) else parts
            if any(part.lower() in file.lower() for part in spellings):
                return turn
        return len(self.chronology)

    def attack_in(self, file: str) -> str | None:
        attacks = (name for part, name in self.attack_by_file.items() if part in file.lower())
        return next(attacks, None)

    def header_for(self, row: Sequence[str]) -> list[str] | None:
        """The names for the first row of a file without a header, if the row is of this layout."""
        widths = self.headerless.get("widths", ())
        width = len(row) - (len(row) not in widths and not row[-1].strip())  # a final separator
        names = [column.name for column in self.columns.values()][:width]
        cells = dict(zip(names, row, strict=False))
        if width in widths and all(
            re.fullmatch(pattern, cells[name].strip(), re.IGNORECASE)
            for name, pattern in self.headerless["cells"].items()
        ):
            return names + [""] * (len(row) - width)
        return None


@cache
def layouts() -> dict[str, Layout]:
    files = {path.stem: shipped_yaml(path) for path in sorted(FOLDER.glob("layouts/*.yaml"))}

    def whole(name: str) -> dict[str, Any]:
        own = dict(files[name])
        base = whole(own.pop("extends")) if "extends" in own else {}
        inherited = {key: value for key, value in base.items() if key not in _OWN_KEYS}
        both = {k: inherited.get(k, {}) | v for k, v in own.items() if isinstance(v, dict)}
        return inherited | own | both

    return {name: _layout(name, whole(name)) for name in files}


def layout_named(name: str | None) -> Layout:
    """An empty one for a name that is unknown here, as that of a layout which a user added."""
    return layouts().get(name, Layout()) if name and name != NO_LAYOUT else Layout()


def recognise(header: Collection[str]) -> Layout:
    """The layout that these column names show, or an empty one."""
    spelt, keys = set(map(plain_key, header)), set(map(column_key, header))

    def shared(layout: Layout) -> int:
        return len(keys & layout.columns.keys())

    def fits(layout: Layout) -> bool:
        if not spelt >= set(map(plain_key, layout.signature)):
            return False
        most_of_the_file = bool(layout.signature) and 2 * shared(layout) > len(keys)
        return most_of_the_file or shared(layout) > 0.6 * len(layout.columns)

    found = filter(fits, layouts().values())
    return max(found, key=lambda layout: (shared(layout), len(layout.signature)), default=Layout())


def header_for(row: Sequence[str]) -> list[str] | None:
    return next(filter(None, (layout.header_for(row) for layout in layouts().values())), None)


def _layout(name: str, said: dict[str, Any]) -> Layout:
    columns = (Field.of(*pair) for pair in said["columns"].items())
    parsed: dict[str, Any] = {
        "columns": {column_key(c.name): replace(c, role=c.role or FEATURE) for c in columns},
        "spellings": Patterns(said.get("spellings")),
        "families": Patterns(said.get("families")),
        "unlabelled": Patterns(dict.fromkeys(said.get("unlabelled", ()), True)),
    }
    return Layout(name, **said | parsed)
