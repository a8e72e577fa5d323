"""Timestamps to seconds."""

import re
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from ids_mlflow.errors import DataError, SettingsError
from ids_mlflow.readers.words import plain_word
from ids_mlflow.schema.cells import Numbers, distinct
from ids_mlflow.schema.layout import Layout, layout_named
from ids_mlflow.schema.schema import Schema

_DAY_AND_MONTH = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d{2,4}\b")
_ZONE = r"(?i):\d\d(?:\.\d+)? ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)$"
_EXAMPLE = "'%d/%m/%Y %H:%M:%S'"
_FIRST_WORKING_HOUR = 8
_YEAR_5000 = 1e11  # a larger number counts fractions of a second


class Times(NamedTuple):
    seconds: np.ndarray  # NaN where blank
    zoned: bool  # else they are on some local clock, and were read as if in UTC


def read_times(
    cells: pa.Array, key: str, schema: Schema, absolute: bool = False, strict: bool = True
) -> Times:
    """Unless the times must be `absolute`, it is enough that their order is right.

    Unless `strict`, a cell that is no time counts as blank.
    """
    column, layout = schema.columns[key].name, layout_named(schema.layout)
    time_format = schema.time_format
    if not time_format and not pa.types.is_temporal(cells.type):
        numbers = Numbers.of(cells.drop_null()[:1000])
        odd = numbers.words + numbers.dressed
        if odd <= (0 if strict else numbers.count) and not (absolute and numbers.clocks):
            return Times(in_seconds(Numbers.of(cells).values), True)
    words, which = distinct(cells)
    text = pd.Series([word.strip() if plain_word(word) else None for word in words], dtype="string")
    day_first = not time_format and _day_first(text.dropna().tolist(), column, layout, absolute)
    times = pd.Series(pd.NaT, text.index, "datetime64[us, UTC]")
    # A column may mix a few spellings, such as with and without seconds.
    while (unread := text.notna() & times.isna()).any():
        example = text[unread].iloc[0]
        with warnings.catch_warnings(action="ignore"):
            short_date = _DAY_AND_MONTH.match(example)
            spelling = time_format or guess_datetime_format(example, day_first and bool(short_date))
        try:
            parsed = pd.to_datetime(
                text[unread], "coerce", day_first, utc=True, format=spelling or "mixed"
            )
        except (ValueError, re.error) as error:
            raise SettingsError(
                f"time_format={spelling!r} is no strptime format ({error}); try {_EXAMPLE}"
            ) from error
        times[unread] = parsed.dt.as_unit("us")
        if pd.isna(parsed.iloc[0]):
            if strict:
                raise DataError(f"column {column!r}: {example!r} is not a time; set time_format")
            break
    captured = times.dt.year == layout.office_clock_year
    if times[captured].dt.hour.max() <= 12 and not text.str.contains("[Mm]").any():
        times += pd.to_timedelta(12 * (captured & (times.dt.hour < _FIRST_WORKING_HOUR)), unit="h")
    epoch = pd.Timestamp(0, tz="UTC").as_unit("us")  # nanoseconds reach only to the year 2262
    seconds = (times - epoch).dt.total_seconds().to_numpy()
    return Times(seconds[which], bool(text.dropna()[:1000].str.contains(_ZONE).any()))


def in_seconds(unix_times: np.ndarray) -> np.ndarray:
    for _ in range(3):
        unix_times = np.where(unix_times > _YEAR_5000, unix_times / 1000, unix_times)
    return unix_times


def _day_first(words: list[str], column: str, layout: Layout, absolute: bool) -> bool:
    dates = {(int(m[1]), int(m[2])): m[0] for m in map(_DAY_AND_MONTH.match, words) if m}
    day_first, month_first = (any(date[at] > 12 for date in dates) for at in (0, 1))
    if day_first != month_first:
        return day_first
    if not day_first:
        if layout.day_first is not None:
            return layout.day_first
        if all(a == b for a, b in dates) or (len(dates) == 1 and not absolute):
            return False
    raise DataError(
        f"column {column!r}: {next(iter(dates.values()))!r} may be day-first or month-first; "
        f"say which, as in time_format={_EXAMPLE}"
    )
