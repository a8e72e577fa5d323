"""From what earlier releases stored to today's format. No other module knows an old one."""

from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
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
        "always_filled_": filled & (not few),
        "had_words_": np.zeros_like(filled),
        "most_blanks_": int(np.count_nonzero(~filled)) + few,
    }


def _prepared_from_1(prepared: Fields) -> Fields:
    return prepared | {"report": prepared["report"] | {"split_notes": []}}


# By format, the step that takes each kind of record to the next one.
_STEPS: dict[int, dict[str, Callable[[Fields], Fields]]] = {
    1: {"Encoder": _encoder_from_1, "Rule": _rule_from_1, "Prepared": _prepared_from_1},
}
# By format, patterns for the settings that came with it.
_NEW_SETTINGS = {2: ("prior_correction", "method__*")}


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


def settings_known_to(number: int, settings: Mapping[str, Any]) -> Fields:
    """Those that a release with that format had. A study keeps only a digest of its settings."""
    later = {name for since, names in _NEW_SETTINGS.items() if since > number for name in names}
    return {
        name: value
        for name, value in settings.items()
        if not any(fnmatchcase(name, p) for p in later)
    }
