"""The rows that a classifier got wrong, each with the flow's own columns."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ids_mlflow._utils.tables import named, write_columns
from ids_mlflow.evaluation.outcome import Outcome
from ids_mlflow.preprocessing.table import Flows
from ids_mlflow.readers.capture import exporter_of
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.schema.reading import read_chunks
from ids_mlflow.schema.schema import Schema

# From positions in an outcome to those flows' columns.
OwnColumns = Callable[[np.ndarray], pd.DataFrame]
_MAX_ERRORS = 100_000
_BYTES_READ_AGAIN = 100_000_000


def write_errors(path: Path, outcome: Outcome, own_columns: OwnColumns | None = None) -> None:
    wrong = np.flatnonzero(outcome.y != outcome.predicted)[:_MAX_ERRORS]
    details = {name: pa.array(column).take(wrong) for name, column in outcome.details.items()}
    first = {
        "row": details.pop("row", wrong + 1),
        "truth": named(outcome.y[wrong], outcome.classes),
        "prediction": named(outcome.predicted[wrong], outcome.classes),
    }
    last: dict[str, Any] = {
        name: details[name] for name in ("file", "novelty_only") if name in details
    }
    if outcome.attack_score is not None:
        last["attack_score"] = outcome.attack_score[wrong]
    own = {
        f"{name} (own)" if name in first | last else str(name): _texts(cells)
        for name, cells in (own_columns(wrong).items() if own_columns and len(wrong) else ())
    }
    with path.open("wb") as stream:
        write_columns(stream, first | own | last)


def as_written(
    files: Sequence[FlowFile], schema_of: Callable[[FlowFile], Schema], outcome: Outcome
) -> OwnColumns | None:
    """Read again at the outcome's `file` and `row`, addresses and all, if that is quick."""
    of_row = pa.array(outcome.details["file"]).indices.to_numpy()
    needed = [files[number] for number in np.unique(of_row)]
    size = sum(path.stat().st_size for path in {file.path for file in needed})
    if size > _BYTES_READ_AGAIN or any(map(exporter_of, needed)):
        return None

    def read(positions: np.ndarray) -> pd.DataFrame:
        numbers = of_row[positions]
        rows, found, names = np.asarray(outcome.details["row"])[positions], [], dict[str, str]()
        for number in np.unique(numbers):
            here = np.flatnonzero(numbers == number)
            wanted = pd.Index(rows[here])
            for chunk in read_chunks(files[number], schema_of(files[number])):
                at = wanted.get_indexer(chunk.rows)
                cells = pa.table(chunk.cells).filter(at >= 0).to_pandas(types_mapper=pd.ArrowDtype)
                found.append(cells.astype("str").set_axis(here[at[at >= 0]]))
                names |= chunk.names
                if len(chunk) and chunk.rows[-1] >= wanted.max():
                    break
        return pd.concat(found).reindex(range(len(positions))).rename(columns=names)

    return read


def as_stored(flows: Flows) -> pd.DataFrame:
    """The columns that a table keeps, with numbers to seven digits."""
    columns = {}
    for column, values in zip(flows.columns, flows.values.T, strict=True):
        words = {number: word for word, number in (column.vocabulary or {}).items()}
        columns[column.name] = pd.Series(values).map(words) if words else values
    return pd.DataFrame(columns)


def _texts(cells: pd.Series) -> pa.Array:
    return pa.table({"": cells.astype("str")})[0].combine_chunks()
