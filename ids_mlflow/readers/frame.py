"""Read the columns of a data frame."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from ids_mlflow.errors import DataError
from ids_mlflow.readers.limits import MAX_NESTING
from ids_mlflow.readers.nested import NESTED, flat_arrays, flat_record, record_columns


def frame_columns(frame: pd.DataFrame) -> tuple[list[str], list[pa.Array]]:
    """Cells that hold dicts or lists are flattened as in a file of JSON lines."""
    flat = [pair for name, column in frame.items() for pair in _columns(str(name), column)]
    return [name for name, _ in flat], [array for _, array in flat]


def _columns(name: str, column: pd.Series) -> Iterable[tuple[str, pa.Array]]:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.CategoricalDtype | pd.IntervalDtype | pd.PeriodDtype):
        column = column.astype("string")
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return [(name, pa.array(column.to_numpy()))]
    if column.dtype == object:
        if any(issubclass(kind, NESTED) for kind in set(map(type, column.to_numpy()))):
            return _nested(name, column).items() or [(name, pa.nulls(len(column), pa.string()))]
        column = column.astype("string")
    array = pa.array(column)
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    return flat_arrays([(name, array)])


def _nested(name: str, column: pd.Series) -> dict[str, pa.Array]:
    cells = zip(column, column.isna(), strict=True)
    try:
        records = [{} if unset else flat_record({name: cell}) for cell, unset in cells]
    except RecursionError:
        raise DataError(f"column {name!r} is nested deeper than {MAX_NESTING}, the limit") from None
    return record_columns("the input", records)
