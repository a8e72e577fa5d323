"""Stream XML that has one element per flow and one child per column, as ISCX 2012 does."""

from collections.abc import Iterator
from xml.parsers import expat

import pyarrow as pa

from ids_mlflow.errors import DataError
from ids_mlflow.readers.chunk import Chunk, check_width
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.readers.limits import MAX_LINE_BYTES

_FLOW, _CELL = 2, 3  # depths below the document


class _Flows:
    """Collects the flows as expat meets them."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.finished: list[dict[str, str]] = []
        self.names: dict[str, None] = {}
        self._flow: dict[str, str] = {}
        self._text: list[str] = []
        self._depth = 0

    def start(self, _name: str, _attributes: object) -> None:
        self._depth += 1
        self._text.clear()

    def text(self, text: str) -> None:
        self._text.append(text)

    def end(self, name: str) -> None:
        if self._depth == _CELL:
            self._flow[name] = "".join(self._text)
            self.names[name] = None
        elif self._depth == _FLOW and self._flow:
            self.finished.append(self._flow)
            self._flow = {}
        self._depth -= 1

    def refuse_entity(self, name: str, *_: object) -> None:
        raise DataError(f"{self.source}: declares the entity {name!r}; entities are not expanded")

    def take(self) -> Chunk:
        flows, self.finished = self.finished, []
        check_width(self.source, len(self.names))
        arrays = (
            pa.array([f.get(name) or None for f in flows], pa.string()) for name in self.names
        )
        return Chunk.of(self.source, list(self.names), arrays)


def read_xml(file: FlowFile) -> Iterator[Chunk]:
    flows, parser = _Flows(file.name), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = flows.start, flows.end
    parser.CharacterDataHandler, parser.EntityDeclHandler = flows.text, flows.refuse_entity
    unfinished = 0
    try:
        for block in file.blocks():
            parser.Parse(block)
            unfinished = 0 if flows.finished else unfinished + len(block)
            if unfinished > MAX_LINE_BYTES:
                raise DataError(
                    f"{file.name}: a flow is longer than {MAX_LINE_BYTES >> 20} MB, the limit"
                )
            if flows.finished:
                yield flows.take()
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise DataError(f"{file.name}: truncated or broken XML ({error})") from error
    if not flows.names:
        raise DataError(f"{file.name}: no flows; expected a root element with one element per flow")
    yield flows.take()
