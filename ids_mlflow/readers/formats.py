"""Tell a file's format from its first bytes, since names say little: conn.log may be JSON."""

import re
from collections import Counter
from typing import Literal

Format = Literal["capture", "parquet", "tar", "xml", "zeek", "arff", "json", "text"]

_START = rb"(\xef\xbb\xbf)?\s*+"
_SIGNATURES: dict[Format, bytes] = {
    # pcap in both byte orders, with micro- or nanoseconds; pcapng
    "capture": rb"(\xd4\xc3|\x4d\x3c)\xb2\xa1|\xa1\xb2(\xc3\xd4|\x3c\x4d)"
    rb"|\n\r\r\n....(\x4d\x3c\x2b\x1a|\x1a\x2b\x3c\x4d)",
    "parquet": rb"PAR1[\0-\x1f]",
    "tar": rb".{257}ustar[\0 ]",
    "xml": _START + rb"<\?xml",
    "zeek": _START + rb"#(separator |fields\t)",
    "arff": _START + rb"(%[^\r\n]*+\s*+)*+(?i:@relation)",
    # The last: a log that begins with a remark, or in the middle of a line.
    "json": _START + rb'(\[\s*+[\[{\]]|\{\s*+["}]|([^\n]*\n){1,3}\{"[^\n]*\}\r?\n)',
}
_SUFFIXES: dict[str, Format] = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".xml": "xml",
    ".arff": "arff",
}


def format_of(head: bytes, suffix: str) -> Format:
    """
    >>> format_of(b'{"ts": 1.5}', ".log"), format_of(b"ts,bytes", ".log")
    ('json', 'text')
    """
    for name, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return name
    return _SUFFIXES.get(suffix, "text")


def looks_like_table(head: bytes) -> bool:
    """Whether most lines have a number among the same three or more cells."""
    lines = [line for line in head.splitlines()[:200] if line.strip() and line[:1] != b"#"]
    if len(lines) < 2 or b"\0" in head[:1000]:
        return False
    for separator in (b",", b";", b"\t", b"|", None):
        rows = (line.split(separator) for line in lines)
        widths = Counter(
            len(row)
            for row in rows
            if len(row) > 2 and any(re.fullmatch(rb'[ "]*-?\d+([.,]\d+)?[ "]*', c) for c in row)
        )
        if 2 * max(widths.values(), default=0) >= len(lines):
            return True
    return False
