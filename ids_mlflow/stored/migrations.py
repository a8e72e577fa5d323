"""From what earlier releases stored to today's format. No other module knows an old one."""

from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from itertools import product
from typing import Any

import numpy as np

from ids_mlflow.errors import ModelError
from ids_mlflow.stored.formats import FORMAT

Fields = dict[str, Any]


def _rule_from_1(rule: Fields) -> Fields:
    return dict.fromkeys(("knots_", "shares_", "threshold_")) | rule


def _encoder_from_1(encoder: Fields) -> Fields:
    """A column had blanks in training if it has a feature for them."""
    filled = np.array(["" not in (words or ()) for words in encoder["categories_"]])
    filled[encoder["column_of_"][encoder["indicators_"]]] = False
    # Among so few, one blank is too many for a new model. These have always scored such a flow.
    few = bool(filled.sum() < 7)
    return encoder | {
        "clip": True,
        "always_filled_": filled & (not few),
        "had_words_": np.zeros_like(filled),
        "most_blanks_": int(np.count_nonzero(~filled)) + few,
    }


# CSE-CIC-IDS2018 has none, as its attacks have since been given other names.
_LAYOUTS_OF_1 = dict.fromkeys(("demo", "nsl-kdd", "kdd99", "kdd99-full"), "kdd")
_LAYOUTS_OF_1 |= {name: name for name in ("cic-ids-2017", "iscx-2012")}


def _schema_from_1(record: Fields) -> Fields:
    columns = dict.fromkeys(record["identifiers"], "identifier")
    layout = _LAYOUTS_OF_1.get(record["dataset"], "none")
    return {"layout": layout, "columns": columns | {record["label_column"]: "label"}}


def _labels_from_1(record: Fields) -> dict[str, str]:
    labels = dict.fromkeys(record["seen_labels"], "attack")
    return labels | dict.fromkeys(record["benign_labels"], "benign")


def _origin_from_1(origin: Fields) -> Fields:
    return origin | {"schema": _schema_from_1(origin) | {"labels": _labels_from_1(origin)}}


def _table_from_1(table: Fields) -> Fields:
    schema = _schema_from_1(table)
    for column in table["columns"]:
        schema["columns"].pop(column["key"], None)  # an identifier that was kept
        kind = "number" if column["vocabulary"] is None else "text"
        schema["columns"][column["name"]] = {"role": "feature", "type": kind}
    return table | {"schema": schema, "vouched": [], "kept": [], "notes": []}


def _prepared_from_1(prepared: Fields) -> Fields:
    report = {"layout": "none", "benign_labels": prepared["benign_labels"], "notes": []}
    return prepared | {"labels": _labels_from_1(prepared), "report": prepared["report"] | report}


# By format, the step that takes each kind of record to the next one.
_STEPS: dict[int, dict[str, Callable[[Fields], Fields]]] = {
    1: {
        "Encoder": _encoder_from_1,
        "Origin": _origin_from_1,
        "Prepared": _prepared_from_1,
        "Rule": _rule_from_1,
        "Table": _table_from_1,
    },
}
# By format, patterns for the settings that came with it.
_NEW_SETTINGS = {
    2: """context contamination method__* planes importance_sampling beta_2 label_smoothing
    prior_correction backstop""".split()
}
# By a setting and its default, what format 1 may have had in its place.
_DEFAULTS_OF_1: dict[tuple[str, Any], tuple[Any, ...]] = {
    # A file's header then named a data set.
    ("dataset", None): (*_LAYOUTS_OF_1, "cse-cic-ids2018", "custom"),
    ("network", "conv1"): ("conv3",),
    ("filters", (32,)): ((16, 16, 16),),
    ("learning_rate", 0.004): (0.006,),
    ("weight_decay", 0.2): (0.0,),
}


def format_of(stored: Mapping[str, Any]) -> int:
    """Format 1 wrote its number only in a model's manifest."""
    number = stored.get("format", 1)
    if number > FORMAT:
        raise ModelError(
            f"this was stored in format {number}, and this release reads up to {FORMAT}; "
            "upgrade ids-mlflow"
        )
    return number


def upgrade(record: str, stored: Fields) -> Fields:
    fields = {name: value for name, value in stored.items() if name != "format"}
    for number in range(format_of(stored), FORMAT):
        fields = _STEPS[number].get(record, dict)(fields)
    return fields


def settings_known_to(number: int, settings: Mapping[str, Any]) -> list[Fields]:
    """How a release with that format may have had them. A study keeps only their digest."""
    later = {name for since, names in _NEW_SETTINGS.items() if since > number for name in names}
    known = {k: v for k, v in settings.items() if not any(fnmatchcase(k, p) for p in later)}
    earlier = _DEFAULTS_OF_1 if number == 1 else {}
    choices = ((value, *earlier.get((name, value), ())) for name, value in known.items())
    return [dict(zip(known, values, strict=True)) for values in product(*choices)]
