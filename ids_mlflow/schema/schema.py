"""A schema: how a table is written, and what its columns and labels mean. Any part may be unset."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import yaml

from ids_mlflow.errors import SettingsError, suggestion
from ids_mlflow.readers.chunk import Dialect
from ids_mlflow.schema.columns import column_key

FEATURE, LABEL, FLAG, SECOND_LABEL = "feature", "label", "flag", "second label"
SOURCE, DESTINATION = "source address", "destination address"
SOURCE_PORT, DESTINATION_PORT = "source port", "destination port"
TIME, IDENTIFIER, IGNORED = "time", "identifier", "ignored"
IDENTIFIERS = (SOURCE, DESTINATION, SOURCE_PORT, TIME, IDENTIFIER)
ROLES = (FEATURE, DESTINATION_PORT, LABEL, FLAG, SECOND_LABEL, *IDENTIFIERS, IGNORED)
NUMBER, TEXT = "number", "text"
NO_LAYOUT = "none"
MAX_WINDOWS = 6
_REASONS: dict[str | None, str] = {TIME: "timestamp", FEATURE: "no feature in the schema"}
_REASONS |= dict.fromkeys((FLAG, SECOND_LABEL), "a second label column")
_TRUTHS = {"true": True, "false": False}


@dataclass(frozen=True)
class Field:
    """One column."""

    name: str
    role: str | None = None
    type: str | None = None
    feature: bool | None = None  # whether the model gets it, where that is not up to the role
    why: str | None = None

    @property
    def is_feature(self) -> bool:
        return self.role in (FEATURE, DESTINATION_PORT) if self.feature is None else self.feature

    def over(self, other: "Field | None") -> "Field":
        """What this leaves unset is taken from the other. A reason goes with its role."""
        if other is None:
            return self
        beneath = replace(other, feature=None, why=None) if self.role else other
        return replace(beneath, **_set(self))

    @classmethod
    def of(cls, name: object, said: Any) -> Self:
        """From a role, a type, or a mapping."""
        where = f"column {name!r}"
        if not isinstance(said, Mapping):
            said = {"type" if said in (NUMBER, TEXT) else "role": said}
        given = _known(said, {"role", "type", "feature", "why"}, where)
        for key, choices in (("role", ROLES), ("type", (NUMBER, TEXT))):
            if key in given:
                given[key] = _choice(given[key], choices, f"{where}: {key}")
        if "feature" in given:
            given["feature"] = _TRUTHS[_choice(given["feature"], _TRUTHS, f"{where}: feature")]
        if "why" in given:
            given["why"] = str(given["why"])
        return cls(str(name), **given)


@dataclass(frozen=True)
class Schema:
    layout: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    names: tuple[str, ...] | None = None  # of the columns, in files without a header
    time_format: str | None = None
    sparse: bool | None = None  # a record lacks its unset fields
    exporter: str | None = None  # that made the flows from captures
    context: tuple[int, ...] | None = None  # the windows of the host context, in seconds
    columns: Mapping[str, Field] = field(default_factory=dict)  # by key
    labels: Mapping[str, str] = field(default_factory=dict)

    @property
    def dialect(self) -> Dialect:
        return Dialect(self.separator, self.decimal, self.header)

    @property
    def label_column(self) -> str:
        return ", ".join(self.columns[key].name for key in self.keys(LABEL))

    @property
    def left_out(self) -> dict[str, str]:
        """By name, the columns that are neither label nor feature, with the reason."""
        columns = (c for c in self.columns.values() if not c.is_feature and c.role != LABEL)
        return {c.name: c.why or _REASONS.get(c.role) or c.role or IGNORED for c in columns}

    def keys(self, *roles: str) -> list[str]:
        return [key for key, column in self.columns.items() if column.role in roles]

    def over(self, other: "Schema") -> "Schema":
        columns = {key: c.over(other.columns.get(key)) for key, c in self.columns.items()}
        columns |= {key: c for key, c in other.columns.items() if key not in columns}
        merged: dict[str, Any] = {"columns": columns, "labels": {**other.labels, **self.labels}}
        return replace(other, **(_set(self) | merged))

    @classmethod
    def of(cls, said: Any) -> Self:
        """From the content of a schema file."""
        if not isinstance(said, Mapping):
            raise SettingsError("it must hold `columns:`, `labels:` or other `name: value` lines")
        given = _known(said, [each.name for each in fields(cls)], "the file")
        for key, kind in (("columns", Mapping), ("labels", Mapping), ("names", list | tuple)):
            if not isinstance(given.setdefault(key, {} if kind is Mapping else ()), kind):
                shape = "`name: value` lines" if kind is Mapping else "a list"
                raise SettingsError(f"{key} must be {shape}")
        columns: dict[str, Field] = {}
        for column in (Field.of(*pair) for pair in given["columns"].items()):
            if (twin := columns.setdefault(column_key(column.name), column)) is not column:
                raise SettingsError(f"{twin.name!r} and {column.name!r} are one column")
        for label, name in given["labels"].items():
            if not isinstance(name, str) or not name.strip():
                raise SettingsError(f"label {label!r} needs benign, attack, unlabelled or a class")
        if "separator" in given:
            given["separator"] = {"\\t": "\t", "tab": "\t", "space": " "}.get(
                str(given["separator"]), given["separator"]
            )
            if len(str(given["separator"]).encode()) != 1 or given["separator"] in '\r\n"':
                raise SettingsError("separator must be one ASCII character, tab or space")
        if "decimal" in given:
            _choice(given["decimal"], (".", ","), "decimal")
        for key in given.keys() & {"sparse", "header"}:
            given[key] = _TRUTHS[_choice(given[key], _TRUTHS, key)]
        for key in given.keys() & {"layout", "time_format", "exporter"}:
            given[key] = str(given[key])
        if "context" in given:
            given["context"] = _windows(given["context"])
        given["columns"], given["names"] = columns, (*map(str, given["names"]),) or None
        return cls(**given)

    def to_dict(self) -> dict[str, Any]:
        columns = {c.name: _set(c, but="name") for c in self.columns.values()}
        listed = {key: [*value] for key, value in vars(self).items() if isinstance(value, tuple)}
        return _set(self) | listed | {"columns": columns, "labels": dict(self.labels)}

    def to_yaml(self) -> str:
        """With a line for each column and label."""
        content = self.to_dict()
        parts = (({"labels": content.pop("labels")}, False), (content, None))
        labels, rest = (
            yaml.safe_dump(
                part, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=1000
            )
            for part, flow in parts
        )
        return rest + labels


def _set(record: object, but: str = "") -> dict[str, Any]:
    return {k: v for k, v in vars(record).items() if v is not None and k != but}


def _windows(said: object) -> tuple[int, ...] | None:
    words = [*map(str, said)] if isinstance(said, list | tuple) else str(said).split(",")
    if not all(word.strip().isdecimal() and 1 <= float(word) <= 86_400 for word in words):
        raise SettingsError("context must list whole seconds from 1 to 86,400")
    if len(windows := sorted({*map(int, words)})) > MAX_WINDOWS:
        raise SettingsError(f"context has {len(windows)} windows, and the limit is {MAX_WINDOWS}")
    return (*windows,) or None


def _known(said: Mapping[Any, Any], keys: Collection[str], where: str) -> dict[str, Any]:
    for key in said.keys() - set(keys):
        raise SettingsError(f"{where} has the unknown key {key!r}; {suggestion(str(key), keys)}")
    return {key: value for key, value in said.items() if value not in (None, "")}


def _choice(value: object, choices: Collection[str], where: str) -> str:
    word = str(value).lower().replace("_", " ")
    if word not in choices:
        raise SettingsError(f"{where} {value!r} is unknown; {suggestion(word, choices)}")
    return word
