"""Stream XML that has one element per flow and one child per column, as ISCX 2012 does."""

import codecs
import re
from collections.abc import Iterator
from xml.sax import ContentHandler, SAXParseException

import pyarrow as pa

from ids_mlflow.errors import DataError
from ids_mlflow.readers.chunk import Chunk, check_width
from ids_mlflow.readers.limits import MAX_LINE_BYTES
from ids_mlflow.readers.lines import Blocks

_FLOW, _CELL = 2, 3  # depths below the document
_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(x0*([0-8bcef]|1[\da-f]|fff[ef])|0*([0-8]|1[124-9]|2\d|3[01]));", re.I)


class _Flows(ContentHandler):
    """Collects the flows as the parser meets them."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.source = source
        self.finished: list[dict[str, str]] = []
        self.names: dict[str, None] = {}
        self._flow: dict[str, list[str]] = {}
        self._text: list[str] = []
        self._depth = 0

    def startElement(self, name: str, attrs: object) -> None:
        self._depth += 1
        self._text.clear()

    def characters(self, content: str) -> None:
        self._text.append(content)

    def endElement(self, name: str) -> None:
        if self._depth == _CELL:
            self._flow.setdefault(name, []).append("".join(self._text))
            self.names[name] = None
        elif self._depth == _FLOW and self._flow:
            # An element that is repeated is a list, and stays one cell.
            self.finished.append({key: ",".join(cells) for key, cells in self._flow.items()})
            self._flow = {}
        self._depth -= 1

    def take(self) -> Chunk:
        flows, self.finished = self.finished, []
        check_width(self.source, len(self.names))
        arrays = (
            pa.array([f.get(name) or None for f in flows], pa.string()) for name in self.names
        )
        return Chunk.of(self.source, list(self.names), arrays)


def read_xml(source: str, blocks: Blocks) -> Iterator[Chunk]:
    # Imported here, so that a served model does without it.
    from defusedxml import DefusedXmlException
    from defusedxml.expatreader import create_parser

    flows, parser, unfinished = _Flows(source), create_parser(), 0
    parser.setContentHandler(flows)
    try:
        for text in _legal_text(source, blocks):
            parser.feed(text)
            unfinished = 0 if flows.finished else unfinished + len(text)
            if unfinished > MAX_LINE_BYTES:
                raise DataError(
                    f"{source}: a flow is longer than {MAX_LINE_BYTES >> 20} MB, the limit"
                )
            if flows.finished:
                yield flows.take()
        parser.close()
    except DefusedXmlException as error:
        raise DataError(
            f"{source}: has a DOCTYPE with entities; entities are not expanded, so remove it"
        ) from error
    except (SAXParseException, UnicodeError, LookupError) as error:
        cause = str(error).removeprefix("<unknown>:")
        raise DataError(f"{source}: truncated or broken XML ({cause})") from error
    if not flows.names:
        raise DataError(f"{source}: no flows; expected a root element with one element per flow")
    yield flows.take()


def _legal_text(source: str, blocks: Blocks) -> Iterator[str]:
    """The text, with U+FFFD for what XML forbids but payloads hold."""
    decoder, rest = None, ""
    for block, truncated in blocks:
        if truncated:
            raise DataError(f"{source}: truncated; copy it again")
        decoder = decoder or codecs.getincrementaldecoder(_encoding(block))("replace")
        text = rest + decoder.decode(block)
        # A reference may reach into the next block.
        end = at if (at := text.rfind("&", -12)) >= 0 else len(text)
        text, rest = text[:end], text[end:]
        yield _REFERENCE.sub("\ufffd", _FORBIDDEN.sub("\ufffd", text))
    yield rest


def _encoding(head: bytes) -> str:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    declared = re.match(rb"""<\?xml[^>]{0,80}encoding\s*=\s*["']([\w-]+)""", head)
    encoding = declared[1].decode() if declared else "utf-8-sig"
    "<".encode(encoding)  # refuses the codecs that are not for text
    return encoding
