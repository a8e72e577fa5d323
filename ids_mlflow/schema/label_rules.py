"""Labels from outside a table: by file name, address, port and time, or from a second file."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from ids_mlflow._utils.config_files import user_path
from ids_mlflow.errors import DataError, SettingsError, suggestion
from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.readers.files import FlowFile, sha256
from ids_mlflow.schema.addresses import in_networks, parse_network
from ids_mlflow.schema.cells import Numbers, distinct
from ids_mlflow.schema.label_files import read_labels
from ids_mlflow.schema.labels import tidy_label
from ids_mlflow.schema.schema import (
    DESTINATION,
    DESTINATION_PORT,
    SOURCE,
    SOURCE_PORT,
    TIME,
    Schema,
)
from ids_mlflow.schema.times import Times, in_seconds, read_times

# The columns that each condition looks at. Any one of them may match.
_ROLES = {
    "address": (SOURCE, DESTINATION),
    "source": (SOURCE,),
    "destination": (DESTINATION,),
    "port": (SOURCE_PORT, DESTINATION_PORT),
    "from": (TIME,),
    "to": (TIME,),
}
_KEYS = ("label", "labels", "file", *_ROLES)
_DAY = 24 * 3600


class Rule:
    def __init__(self, said: Any, folder: Path) -> None:
        if not isinstance(said, Mapping) or ("label" in said) == ("labels" in said):
            raise SettingsError("it needs either `label: NAME` or `labels: FILE`")
        for key in said.keys() - {*_KEYS}:
            raise SettingsError(f"{key!r} is unknown; {suggestion(key, _KEYS)}")
        self.said = {k: v if isinstance(v, list) else [v] for k, v in said.items()}
        for key, values in self.said.items():
            if not all(isinstance(value, str) for value in values):
                raise SettingsError(f'{key} takes text; put braces in quotes, as in "{{file}}"')
            several = len(values) > 1 and key in ("label", "labels", "from", "to")
            if several or not values or not all(map(str.strip, values)):
                raise SettingsError(f"{key} needs {'one' if several else 'a'} value")
        self.path = folder / user_path(*self.said["labels"]) if "labels" in said else None
        if self.path and not self.path.is_file():
            raise SettingsError(f"there is no file {self.path}")
        self.table: FlowFile | None = None  # the one that the file's labels are for
        try:
            self.conditions = {
                key: [_PARSERS.get(key, parse_network)(value) for value in values]
                for key, values in self.said.items()
                if key in _ROLES
            }
        except ValueError as error:
            raise SettingsError(str(error)) from error

    def __str__(self) -> str:
        return self.path.name if self.path else self.said["label"][0]

    def fits(self, file: FlowFile) -> bool:
        """A pattern with a folder in it also fits the files of that folder's subfolders."""
        path, patterns = _path_of(file), [p.lower() for p in self.said.get("file", ["*"])]
        return any(
            fnmatchcase(str(path).lower(), "*/" + pattern.removeprefix("./").lstrip("/"))
            if "/" in pattern
            else fnmatchcase(path.name.lower(), pattern)
            for pattern in patterns
        )

    def labels(self, chunk: Chunk, file: FlowFile) -> tuple[list[str], np.ndarray]:
        if not self.path:
            path = _path_of(file)
            label = self.said["label"][0].replace("{folder}", path.parent.name)
            stem = path.name.partition(".csv")[0] if ".csv" in path.name else path.stem
            return [tidy_label(label.replace("{file}", stem))], np.zeros(len(chunk), int)
        labels, which = self.listed
        # Rows beyond its end are refused once it is known how many they are.
        return labels, which.take(chunk.rows - 1, mode="clip")

    @cached_property
    def listed(self) -> tuple[list[str], np.ndarray]:
        assert self.path
        labels, which = read_labels(FlowFile(self.path))
        if not len(which):
            raise DataError(f"{self.path.name} has no labels; give one per row")
        return labels, which


@dataclass(frozen=True)
class LabelRules:
    """The first rule that matches gives its label to a flow that has none."""

    rules: tuple[Rule, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.rules)

    @classmethod
    def of(cls, said: Any, folder: Path) -> "LabelRules":
        if not isinstance(said, list) or not said:
            raise SettingsError("it must be a list of rules, such as `- {label: Scan, port: 22}`")
        rules = []
        for number, rule in enumerate(said, 1):
            try:
                rules.append(Rule(rule, folder))
            except SettingsError as error:
                raise SettingsError(f"rule {number}: {error}") from error
        return cls((*rules,))

    @property
    def paths(self) -> list[Path]:
        """The files of labels, which are no flows although they may lie among them."""
        return [rule.path for rule in self.rules if rule.path]

    @property
    def content(self) -> list[Any]:
        return [rule.said | {"labels": rule.path and sha256(rule.path)} for rule in self.rules]

    def apply(
        self, chunk: Chunk, file: FlowFile, schema: Schema, blank: np.ndarray
    ) -> tuple[list[str], np.ndarray, Counter[int]]:
        """Labels; which of them each `blank` row gets, or -1; and how many rows each rule took."""
        labels: list[str] = []
        which, left, matched = np.full(len(chunk), -1), blank.copy(), Counter[int]()
        flows = _Flows(chunk, schema)
        for number, rule in enumerate(self.rules):
            if rule.fits(file):
                rows = left.copy()
                for key, values in rule.conditions.items():
                    rows &= flows.meet(key, values)
                own, which_own = rule.labels(chunk, file)
                which[rows], matched[number] = len(labels) + which_own[rows], int(rows.sum())
                labels += own
                left &= ~rows
        return labels, which, matched

    def check_rows(self, file: FlowFile, rows: int) -> None:
        for rule in self.rules:
            if rule.path and rule.fits(file):
                if rule.table not in (None, file):
                    raise SettingsError(
                        f"label_rules: {rule.path.name} would label both {rule.table.name} and "
                        f"{file.name}; say with `file:` which table it is for"
                    )
                rule.table, (labels, which) = file, rule.listed
                filled = np.flatnonzero(np.array([*map(bool, labels)])[which])
                if not filled.max(initial=-1) < rows <= len(which):
                    raise DataError(
                        f"{rule.path.name} has {len(which):,} labels and {file.name} {rows:,} "
                        "rows; give a label per row, and say with `file:` which table they are for"
                    )

    def report(self, matched: Counter[int]) -> str:
        """How many flows each rule matched. One that matched none is refused."""
        for number, rule in enumerate(self.rules):
            if not matched[number]:
                raise SettingsError(
                    f"label_rules: rule {number + 1} ({rule}) matches no flow that is still "
                    "without a label; correct it, move it up or remove it"
                )
        counts = (
            f"{matched[at]:,} by rule {at + 1} ({rule})" for at, rule in enumerate(self.rules)
        )
        return f"Flows labelled: {', '.join(counts)}"


class _Flows:
    """A chunk's addresses, ports and times, each read once for all the rules."""

    def __init__(self, chunk: Chunk, schema: Schema) -> None:
        self._chunk, self._schema = chunk, schema
        self._distinct = cache(lambda key: distinct(chunk.cells[key]))
        self._numbers = cache(lambda key: Numbers.of(chunk.cells[key]).values)
        self._times = cache(lambda key: read_times(chunk.cells[key], key, schema, absolute=True))

    def meet(self, condition: str, values: list[Any]) -> np.ndarray:
        chunk, roles = self._chunk, _ROLES[condition]
        keys = [key for key in self._schema.keys(*roles) if key in chunk.cells]
        # Many tables leave the source port out on purpose.
        for role in (role for role in roles if role != SOURCE_PORT):
            held = self._schema.keys(role)
            if not ({*held} & {*keys} or (held and chunk.sparse)):
                raise DataError(
                    f"label_rules: `{condition}` needs a {role} column, and "
                    f"{chunk.source} shows none; give a column that role in schema=FILE"
                )
        met = np.zeros(len(chunk), bool)
        for key in keys:
            if TIME in roles:
                return _within(self._times(key), values[0], condition, chunk.names[key])
            if condition == "port":
                for low, high in values:
                    met |= (self._numbers(key) >= low) & (self._numbers(key) <= high)
            else:
                cells, which = self._distinct(key)
                met |= in_networks(cells, values)[which]
        return met


def _within(times: Times, moment: tuple[float, bool, float], end: str, column: str) -> np.ndarray:
    seconds, zoned, span = moment
    if zoned != times.zoned and not np.isnan(times.seconds).all():
        remedy = "add one, such as +01:00 or Z" if times.zoned else "write it as the column does"
        raise SettingsError(
            f"label_rules: the times of column {column!r} have {'a' if times.zoned else 'no'} time "
            f"zone, and that of `{end}` has {'one' if zoned else 'none'}; {remedy}"
        )
    return times.seconds >= seconds if end == "from" else times.seconds <= seconds + span


def _moment(text: str) -> tuple[float, bool, float]:
    """Its seconds, whether it has a time zone, and how long it lasts: a date, a whole day."""
    with suppress(ValueError):
        return float(in_seconds(np.array(float(text)))), True, 0
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a time such as 2023-03-10T10:35:04+01:00") from None
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return seconds, bool(moment.tzinfo), _DAY - 1e-6 if len(text) <= 10 else 0


def _ports(text: str) -> tuple[int, int]:
    low, _, high = text.partition("-")
    if not (low.strip().isdigit() and (high or low).strip().isdigit()):
        raise ValueError(f"{text!r} is not a port, or a range such as 6660-6669")
    return int(low), int(high or low)


def _path_of(file: FlowFile) -> PurePosixPath:
    return PurePosixPath(file.path.as_posix(), file.member or "")


_PARSERS: dict[str, Any] = {"port": _ports, "from": _moment, "to": _moment}
