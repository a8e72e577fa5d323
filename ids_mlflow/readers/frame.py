"""Read the columns of a data frame."""

import numpy as np
import pandas as pd
import pyarrow as pa


def frame_columns(frame: pd.DataFrame) -> tuple[list[str], list[pa.Array]]:
    return [str(name) for name in frame.columns], [_array(column) for _, column in frame.items()]


def _array(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pa.array(column.to_numpy())
    array = pa.array(column.astype("string") if column.dtype == object else column)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
