"""Column names: one key for all the spellings of a name."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import yaml

from ids_mlflow.readers.words import plain_key

FOLDER = Path(__file__).parent


def shipped_yaml(path: Path) -> Any:
    return yaml.load(path.read_bytes(), yaml.CSafeLoader)


@lru_cache(maxsize=8192)
def column_key(name: str) -> str:
    """
    >>> column_key(" Destination Port") == column_key("dst_port")
    True
    """
    key = plain_key(name)
    return _synonyms().get(key, key)


@cache
def _synonyms() -> dict[str, str]:
    listed = shipped_yaml(FOLDER / "synonyms.yaml").items()
    return {plain_key(other): plain_key(name) for name, others in listed for other in others}
