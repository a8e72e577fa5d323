"""Tables for a paper. They need booktabs and nothing else, and any name in them compiles."""

import unicodedata
from collections.abc import Sequence

_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_GREEK = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho
varsigma sigma tau upsilon phi chi psi omega""".split()
_SPECIAL = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    # In braces, they neither become an argument of the line break before them nor a ligature.
    **{sign: f"{{{sign}}}" for sign in "[]*`"},
    **{chr(0x3B1 + at): f"$\\{name}$" if name != "o" else name for at, name in enumerate(_GREEK)},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "±": r"$\pm$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "\N{EN DASH}": r"\textendash{}",
    "\N{EM DASH}": r"\textemdash{}",
}
HEAD = "% Needs \\usepackage{booktabs}.\n"


def for_latex(text: object) -> str:
    r"""What LaTeX's own fonts lack is written as its code point.

    >>> print(for_latex("R&D_1 é 攻 --"))
    R\&D\_1 \'{e} U+653B -{}-
    """
    return "".join(
        map(_character, unicodedata.normalize("NFC", " ".join(str(text).split())))
    ).replace("--", "-{}-")


def latex_table(title: str, rows: Sequence[Sequence[object]]) -> str:
    """No float, so that there can be any number of them, and the author places each."""
    header, *body = (" & ".join(map(for_latex, row)) + r" \\" for row in rows)
    lines = [
        r"\begin{center}\footnotesize\setlength{\tabcolsep}{3pt}",
        for_latex(title) + r"\par\nopagebreak\smallskip",
        rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{center}",
    ]
    return "\n".join(lines) + "\n"


def _character(character: str) -> str:
    parts = unicodedata.normalize("NFD", character)
    base, marks = parts[0], parts[1:]
    if character in _SPECIAL or " " <= character <= "~":
        return _SPECIAL.get(character, character)
    if base.isascii() and base.isalpha() and marks in _ACCENTS:
        return f"\\{_ACCENTS[marks]}{{{base}}}"
    return f"U+{ord(character):04X}"
