"""The lines among the rows of delimited text that are no rows: comments, and nfdump's summary."""

import re

FOOTER_START = "Summary"
_PADDING = r'[,;\t "]*'  # that a spreadsheet adds
_TITLE = re.compile('"?' + FOOTER_START + _PADDING)
_NAMES = re.compile(r'"?flows\W+bytes\W+packets\W+avg_bps\W+avg_pps\W+avg_bpp' + _PADDING)
_TOTALS = re.compile(r'"?\d+(\W+\d+){5}' + _PADDING)
# Under `-o fmt:...` the summary is prose.
_REMARK = re.compile(
    r"No matching flows|Summary: total flows: |Time window: |Total flows processed: |Sys: \d"
)
_SPREADSHEET_ERROR = re.compile(r"#(N/?A\b|DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|#+[,;\t|])")


def is_comment(line: str, mark: str) -> bool:
    """
    >>> [is_comment(line, "#") for line in ("#6,80,dos", "#N/A,80,dos", '"#6",80,dos')]
    [True, False, False]
    """
    return bool(mark) and line.lstrip(" ").startswith(mark) and not _SPREADSHEET_ERROR.match(line)


def footer_lines(lines: list[str]) -> list[int]:
    found = []
    for at, line in enumerate(lines):
        if _REMARK.match(line):
            found.append(at)
        elif _TITLE.fullmatch(line):
            found.append(at)
            for pattern, (after, text) in zip(
                (_NAMES, _TOTALS), enumerate(lines[at + 1 : at + 3], at + 1), strict=False
            ):
                if not pattern.fullmatch(text):
                    break
                found.append(after)
    return found


def before_open_footer(text: bytes) -> int:
    """Where a summary begins that goes on in the next block; else the end of the text."""
    start = max(len(text) - 4096, 0)
    footer = re.compile(rb'(?m)^"?Summary[,;\t "]*\n("?flows.*\n)?\Z').search(text, start)
    return footer.start() if footer else len(text)
