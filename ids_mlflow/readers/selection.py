"""Choose the files of a folder or archive that are read, and give a reason for each of the rest."""

import re
from collections.abc import Callable, Container
from contextlib import suppress
from pathlib import PurePosixPath

import pyarrow as pa

from ids_mlflow.readers.formats import format_of, looks_like_table

HEAD_BYTES = 256 << 10
# Under these names a file is a table, and one that cannot be read stops the run.
_TABLES = {
    *(".csv", ".tsv", ".parquet", ".pq", ".arff", ".xml", ".log", ".labeled", ".binetflow"),
    *(".jsonl", ".ndjson", ".zip"),
}
_DOCUMENTS = {".md", ".rst", ".html", ".yaml", ".yml", ".xsd", ".py", ".ipynb", ".sh", ".svg"}
_NOTE = re.compile(r"(readme|licen[cs]e)(\.\w+)*|readme.*\.txt", re.IGNORECASE)
_LEFTOVER = re.compile(r"(~|\.(bak|old|orig|tmp|part|crdownload|damaged))$", re.IGNORECASE)
_PACKED_OR_ROTATED = re.compile(r"(\.(gz|bz2|xz|zstd?)|[.-]\d[\d_-]*+)$")


def suffix_of(name: str) -> str:
    """
    >>> [suffix_of(name) for name in ("flows.CSV.1", "eve.json-20240131.zst", "corrected.gz")]
    ['.csv', '.json', '']
    """
    name, changed = name.lower(), 1
    while changed:
        name, changed = _PACKED_OR_ROTATED.subn("", name)
    return PurePosixPath(name).suffix


def select(
    heads: dict[str, Callable[[], bytes | None]], named: Container[str] = ()
) -> dict[str, str]:
    """The files to skip, with the reason.

    `heads` gives each file's first bytes, or None if it is damaged. The `named` files were
    matched by a glob, so they need not look like tables.
    """
    skipped, captures = {}, []
    for name, read_head in heads.items():
        path, suffix = PurePosixPath(name), suffix_of(name)
        why = _by_name(path, suffix, name in named)
        if not why and (head := read_head()) is not None:
            why = _by_content(head, suffix, name in named or suffix in _TABLES)
            if name not in named and format_of(head, suffix) == "capture":
                captures.append(name)
        if why:
            skipped[name] = why
    # Data sets ship their captures beside the tables made from them.
    if len(skipped) + len(captures) < len(heads):
        skipped |= dict.fromkeys(
            captures, "a capture beside tables; name the captures to read them"
        )
    return skipped


def _by_name(path: PurePosixPath, suffix: str, named: bool) -> str | None:
    # Spark and Hive mark what is not data with an underscore.
    marked = path.parts[:-1] if suffix in _TABLES else path.parts
    if any(part.startswith("_") and "=" not in part for part in marked):
        return "a writer's own file, as the underscore shows"
    if named:
        return None
    if any(part.startswith(".") for part in path.parts):
        return "hidden"
    if _NOTE.fullmatch(path.name) or suffix in _DOCUMENTS:
        return "a document"
    return "a backup or an unfinished copy" if _LEFTOVER.search(path.name) else None


def _by_content(head: bytes, suffix: str, trusted: bool) -> str | None:
    if not head.strip():
        return "empty"
    kind = format_of(head, suffix)
    if len(head) < HEAD_BYTES and kind == "parquet":
        from pyarrow import parquet

        with suppress(pa.ArrowException, OSError, ValueError):
            return None if parquet.read_metadata(pa.BufferReader(head)).num_rows else "no rows"
    if kind == "zeek" and len(head) < HEAD_BYTES and not re.search(rb"(?m)^[^#\s]", head):
        return "no rows"
    if trusted:
        return None
    if kind == "tar":
        return "a tar archive; unpack it first"
    if kind == "json":
        return None if re.search(rb"\}\s*+(?<=\n)\{.*\}", head) else "JSON, but not a flow per line"
    if kind == "xml" or (kind == "text" and not looks_like_table(head)):
        return "does not look like a table"
    return None
