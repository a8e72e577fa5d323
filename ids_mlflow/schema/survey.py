"""Infer a table's schema from all its rows, where neither the user nor a layout has said it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ids_mlflow.errors import DataError, SettingsError, listing
from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.schema.classes import BENIGN_CLASS
from ids_mlflow.schema.context import NEEDED, context_names, no_context
from ids_mlflow.schema.label_columns import (
    Choice,
    LabelCounts,
    candidates,
    choose_label,
    overruled,
)
from ids_mlflow.schema.label_reader import no_label_column, too_many_labels, worded_columns
from ids_mlflow.schema.layout import Layout, layout_named, recognise
from ids_mlflow.schema.names import TIMESTAMP, by_name, is_end_time
from ids_mlflow.schema.profile import Profile
from ids_mlflow.schema.reading import as_trained, first_chunk
from ids_mlflow.schema.schema import (
    FEATURE,
    FLAG,
    IDENTIFIER,
    IGNORED,
    LABEL,
    SECOND_LABEL,
    TIME,
    Field,
    Schema,
)
from ids_mlflow.schema.stated import Stated


def layout_for(stated: Schema, names: Mapping[str, str]) -> Layout:
    return layout_named(stated.layout) if stated.layout else recognise(names.values())


def known_field(key: str, name: str, stated: Schema, layout: Layout) -> Field:
    """What is settled without the cells. Which column is the label is not, unless it is stated."""
    listed = layout.columns.get(key)
    if listed and listed.role in (LABEL, FLAG):
        listed = replace(listed, role=SECOND_LABEL)
    named = by_name(name)
    if listed and listed.role == IDENTIFIER:  # the name may tell of which kind
        listed = replace(listed, why=listed.why or (TIMESTAMP if named.role == TIME else named.why))
    usual = listed or named
    return replace(stated.columns.get(key, Field(name)).over(usual), name=name)


def label_candidates(names: Mapping[str, str], stated: Schema, layout: Layout) -> list[str]:
    """The stated label and flag, the layout's, and then those that their names suggest."""
    settled = {key for key, c in stated.columns.items() if c.role or c.feature is False}
    listed = [key for key, c in layout.columns.items() if c.role in (LABEL, FLAG)]
    rest = {k: n for k, n in names.items() if k not in settled and k not in layout.columns}
    keys = [*stated.keys(LABEL, FLAG), *(key for key in listed if key not in settled)]
    return [key for key in (*keys, *candidates(rest)) if key in names]


def choose(
    counts: LabelCounts, names: Mapping[str, str], stated: Stated, layout: Layout
) -> Choice | None:
    """The label and flag of files that have these candidates."""
    label, flag = (
        next((k for k in stated.schema.keys(r) if k in names), None) for r in (LABEL, FLAG)
    )
    choice = choose_label(counts, names, stated.classes(layout), label, flag, layout.columns)
    for key in [choice.label] if choice else names:
        if counts.has_too_many(key):
            raise too_many_labels(names[key])
    return choice


def with_one_time(columns: dict[str, Field], preferred: list[str]) -> dict[str, Field]:
    """Among several times, the one that is preferred or the only start; else none is the time."""
    times = [key for key, column in columns.items() if column.role == TIME]
    starts = [key for key in times if not is_end_time(columns[key].name)] or times
    chosen = [key for key in preferred if key in times][:1] or starts * (len(starts) == 1)
    others = (key for key in times if key not in chosen)
    return columns | {key: replace(columns[key], role=IDENTIFIER, why=TIMESTAMP) for key in others}


@dataclass
class _File:
    name: str
    role: str
    keys: set[str] = field(default_factory=set)  # that any of its rows has
    shared: set[str] | None = None  # that all have; None while only unset fields can be absent
    labels: LabelCounts = field(default_factory=LabelCounts)


class Findings(NamedTuple):
    schema: Schema
    vouched: list[str]  # the labels that a flag shows to be benign
    notes: list[str]
    overruled: frozenset[tuple[str, bool]]  # labels, each with the flag that it gives way to


class Survey:
    """`names` are the columns expected in training, by key; `types` are those already found."""

    def __init__(
        self,
        stated: Stated,
        layout: Layout,
        names: Mapping[str, str],
        types: Mapping[str, str | None] | None = None,
    ) -> None:
        self.stated, self.layout = stated, layout
        self.names, self.passed_over = dict(names), dict[str, str]()
        known = {key: self._known(key) for key in self._in_order(names)}
        self.profiles = {
            key: Profile(replace(column, type=column.type or (types or {}).get(key)))
            for key, column in known.items()
            if column.is_feature
            or column.role == SECOND_LABEL
            or column.role is column.feature is None
        }
        self._files: dict[int, _File] = {}
        self._ways: dict[str, set[Any]] = defaultdict(set)  # in which the files are written

    def add(self, chunk: Chunk, number: int, role: str) -> None:
        """Note the chunk's columns and labels. Its other cells go through `profiles`."""
        file = self._files.setdefault(number, _File(chunk.source, role))
        file.keys |= chunk.cells.keys()
        if not chunk.sparse:
            file.shared = {*chunk.cells} & (file.keys if file.shared is None else file.shared)
        for key, name in chunk.names.items():
            if role == "train" or key not in self.names:
                self.names[key] = min(name, self.names.get(key, name))
        self.passed_over |= chunk.passed_over
        file.labels.add(chunk, label_candidates(chunk.names, self.stated.schema, self.layout))
        ways: dict[str, Any] = {
            "separator": chunk.dialect.separator,
            "decimal": chunk.dialect.decimal,
        }
        if chunk.dialect.header is False and len(chunk):
            ways["names"] = (*chunk.names.values(),)
        ways |= {"exporter": chunk.exporter}
        for way, value in ways.items():
            if value:
                self._ways[way].add(value)
        if role == "train" and (chunk.sparse or self.layout.sparse):
            self._ways["sparse"].add(True)

    def again(self) -> "Survey":
        """For reading the table once more, now that its columns and their types are known."""
        types = {key: profile.type for key, profile in self.profiles.items()}
        return Survey(self.stated, self.layout, self.training_names, types)

    @property
    def training_names(self) -> dict[str, str]:
        keys = set().union(*(f.keys for f in self._files.values() if f.role == "train"))
        return {key: self.names[key] for key in sorted(keys)}

    def columns(self) -> Schema:
        """The schema, but for which columns are the label and the flag."""
        said, trained = self.stated.schema, self.training_names
        columns = {key: self._field(key, key in trained) for key in self._in_order(self.names)}
        timed = [*said.keys(TIME), *(k for k, c in self.layout.columns.items() if c.role == TIME)]
        ways = {way: min(values) for way, values in self._ways.items() if len(values) == 1}
        found = Schema(self.layout.name, **ways)
        return replace(said.over(found), columns=with_one_time(columns, timed))

    def conclude(self) -> Findings:
        schema, notes = self.columns(), self.stated.check_columns(self.names)
        columns, vouched = dict(schema.columns), set[str]()
        choices = self._choices(schema)
        for choice in choices:
            if columns[choice.label].feature:
                name = columns[choice.label].name
                raise SettingsError(f"keep: {name!r} is the label, so it cannot be a feature")
            for key, role in ((choice.label, LABEL), (choice.flag, FLAG)):
                if key:
                    said = self.stated.schema.columns.get(key, Field(key))
                    kind = columns[key].type if said.feature else None
                    columns[key] = Field(columns[key].name, role, kind, said.feature)
            # A test file must not decide what a label of training means.
            is_trained = choice.label in self.training_names
            vouched.update(v for v in choice.vouched if is_trained or v == BENIGN_CLASS)
            notes += choice.notes
        schema = replace(schema, columns=columns)
        if worded_columns(schema, self.stated):
            vouched.add(BENIGN_CLASS)
        return Findings(schema, sorted(vouched), notes, self._overruled(choices, vouched))

    def check(self, schema: Schema) -> None:
        """Refuse files that have too few columns in common."""
        wanted = {
            k
            for k, c in schema.columns.items()
            if c.is_feature or (c.why or "").startswith("not in ")
        }
        files = [file for file in self._files.values() if file.shared is not None]
        trained = [file for file in self._files.values() if file.role == "train"]
        widest = min(trained, key=lambda file: (-len(file.keys & wanted), file.name))
        for file in files:
            lacking = sorted(widest.keys & wanted - (file.shared or set()))
            if file.role != "train":
                lacking = [
                    key
                    for key in lacking
                    if schema.columns[key].is_feature and not self.profiles[key].is_constant
                ]
            if lacking and (file.role != "train" or 2 * len(lacking) > len(widest.keys & wanted)):
                raise DataError(
                    f"{file.name} lacks the columns {listing(self.names[k] for k in lacking)} of "
                    f"{widest.name}; leave them out with drop=, or give files of one layout"
                )

    def _known(self, key: str) -> Field:
        return known_field(key, self.names[key], self.stated.schema, self.layout)

    def _in_order(self, names: Mapping[str, str]) -> list[str]:
        """The layout's order, then by key: that of a file's columns must not change the images."""
        places = {key: at for at, key in enumerate(self.layout.columns)}
        return sorted(names, key=lambda key: (places.get(key, len(places)), key))

    def _field(self, key: str, trained: bool) -> Field:
        known, profile = self._known(key), self.profiles.get(key)
        column = known.over(profile.field() if profile else None)
        column = column if column.role else replace(column, role=FEATURE)
        if not column.is_feature:
            return replace(column, type=None)
        # A column that only some training files have would tell which file a flow is from.
        lacking = [
            file.name
            for file in self._files.values()
            if file.role == "train"
            and key not in (file.keys if not trained else file.shared or {key})
        ]
        if lacking or (profile and not profile.filled):
            why = f"not in {min(lacking)}" if lacking else "no values"
            return Field(column.name, IGNORED, why=why)
        return column

    def _overruled(self, choices: list[Choice], vouched: set[str]) -> frozenset[tuple[str, bool]]:
        """In any file, so that validation and test rows get the labels that `evaluate` gives."""
        counts, rules = LabelCounts(), replace(self.stated.classes(self.layout), vouched=vouched)
        for file in self._files.values():
            counts.update(file.labels)
        found = (overruled(counts, c, self.names[c.flag], rules) for c in choices if c.flag)
        return frozenset().union(*found)

    def _choices(self, schema: Schema) -> list[Choice]:
        """Files with the same candidates are judged together, and those for training first."""
        said, groups = self.stated.schema, defaultdict(list)
        for file in self._files.values():
            keys = label_candidates({k: self.names[k] for k in file.keys}, said, self.layout)
            groups[file.role != "train", -len(keys), (*keys,)].append(file)
        choices: list[Choice] = []
        for (*_, listed), files in sorted(groups.items()):
            if any({choice.label, choice.flag} & {*listed} for choice in choices):
                continue
            counts = LabelCounts()
            for file in files:
                counts.update(file.labels)
            names = {key: self.names[key] for key in listed}
            if choice := choose(counts, names, self.stated, self.layout):
                choices.append(choice)
            elif self.stated.needs_label_column:
                raise no_label_column(min(file.name for file in files), schema)
        return choices


def first_guess(files: Sequence[tuple[FlowFile, str]], stated: Stated) -> tuple[Survey, Schema]:
    """A survey for these files, and the schema that the first rows of the first suggest."""
    head = first_chunk(files[0][0], stated.schema)
    names, anywhere, sparse = dict(head.names), dict(head.names), head.sparse
    for file, role in files[1:]:
        chunk = first_chunk(file, stated.schema)
        names, anywhere = chunk.names | names if role == "train" else names, chunk.names | anywhere
        sparse |= chunk.sparse
    layout = layout_for(stated.schema, names)
    added = context_names(stated.schema.context)
    if not sparse:  # then what is lacking here will not turn up later
        stated.check_columns(anywhere | added)
    trial = Survey(stated, layout, names)
    trial.add(head, 0, "train")
    for key, profile in trial.profiles.items():
        profile.read(head, key, "train")
    schema = trial.columns()
    if stated.needs_label_column and not (sparse or label_candidates(names, stated.schema, layout)):
        raise no_label_column(head.source, schema)
    with suppress(DataError, SettingsError):
        schema = trial.conclude().schema
    if added and (lacking := [role for role in NEEDED if not schema.keys(role)]):
        raise no_context(head.source, lacking)
    return Survey(stated, layout, names | added), schema


def schema_for(file: FlowFile, trained: Schema, stated: Stated = Stated()) -> Schema:
    """For a file that a model is to score. It does not say which columns are label and flag."""
    said = stated.schema
    schema = said.over(as_trained(file, trained))
    head = first_chunk(file, schema)
    layout = layout_for(said, head.names)
    later = {key: column.name for key, column in schema.columns.items()} if head.sparse else {}
    columns = {}
    for key, name in (head.names | later | head.names).items():
        column = known_field(key, name, schema, layout)
        columns[key] = (
            replace(column, role=SECOND_LABEL) if column.role in (LABEL, FLAG) else column
        )
    timed = [*said.keys(TIME), *trained.keys(TIME), *layout.columns]
    names = (*head.names.values(),) if head.dialect.header is False else schema.names
    return replace(schema, names=names, columns=with_one_time(columns, timed))
