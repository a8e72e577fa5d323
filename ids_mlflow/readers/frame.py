"""Read the columns of a data frame."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from ids_mlflow.errors import DataError
from ids_mlflow.readers.limits import MAX_NESTING
from ids_mlflow.readers.nested import NESTED, flat_arrays, flat_record, record_columns

_FEW_ROWS = 100


def frame_columns(frame: pd.DataFrame) -> tuple[list[str], list[pa.Array]]:
    """Cells that hold dicts or lists are flattened as in a file of JSON lines."""
    numbers = _numbers_at_once(frame) if len(frame) <= _FEW_ROWS else {}
    flat: list[tuple[str, pa.Array]] = []
    for at, name in enumerate(map(str, frame.columns.tolist())):
        flat += [(name, numbers[at])] if at in numbers else _columns(name, frame.iloc[:, at])
    return [name for name, _ in flat], [array for _, array in flat]


def _numbers_at_once(frame: pd.DataFrame) -> dict[int, pa.Array]:
    """By position. A Series for each column would cost a request more than all the rest."""
    cells, types, rows = frame.to_numpy(object), frame.dtypes.tolist(), len(frame)
    arrays: dict[int, pa.Array] = {}
    for dtype in filter(_is_plain_number, set(types)):
        alike = [at for at, own in enumerate(types) if own is dtype]
        joined = pa.array(cells.T[alike].astype(dtype).ravel())
        arrays |= {at: joined.slice(number * rows, rows) for number, at in enumerate(alike)}
    return arrays


def _is_plain_number(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _columns(name: str, column: pd.Series) -> Iterable[tuple[str, pa.Array]]:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.CategoricalDtype | pd.IntervalDtype | pd.PeriodDtype):
        column = column.astype("string")
    if _is_plain_number(column.dtype):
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
