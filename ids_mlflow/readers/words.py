"""Names and text cells, whichever way they were typed."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

PLAIN_NUMBER = r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?"
_NUMBER = re.compile(rf"{PLAIN_NUMBER}|[-+]?inf(inity)?", re.ASCII)
_TRUTHS = {"true": "t", "false": "f"}  # Zeek writes the one in JSON, the other in TSV
# With all that pandas or Arrow read as missing, so that it does not matter who parsed a cell.
_BLANK = re.compile(
    r"|-|\?|#?n/?a|#n/a n/a|<na>|null|none|\(empty\)|[-+]?nan(\(\w*\))?|-?1\.#(ind|qnan)"
)


@lru_cache(maxsize=8192)
def plain_key(name: str) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold().replace("%", "pct"))


@lru_cache(maxsize=1 << 16)
def plain_word(cell: str) -> str:
    """One spelling for a word; every way to say "no value" becomes the empty word."""
    word = " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).removesuffix(".")
    return "" if _BLANK.fullmatch(word) else word


@lru_cache(maxsize=1 << 16)
def category_key(cell: str) -> str:
    """One spelling for a category, also after pandas has taken it for a number.

    >>> [category_key(cell) for cell in ("01", "1.0", "1e0", "-0", "2.50", " TCP", "N/A")]
    ['1', '1', '1', '0', '2.5', 'tcp', '']
    """
    return _canonical(plain_word(cell))


@lru_cache(maxsize=4096)
def spelling_of(categories: tuple[str, ...]) -> Callable[[str], str]:
    """Spells cells as these categories do. An older model may hold both `01` and `1.0`."""
    stored = {_canonical(word): word for word in reversed(categories)}
    stored |= {word: word for word in categories}

    def spell(cell: str) -> str:
        key = category_key(cell)
        return stored.get(plain_word(cell)) or stored.get(key, key)

    return spell


def _canonical(word: str) -> str:
    # 15 digits are what every parser keeps of a number. Adding zero turns -0 into 0.
    return f"{float(word) + 0:.15g}" if _NUMBER.fullmatch(word) else _TRUTHS.get(word, word)
