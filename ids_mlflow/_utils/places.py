"""Where flows are: a file, folder or glob; or several, written as a JSON list."""

import glob
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ids_mlflow.errors import listing


def joined(parts: Iterable[str]) -> str:
    first, *rest = parts
    return json.dumps([first, *rest], ensure_ascii=False) if rest else first


def places(where: str) -> list[str]:
    """
    >>> places('["a.csv", "b/*.csv"]'), places("[ab].csv")
    (['a.csv', 'b/*.csv'], ['[ab].csv'])
    """
    if where.startswith('["'):
        with suppress(ValueError):
            return [*map(str, json.loads(where))]
    return [where]


def absolute(where: str) -> str:
    """The same files from any working folder."""
    paths = (Path(place).expanduser() for place in places(where))
    here = glob.escape(str(Path.cwd()))
    return joined(str(path.absolute() if path.exists() else here / path) for path in paths)


def short_name(where: str) -> str:
    """For a run's name."""
    return listing((Path(place).name for place in places(absolute(where))), 2)
