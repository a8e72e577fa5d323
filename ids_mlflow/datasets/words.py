"""Text cells, whichever way they were typed."""

import unicodedata
from functools import lru_cache

_BLANKS = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "(empty)", "<na>"}


@lru_cache(maxsize=1 << 16)
def plain_word(cell: str) -> str:
    """One spelling for a category; every way to say "no value" becomes the empty word."""
    word = " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).removesuffix(".")
    return "" if word in _BLANKS else word
