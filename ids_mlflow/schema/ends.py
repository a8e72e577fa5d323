"""Who spoke to whom, when, and whether an answer came: the same few facts from any layout."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.readers.words import category_key
from ids_mlflow.schema.cells import Numbers, distinct
from ids_mlflow.schema.columns import column_key
from ids_mlflow.schema.layout import layout_named
from ids_mlflow.schema.names import by_name
from ids_mlflow.schema.schema import TIME, Field, Schema
from ids_mlflow.schema.times import read_times

# Exporters' names for the packets that came back, for resets, and for a connection's state.
_REPLIES = """resp_pkts flow.pkts_toclient dst2src_packets Tot_Bwd_Pkts DstPkts dpkts dst_pkts
OUT_PKTS totalDestinationPackets reversePacketTotalCount""".split()
_RESETS = "dst2src_rst_packets RST_Flag_Cnt tcp.rst".split()
_STATES = "conn_state state flag action".split()
_FAILED = set("s0 rej rstos0 rstrh sh shr int req s_ s_ra reject".split())
_UNSET = pa.array(["", "-"])


@dataclass
class Ends:
    chunk: Chunk
    schema: Schema
    strict: bool = False  # a time that cannot be read is an error, and not blank

    def key(self, role: str) -> str | None:
        """The column that has this role in the schema, else in the layout, else by its name."""
        listed, names = layout_named(self.schema.layout).columns, self.chunk.names
        keys = [*self.schema.keys(role), *(k for k, c in listed.items() if c.role == role)]
        named = (
            k for k in names if k not in self.schema.columns and by_name(names[k]).role == role
        )
        return next((key for key in keys if key in names), None) or next(named, None)

    def addresses(self, role: str) -> pa.Array:
        cells = pc.ascii_lower(pc.ascii_trim_whitespace(self._cells(role).cast(pa.string())))
        return pc.if_else(pc.is_in(cells, _UNSET), None, cells)

    def ports(self, role: str) -> np.ndarray:
        """-1 where there is none."""
        values = Numbers.of(self._cells(role)).values
        return np.where((values >= 0) & (values < 1 << 16), values, -1).astype(np.int64)

    @cached_property
    def seconds(self) -> np.ndarray:
        if (key := self.key(TIME)) is None:
            return np.full(len(self.chunk), np.nan)
        schema = self.schema.over(Schema(columns={key: Field(self.chunk.names[key])}))
        seconds = read_times(self.chunk.cells[key], key, schema, True, self.strict).seconds
        return np.where((seconds >= 0) & (seconds < 1e11), seconds, np.nan)

    def failed(self) -> np.ndarray:
        """Whether a flow got no answer, or only a reset."""
        failed = np.zeros(len(self.chunk), bool)
        for cells in self._known(_REPLIES):
            replies = Numbers.of(cells).values
            failed |= replies == 0
            for resets in self._known(_RESETS):
                failed |= (replies == 1) & (Numbers.of(resets).values > 0)
        for words, which in map(distinct, self._known(_STATES)):
            failed |= np.array([category_key(word) in _FAILED for word in words], bool)[which]
        return failed

    def _cells(self, role: str) -> pa.Array:
        return self.chunk.cells.get(self.key(role) or "", pa.nulls(len(self.chunk), pa.string()))

    def _known(self, names: list[str]) -> list[pa.Array]:
        keys = self.schema.columns.keys() & self.chunk.cells.keys() & {*map(column_key, names)}
        return [self.chunk.cells[key] for key in keys]
