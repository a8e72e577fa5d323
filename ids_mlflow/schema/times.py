"""Timestamps to seconds, for splitting by time."""

import re
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from ids_mlflow.datasets.dataset import Dataset
from ids_mlflow.errors import DataError
from ids_mlflow.readers.words import plain_word
from ids_mlflow.schema.cells import Numbers, distinct

_DAY_AND_MONTH = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d{2,4}\b")
_FIRST_WORKING_HOUR = 8


def read_times(
    cells: pa.Array, column: str, dataset: Dataset, time_format: str | None
) -> np.ndarray:
    """Seconds for a whole column; NaN where it is blank."""
    if not time_format:
        numbers = Numbers.of(cells[:1000])
        if not numbers.words and not numbers.dressed:
            return Numbers.of(cells).values
    words, which = distinct(cells)
    text = pd.Series([word.strip() if plain_word(word) else None for word in words], dtype="string")
    day_first = not time_format and _day_first(text.dropna().tolist(), column, dataset)
    times = pd.Series(pd.NaT, text.index, "datetime64[us, UTC]")
    # A column may mix a few spellings, such as with and without seconds.
    while (unread := text.notna() & times.isna()).any():
        example = text[unread].iloc[0]
        with warnings.catch_warnings(action="ignore"):
            short_date = _DAY_AND_MONTH.match(example)
            spelling = time_format or guess_datetime_format(example, day_first and bool(short_date))
        parsed = pd.to_datetime(
            text[unread], format=spelling or "mixed", dayfirst=day_first, utc=True, errors="coerce"
        )
        if pd.isna(parsed.iloc[0]):
            raise DataError(f"column {column!r}: {example!r} is not a time; set time_format")
        times[unread] = parsed.dt.as_unit("us")
    captured = times.dt.year == dataset.office_clock_year
    if times[captured].dt.hour.max() <= 12 and not text.str.contains("[Mm]").any():
        times += pd.to_timedelta(12 * (captured & (times.dt.hour < _FIRST_WORKING_HOUR)), unit="h")
    return (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()[which]


def _day_first(words: list[str], column: str, dataset: Dataset) -> bool:
    dates = {(int(m[1]), int(m[2])): m[0] for m in map(_DAY_AND_MONTH.match, words) if m}
    day_first, month_first = (any(date[at] > 12 for date in dates) for at in (0, 1))
    if day_first != month_first:
        return day_first
    if not day_first:
        if dataset.day_first is not None:
            return dataset.day_first
        if len(dates) <= 1:  # either reading gives the same order
            return False
    raise DataError(
        f"column {column!r}: {next(iter(dates.values()))!r} may be day-first or month-first; "
        "say which, as in time_format='%d/%m/%Y %H:%M:%S'"
    )
