"""What a user says of a table: a schema file, label rules, and the settings that are short ways."""

import csv
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ids_mlflow._utils.config_files import from_yaml, read_config_file, user_path
from ids_mlflow.errors import SettingsError, listing, suggestion
from ids_mlflow.schema.classes import (
    BENIGN,
    IGNORED,
    SIDES,
    UNLABELLED,
    ClassRules,
    Layer,
    Renames,
    from_renames,
    from_schema,
    is_misspelt,
    no_such_label,
)
from ids_mlflow.schema.columns import column_key
from ids_mlflow.schema.label_rules import LabelRules
from ids_mlflow.schema.labels import TRUTH_WORDS, Patterns, label_key, tidy_label
from ids_mlflow.schema.layout import Layout, layouts
from ids_mlflow.schema.schema import LABEL, NO_LAYOUT, SECOND_LABEL, TIME, Field, Schema

_HEADER_WORDS = {"label", "labels", "old", "from", "name", "original"}


@dataclass(frozen=True)
class Stated:
    schema: Schema = field(default_factory=Schema)
    benign: Sequence[str] = ()
    renames: Renames = field(default_factory=dict)
    rules: LabelRules = field(default_factory=LabelRules)
    asked: Mapping[str, str] = field(default_factory=dict)  # by column, the setting that names it
    needs_labels: bool = True

    @classmethod
    def read(
        cls,
        schema: str | None = None,
        label: str | None = None,
        benign: Sequence[str] = (),
        label_map: str | None = None,
        label_rules: str | None = None,
        drop: Sequence[str] = (),
        keep: Sequence[str] = (),
        time_column: str | None = None,
        time_format: str | None = None,
        context: Sequence[int] = (),
        layout: str | None = None,
    ) -> "Stated":
        """The settings win over the schema file, and that over `layout`."""
        said = read_config_file(schema, _schema, "schema") if schema else Schema()
        short = {
            "label": [Field(label, LABEL)] if label else [],
            "time_column": [Field(time_column, TIME)] if time_column else [],
            "keep": [Field(name, feature=True) for name in keep],
            "drop": [Field(name, feature=False, why="named in drop") for name in drop],
        }
        # A label or a time that a setting names is the only one.
        displaced = {LABEL: label and SECOND_LABEL, TIME: time_column and "identifier"}
        columns = {
            key: replace(c, role=displaced.get(c.role or "") or c.role)
            for key, c in said.columns.items()
        }
        asked = {}
        for setting, named in short.items():
            for column in named:
                key = column_key(column.name)
                columns[key], asked[key] = column.over(columns.get(key)), setting
        settings = Schema.of({"time_format": time_format, "context": [*context]})
        said = settings.over(replace(said, columns=columns))
        return cls(
            said.over(Schema(layout)),
            benign,
            _read_label_map(label_map) if label_map else {},
            _read_rules(label_rules) if label_rules else LabelRules(),
            asked,
        )

    @property
    def content(self) -> list[Any]:
        ordered = [*self.renames.items(), *self.schema.labels]  # the first pattern that fits wins
        return [
            self.schema.to_dict(),
            [*self.benign],
            ordered,
            self.rules.content,
            self.needs_labels,
        ]

    @property
    def needs_label_column(self) -> bool:
        return self.needs_labels and not self.rules

    @property
    def names_truth_words(self) -> bool:
        # A schema's labels are those of its own label column, not of one that a setting names.
        own = (
            ()
            if "label" in self.asked.values() and self.schema.keys(SECOND_LABEL)
            else self.schema.labels
        )
        named = [*self.benign, *self.renames, *own]
        return bool(TRUTH_WORDS & {*map(label_key, named)})

    def layers(self, layout: Layout, task: str) -> list[Layer]:
        family = ClassRules(layout).family
        # A logged schema names the layout's families, which would undo task=fine.
        labels = {
            label: "attack" if task == "fine" and name == family(label) != label else name
            for label, name in self.schema.labels.items()
        }
        return [from_schema(labels), from_renames(self.renames)]

    def classes(self, layout: Layout, task: str = "multiclass") -> ClassRules:
        return ClassRules(layout, task, self.layers(layout, task), self.benign)

    def check_columns(self, names: Mapping[str, str]) -> list[str]:
        """Refuse a column that is named and absent. Those that need not be there give a note."""
        absent = {key: c for key, c in self.schema.columns.items() if key not in names}
        unnamed = [name for key, name in names.items() if key not in self.schema.columns]
        has_label = not absent.keys() >= {*self.schema.keys(LABEL)}
        for key, column in absent.items():
            needed = column.is_feature or column.role in (None, LABEL if not has_label else None)
            if key in self.asked or needed or is_misspelt(column.name, unnamed):
                raise SettingsError(
                    f"{self.asked.get(key, 'schema')}: the data has no column {column.name!r}; "
                    f"{suggestion(column.name, names.values())}"
                )
        return _note("The schema's columns", [column.name for column in absent.values()])

    def check_labels(
        self,
        rules: ClassRules,
        labels: Collection[str],
        known: Iterable[str] = (),
        whole: bool = True,
    ) -> list[str]:
        """Refuse a name that matches no label and is not `known`.

        A schema serves many files, and so does a map unless the labels are a run's `whole` data.
        Of their names, only those that look misspelt are refused.
        """
        layout = rules.layout
        known = [*labels, *known, *layout.families.exact, *layout.spellings.exact]
        unlisted = [label for label in labels if not rules.is_stated(label)]
        for setting, names, strict in (
            ("benign", self.benign, True),
            ("label_map", self.renames, whole),
            ("schema", self.schema.labels, False),
        ):
            for name in rules.unmatched(names, known):
                if strict or is_misspelt(name, unlisted):
                    raise no_such_label(setting, name, labels)
        notes = _note("The schema's labels", rules.unmatched(self.schema.labels, labels))
        listed = Patterns(self.schema.labels)
        for pattern, said in self.schema.labels.items():
            fitting = filter(Patterns({pattern: True}).match, labels if "*" in pattern else ())
            if (others := {listed.get(x).lower() for x in fitting}) and said.lower() not in others:
                notes.append(
                    f"The schema's {pattern} has no effect: its labels have their own lines"
                )
        return notes


def _note(what: str, absent: list[str]) -> list[str]:
    return [f"{what} {listing(absent)} are not in the data"] if absent else []


def _schema(text: str) -> Schema:
    schema = Schema.of(from_yaml(text))
    for label, said in schema.labels.items():
        if said.lower() not in (*SIDES, "unlabeled"):
            for word in (w for w in (BENIGN, UNLABELLED, IGNORED) if is_misspelt(said, [w])):
                raise SettingsError(f"label {label!r} has the class {said!r}; did you mean {word}?")
    if schema.layout not in (None, NO_LAYOUT, *layouts()):
        remedy = suggestion(schema.layout or "", [NO_LAYOUT, *layouts()])
        raise SettingsError(f"layout {schema.layout!r} is unknown; {remedy}")
    return schema


def _read_label_map(path: str) -> Renames:
    is_table = path.lower().endswith((".csv", ".tsv"))
    return read_config_file(path, lambda text: _label_map(text, is_table), "label_map")


def _label_map(text: str, is_table: bool) -> dict[str, str | None]:
    """`label: class` lines in YAML or JSON, or two CSV columns. No class leaves the label out."""
    try:
        if is_table:
            lines = [line for line in text.splitlines() if line.strip()]
            rows = [*csv.reader(lines, csv.Sniffer().sniff(text, ",;\t"))]
            pairs = dict(rows[label_key(rows[0][0]) in _HEADER_WORDS :])
        else:
            pairs = dict(from_yaml(text))
        return {label_key(old): tidy_label(new.strip("~")) or None for old, new in pairs.items()}
    except (csv.Error, TypeError, ValueError, IndexError, AttributeError) as error:
        raise SettingsError("it must pair each label with one class") from error


def _read_rules(path: str) -> LabelRules:
    file = user_path(path).absolute()
    if file.suffix.lower() not in (".yaml", ".yml", ".json"):  # a label per row
        return LabelRules.of([{"labels": file.name}], file.parent)
    return read_config_file(
        path, lambda text: LabelRules.of(from_yaml(text), file.parent), "label_rules"
    )
