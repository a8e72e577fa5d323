"""From Python, flows may be a DataFrame or a list of paths. Both become what a command is given."""

import hashlib
import os
from typing import Any

from ids_mlflow._utils import cache
from ids_mlflow._utils.places import joined
from ids_mlflow.errors import DataError, SettingsError

_FILE = "DataFrame.parquet"


def as_place(name: str, flows: Any) -> str | None:
    if flows is None or isinstance(flows, str | os.PathLike):
        return None if flows is None else os.fspath(flows)
    if hasattr(flows, "iloc"):
        return _saved(flows)
    paths = [*flows] if hasattr(flows, "__iter__") and not hasattr(flows, "shape") else []
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise SettingsError(f"{name} takes a file, folder or glob, a list of them, or a DataFrame")
    return joined(map(os.fspath, paths))


def _saved(frame: Any) -> str:
    """In the cache, where workers and later runs find it too."""
    import pandas as pd
    import pyarrow as pa
    from pyarrow import parquet

    from ids_mlflow.schema.reading import frame_chunk

    if not frame.size:
        raise DataError("the DataFrame is empty")
    chunk, packed = frame_chunk(pd.DataFrame(frame)), pa.BufferOutputStream()
    table = pa.table([*chunk.cells.values()], [*chunk.names.values()])
    parquet.write_table(table, packed, use_dictionary=False, write_statistics=False)
    content = packed.getvalue()
    name = cache.name_of("frame", hashlib.sha256(content).hexdigest())
    return str(cache.entry(name, lambda folder: (folder / _FILE).write_bytes(content)) / _FILE)
