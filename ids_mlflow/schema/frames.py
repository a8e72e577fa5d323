"""Flow files as a data frame, for notebooks."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ids_mlflow.readers.files import flow_files
from ids_mlflow.schema.cells import Numbers
from ids_mlflow.schema.reading import read_chunks


def read_frame(paths: Iterable[Path]) -> pd.DataFrame:
    """Columns line up by name. Those that hold nothing but numbers and blanks are numeric."""
    chunks = [
        chunk for path in paths for file in flow_files(Path(path)) for chunk in read_chunks(file)
    ]
    for chunk in chunks:
        chunk.refuse_faults()
    names = {key: name for chunk in chunks for key, name in chunk.names.items()}
    columns = {}
    for key, name in names.items():
        cells = pa.concat_arrays(
            [chunk.cells.get(key, pa.nulls(len(chunk))).cast(pa.large_string()) for chunk in chunks]
        )
        numbers = Numbers.of(cells)
        columns[name] = cells.to_pandas() if numbers.words or numbers.dressed else numbers.values
    return pd.DataFrame(columns)
