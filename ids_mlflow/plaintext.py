"""Users' words, made safe for the places that would read them as something else."""

import re
from collections.abc import Iterable, Sequence

_PASSWORD = re.compile(r"(://[^:/@\s]*:)\S+(@)|((?:password|pwd)=)[^&\s]+()", re.IGNORECASE)
# Spreadsheets run a cell that starts like this, unless it is a plain number.
FORMULA = r"^(\s*[=@]|\s*[-+].*[^\d.]|[\t\r])"


def without_passwords(text: str) -> str:
    """
    >>> without_passwords("postgresql://ids:secret@db/optuna")
    'postgresql://ids:***@db/optuna'
    """
    return _PASSWORD.sub(lambda match: f"{match[1] or match[3]}***{match[2] or ''}", text)


def safe_names(names: Iterable[str]) -> list[str]:
    """A different name for each, fit for a metric key and for a folder on any system."""
    taken: dict[str, str] = {}
    for name in names:
        base = re.sub(r"[^\w\- ]+", "_", name)[:100].strip() or "_"
        safe, copy = base, 1
        while safe.casefold() in taken:
            copy += 1
            safe = f"{base}_{copy}"
        taken[safe.casefold()] = safe
    return list(taken.values())


def for_spreadsheet(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and re.match(FORMULA, cell) else cell


def for_markdown(text: object) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$!#]|\b_|_\b|:(?=//)", r"\\\g<0>", " ".join(str(text).split()))


def markdown_table(rows: Sequence[Sequence[object]]) -> str:
    header, *body = ("| " + " | ".join(map(for_markdown, row)) + " |" for row in rows)
    return "\n".join([header, "|" + "---|" * len(rows[0]), *body]) + "\n"
