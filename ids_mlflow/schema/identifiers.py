"""Columns that say which flow it was, not what it was like. A model would learn them by heart."""

import re

import numpy as np
import pyarrow as pa

from ids_mlflow.readers.words import plain_word
from ids_mlflow.schema.cells import Numbers, distinct
from ids_mlflow.schema.columns import plain_key

TIMESTAMP = "timestamp"
_END = "(src|source|dst|dest|destination|orig|resp|client|server|local|remote)"
_BY_NAME = {
    "row number": r"unnamed\d*|index(level\d+)?|idx|(row|record|line|seq|serial)(no|num|number)"
    r"|row|no|pkseqid",
    "flow identifier": r"(flow|session|conn|connection|community|record|row|event)?"
    r"(id|uid|uuid|guid)|tunnelparents",
    "address": rf"(ipv[46]|id)?{_END}(h|host|hostname|(ip|ipv[46]|mac)?(addr|address)?)"
    rf"|(ip|mac|eth){_END}?(addr|address)?|[sd](addr|ip|mac|a)",
    "source port": r"(l4|tcp|udp)?(src|source|orig|client|s)(port|pt)|idorigp|sp",
    TIMESTAMP: r"t[se]|[sl]time|date|day|time|datetime|.*timestamp.*|(date)?(first|last)seen(ms)?"
    r"|(flow)?(start|end|stop)(date|time|datetime|ts|(milli|micro)?seconds)|(first|last)switched",
}
_ID_ENDING = re.compile(r"([\W_](?i:id|uid)|[a-z]I[dD])$")
_KIND_OF_TRAFFIC = re.compile("proto|service|app|type|vlan")
_BY_CONTENT = {
    "address": re.compile(
        r"\d{1,3}(\.\d{1,3}){3}\b.*|([0-9a-f]{0,4}:){2,7}[0-9a-f]{0,4}|([0-9a-f]{2}-){5}[0-9a-f]{2}"
    ),
    TIMESTAMP: re.compile(
        r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d)([ t].*)?"
        r"|.*\b\d\d?:\d\d:\d\d\b.*"
    ),
}
_ENOUGH_ROWS = 50  # fewer can look like a count or a clock by chance


def identifier_by_name(name: str) -> str | None:
    """What kind of identifier a column of this name is, if any."""
    key = plain_key(name)
    for reason, pattern in _BY_NAME.items():
        if re.fullmatch(pattern, key):
            return reason
    return "identifier" if _ID_ENDING.search(name) and not _KIND_OF_TRAFFIC.search(key) else None


def identifier_by_content(name: str, array: pa.Array) -> str | None:
    """What kind of identifier these cells are, if any."""
    if pa.types.is_timestamp(array.type) or pa.types.is_date(array.type):
        return TIMESTAMP
    numbers = Numbers.of(array)
    values = numbers.values[np.isfinite(numbers.values)]
    if len(values) > numbers.words + numbers.dressed:
        is_port = re.search("port|respp$", plain_key(name))  # which a scan counts through
        return _numeric_identifier(values) if len(values) >= _ENOUGH_ROWS and not is_port else None
    words = [word for word in map(plain_word, distinct(array)[0]) if word]
    # Times first: 10:15:00 would pass for an IPv6 address.
    for reason, pattern in reversed(_BY_CONTENT.items()):
        if sum(bool(pattern.fullmatch(word[:80])) for word in words) > 0.8 * len(words):
            return reason
    if numbers.words > _ENOUGH_ROWS and len(words) > 0.9 * len(array):
        return "nearly every row has its own text"
    return None


def _numeric_identifier(values: np.ndarray) -> str | None:
    steps = np.diff(np.sort(values))
    if steps.min() >= 1 and np.median(steps) == 1:
        return "row number"
    low, high = values.min(), values.max()
    # Unix time between 1995 and 2040, in seconds or their fractions.
    if low < high < 1.1 * low and any(8e8 < low / 1000**unit < 2.2e9 for unit in range(4)):
        return TIMESTAMP
    return None
