"""One parameter: how its value is read and checked, wherever that comes from."""

import math
from dataclasses import dataclass
from os import PathLike, fspath
from typing import Any

import numpy as np

from ids_mlflow.components import find
from ids_mlflow.errors import SettingsError, suggestion

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_MAX_COUNT = 1000


@dataclass(frozen=True)
class Parameter:
    help: str
    kind: type = str
    default: Any = None
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] = (-math.inf, math.inf)
    many: bool = False  # a comma-separated list
    counted: bool = False  # a list of numbers, for which a lone N stands for the first N
    required: bool = False
    role: str | None = None  # "method" or "network": besides the choices, it takes a plug-in

    def parse(self, name: str, value: Any) -> Any:
        """The typed value, or None where the value leaves the choice to the defaults."""
        if isinstance(value, PathLike):
            value = fspath(value)
        elif isinstance(value, range) or hasattr(value, "tolist"):  # NumPy's and pandas's
            value = np.asarray(value).tolist()
        numeric = self.kind is not str
        if value is None or value == "" or (numeric and value in ("auto", "unset")):
            return None
        if not self.many:
            return self._parse_one(name, value)
        if self.role and not isinstance(value, str | list | tuple):
            value = [value]
        if self.counted and not isinstance(value, list | tuple) and "," not in str(value):
            return tuple(range(self._count(name, value)))
        items = value if isinstance(value, list | tuple) else str(value).split(",")
        return tuple(self._parse_one(name, item) for item in items if str(item).strip())

    @property
    def expects(self) -> str:
        if self.choices:
            return ", ".join(self.choices) + (", or module:name" if self.role else "")
        if self.kind not in (int, float):
            return "true or false" if self.kind is bool else "text"
        low, high = self.limits
        kind = "a whole number" if self.kind is int else "a number"
        return f"{kind} from {low:,}" + (f" to {high:,}" if high < math.inf else " up")

    def _count(self, name: str, value: Any) -> int:
        if (count := self._parse_one(name, value)) > _MAX_COUNT:
            raise SettingsError(
                f"{name}={value} asks for {count:,} of them, and the limit is {_MAX_COUNT:,}; "
                f"for that one alone, end it with a comma"
            )
        return max(count, 1)

    def _parse_one(self, name: str, value: Any) -> Any:
        if self.role:
            return find(self.role, value)
        word = str(value).strip().lower()
        if self.choices:
            if name == "metric":
                word = word.removeprefix("val_")
            word = word if word in self.choices else word.replace("_", "-")
            if word not in self.choices:
                raise SettingsError(f"{name}={value} is unknown; {suggestion(word, self.choices)}")
            return word
        if self.kind is str:
            return str(value).strip()
        try:
            if self.kind is bool:
                return _TRUTHS[word]
            number = float(word)
            low, high = self.limits
            if low <= number <= high and number == self.kind(number) and math.isfinite(number):
                return self.kind(number)
        except (KeyError, ValueError, OverflowError):
            pass
        raise SettingsError(f"{name}={value} is not valid; give {self.expects}")


def as_text(value: Any) -> str:
    """A value as a user would type it."""
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
