"""Users' words, made safe for the places that would read them as something else."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote, urlsplit

# A URL; or its query alone, as HTTP errors quote it and as drivers spell it out.
_URL = re.compile(r"(?i)(\b[a-z][\w+.-]{0,40}://\S+)|(?<=\?)\S+|\b(?:password|pwd)=\S+")
# `sslkey` and `passfile` name files.
_SECRET_FIELD = re.compile(
    r"(?i)(pass(?!file)|pwd|token|(?<!ssl)(?<!ssl_)key|secret|sig|credential|auth\b)[\w.-]*="
)
# Only here is a user's name just a name. Elsewhere it may be a token.
_DATABASES = ("postgres", "mysql", "mariadb", "mssql", "oracle")
# Spreadsheets run a cell that starts like this, unless it is a plain number.
FORMULA = r"^(\s*[=@]|\s*[-+].*[^\d.]|[\t\r])"


def redacted(url: str) -> str:
    """
    >>> redacted("postgresql://me@corp:secret@db/optuna?sslmode=require")
    'postgresql://me@corp:***@db/optuna?sslmode=require'
    >>> redacted("https://secret@host/path?api_key=secret&page=2")
    'https://***@host/path?api_key=***&page=2'
    """
    scheme, _, rest = url.partition("://")
    try:
        parts = urlsplit(f"//{rest}")
    except ValueError:
        return f"{scheme}://***"
    userinfo, _, host = parts.netloc.rpartition("@")
    tail = rest[len(parts.netloc) :]
    # An unescaped / ? or # ends the host early, so there is no telling where the secret ends.
    if "@" in tail and (
        scheme.lower().endswith(("http", "https"))
        or (parts.netloc and ":" in rest.rpartition("@")[0])
    ):
        return f"{scheme}://***"
    if userinfo and not scheme.lower().startswith(_DATABASES):
        url = f"{scheme}://***@{host}{tail}"
    elif parts.password:
        url = f"{scheme}://{parts.username}:***@{host}{tail}"
    query = tail[len(parts.path) :]
    return url.removesuffix(query) + _redacted_query(query)


def _redacted_query(query: str) -> str:
    return "&".join(
        f"{field.partition('=')[0]}=***" if _SECRET_FIELD.search(unquote(field)) else field
        for field in query.split("&")
    )


def without_passwords(text: str, url: str = "") -> str:
    """Redact each URL in the text, and any piece of `url`'s secrets that it quotes alone.

    >>> without_passwords("no host 'ret@db'", "postgresql://me:sec@ret@db/optuna")
    "no host '***@db'"
    """
    pieces = {*re.findall(r"\w+", f"{url} {unquote(url)}")} - {*re.findall(r"\w+", redacted(url))}
    text = _URL.sub(lambda found: (redacted if found[1] else _redacted_query)(found[0]), text)
    return re.sub(r"\w+", lambda word: "***" if word[0] in pieces else word[0], text)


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
