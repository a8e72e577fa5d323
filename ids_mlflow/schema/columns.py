"""Column names: one key for all the spellings of a name."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from ids_mlflow.errors import SettingsError, suggestion
from ids_mlflow.readers.words import plain_key
from ids_mlflow.schema.cicflowmeter import SPELLINGS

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
