"""Column names: one key for all the spellings of a name."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

from ids_mlflow.datasets.cicflowmeter import SPELLINGS
from ids_mlflow.errors import SettingsError, suggestion


def plain_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold().replace("%", "pct"))


_ALIASES = {plain_key(name): plain_key(names[0]) for names in SPELLINGS for name in names}
_ALIASES |= {"difficultylevel": "difficulty"}


@lru_cache(maxsize=8192)
def column_key(name: str) -> str:
    """
    >>> column_key(" Destination Port") == column_key("dst_port")
    True
    """
    key = plain_key(name)
    return _ALIASES.get(key, key)


def find_columns(wanted: Iterable[str], names: Mapping[str, str], parameter: str) -> list[str]:
    """The keys of the columns that a parameter names, each of which must exist."""
    for name in wanted:
        if column_key(name) not in names:
            remedy = suggestion(name, names.values())
            raise SettingsError(f"{parameter}: the data has no column {name!r}; {remedy}")
    return [column_key(name) for name in wanted]
