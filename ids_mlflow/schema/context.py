"""Host context: for each flow, counts over the earlier flows of its source, target and service.

A flow adds to the counts when it enters a window and takes from them when it leaves, so the work
does not grow with the window, and the counts do not depend on how the flows are cut into chunks.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pyarrow as pa
from pandas.util import hash_array

from ids_mlflow.errors import DataError, listing
from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.schema.clock import SECOND, Clock
from ids_mlflow.schema.columns import column_key
from ids_mlflow.schema.ends import Ends
from ids_mlflow.schema.schema import DESTINATION, DESTINATION_PORT, SOURCE, TIME, Schema

MAX_FLOWS = 1_000_000  # in a window
NEEDED = (SOURCE, DESTINATION, TIME)
_PARTIES = ("src", "dst", "port")
_PAIRS = [*combinations(_PARTIES, 2)]
# Parties are held as hashes.
FLOW = np.dtype([(name, np.int64) for name in ("elapsed", *_PARTIES)] + [("failed", np.int8)])
_BLOCK = 1 << 16
# A hash gives its lowest bits to a position, which makes NumPy's fastest sort a stable one.
_POSITION = (1 << 21) - 1


def context_names(windows: Sequence[int] | None) -> dict[str, str]:
    """By key, the columns that these windows add."""
    measures = [f"{a}_{b}_flow_count" for a, b in _PAIRS]
    for party in _PARTIES:
        others = (f"distinct_{other}s" for other in _PARTIES if other != party)
        measures += [f"{party}_{name}" for name in ("flow_count", "failure_ratio", *others)]
    names = (f"{measure}_{seconds}s" for seconds in windows or () for measure in measures)
    return {column_key(name): name for name in names}


class Context:
    """Adds the columns of the schema's `context`, if it has one, to chunks in their order."""

    def __init__(self, schema: Schema, strict: bool = False) -> None:
        self.schema, self.clock = schema, Clock()
        self.flows = np.empty(0, FLOW)  # those in the longest window
        self.counted = 0
        self._strict, self._names = strict, context_names(schema.context)
        self._windows = [_Window(seconds) for seconds in schema.context or ()]

    def of_file(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        self.clock.at_new_file = True
        return map(self.add, chunks)

    def add(self, chunk: Chunk, ends: Ends | None = None) -> Chunk:
        """A flow without addresses or time is not counted, and its own context is blank."""
        if not self._windows:
            return chunk
        ends = ends or Ends(chunk, self.schema, self._strict)
        if not chunk.sparse and (lacking := [role for role in NEEDED if not ends.key(role)]):
            raise no_context(chunk.source, lacking)
        flows, whole = np.zeros(len(chunk), FLOW), ~np.isnan(ends.seconds)
        for party, role in (("src", SOURCE), ("dst", DESTINATION)):
            addresses = ends.addresses(role)
            whole &= addresses.is_valid().to_numpy(zero_copy_only=False)
            encoded = addresses.fill_null("").dictionary_encode()
            hashes = _hashes(encoded.dictionary.to_numpy(zero_copy_only=False))
            flows[party] = hashes[encoded.indices.to_numpy()]
        flows["port"], flows["failed"] = _hashes(ends.ports(DESTINATION_PORT)), ends.failed()
        flows = flows[whole]
        flows["elapsed"] = self.clock.advance(ends.seconds[whole])
        values = np.full((len(self._names), len(chunk)), np.nan, np.float32)
        values[:, whole] = self.count(flows)
        cells = dict(zip(self._names, map(pa.array, values), strict=True))
        return replace(chunk, cells=chunk.cells | cells, names=chunk.names | self._names)

    def count(self, flows: np.ndarray) -> np.ndarray:
        """A row per column of the context, and a column per flow."""
        values = np.empty((len(self._names), len(flows)), np.float32)
        for start in range(0, len(flows) if self._windows else 0, _BLOCK):
            new = flows[start : start + _BLOCK]
            # As bytes, since NumPy would join records field by field.
            every = np.concatenate([self.flows.view(np.uint8), new.view(np.uint8)]).view(FLOW)
            counts = [row for window in self._windows for row in window.slide(every, len(new))]
            values[:, start : start + _BLOCK] = counts
            self.flows = every[-max(window.size for window in self._windows) :]
            self.counted += len(new)
        return values


def as_scored(trained: Schema, stated: Schema) -> Schema:
    """A user may say where the addresses are, but the windows are the model's."""
    return replace(stated.over(trained), context=trained.context)


def no_context(source: str, lacking: list[str]) -> DataError:
    return DataError(
        f"{source}: context needs each flow's addresses and time, and no column is the "
        f"{listing(lacking)}; give those roles in schema=FILE, or use no context"
    )


def _hashes(values: np.ndarray) -> np.ndarray:
    return hash_array(values, categorize=False).view(np.int64)


class _Window:
    def __init__(self, seconds: int) -> None:
        self.size, self._length = 0, seconds * SECOND
        self._pairs = {pair: _Counters(1) for pair in _PAIRS}
        self._parties = {party: _Counters(4) for party in _PARTIES}

    def slide(self, flows: np.ndarray, new: int) -> list[np.ndarray]:
        """The counts before each of the last `new` flows, in the order of `context_names`."""
        flows = flows[-new - self.size :]
        entering, elapsed = np.arange(self.size, len(flows)), flows["elapsed"]
        gone = elapsed.searchsorted(elapsed[entering] - self._length, "right")
        gone = np.maximum(gone, entering - MAX_FLOWS)
        self.size = len(flows) - int(gone[-1])
        # One series of events: before a flow enters, those leave that are too old by then.
        entries, steps = np.arange(new) + gone, np.full(new + gone[-1], -1, np.int32)
        steps[entries] = 1
        which = np.empty(len(steps), int)
        which[entries], which[steps < 0] = entering, np.arange(gone[-1])
        keys = {party: flows[party][which] for party in _PARTIES}
        columns, turns = [], {}
        for (a, b), counters in self._pairs.items():
            (before,) = counters.add(keys[a] * 0x2545F4914F6CDD1D + keys[b], [steps])
            turns[a, b] = np.sign(before + steps) - np.sign(before)  # a first flow, or a last
            columns.append(before[entries])
        failures = steps * flows["failed"][which]
        for party, counters in self._parties.items():
            changes = [steps, failures, *(turns[pair] for pair in _PAIRS if party in pair)]
            count, failed, *peers = (row[entries] for row in counters.add(keys[party], changes))
            columns += [count, failed / np.maximum(count, 1), *peers]
        return columns


class _Counters:
    """Some counters for each key, in sorted arrays. A key goes once its first counter is zero."""

    def __init__(self, count: int) -> None:
        self._keys, self._counts = np.empty(0, np.int64), [np.empty(0, np.int32)] * count

    def add(self, keys: np.ndarray, changes: list[np.ndarray]) -> list[np.ndarray]:
        """Make the changes in turn, and give the key's counters as they were before each."""
        packed = np.sort(keys & ~_POSITION | np.arange(len(keys)))
        keys, order = packed & ~_POSITION, packed & _POSITION
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        keys, sizes = keys[starts], np.diff(starts, append=len(keys))
        at = self._keys.searchsorted(keys)
        if (new := self._keys.searchsorted(keys, "right") == at).any():
            self._keys = np.insert(self._keys, at[new], keys[new])
            self._counts = [np.insert(counts, at[new], 0) for counts in self._counts]
            at += new.cumsum() - new
        found = []
        for counts, change in zip(self._counts, changes, strict=True):
            steps, before = change[order], np.empty_like(change)
            running = steps.cumsum(dtype=np.int32) - steps
            before[order] = running + np.repeat(counts[at] - running[starts], sizes)
            counts[at] += np.add.reduceat(steps, starts)
            found.append(before)
        if 5 * np.count_nonzero(self._counts[0]) < 4 * len(self._keys):
            kept = self._counts[0] > 0
            self._keys, self._counts = self._keys[kept], [counts[kept] for counts in self._counts]
        return found
