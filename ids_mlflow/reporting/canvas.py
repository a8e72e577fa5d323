"""The look that all figures share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

_STYLE = {
    "text.parse_math": False,  # a label with dollar signs stays text
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "font.size": 9,
    "axes.titlesize": 10,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "image.interpolation": "nearest",
}
# MLflow fits a figure to its pane's width and does not scroll, so a taller one is cut off.
_WIDE = 1.6


@contextmanager
def styled() -> Iterator[None]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield


@contextmanager
def figure(path: Path, width: float, height: float, pdf: bool = False) -> Iterator[Figure]:
    """A figure of at least that size in inches, saved when the block ends."""
    width = max(width, _WIDE * height)
    with styled():
        drawing = Figure(
            (width, height), layout="constrained", dpi=150 if width * height < 150 else 100
        )
        yield drawing
        drawing.savefig(path, pil_kwargs={"compress_level": 1})
        if pdf:
            drawing.savefig(path.with_suffix(".pdf"))


def short(name: str, most: int = 28) -> str:
    return name if len(name) <= most else name[: most - 1] + "…"


def line_style(number: int) -> dict[str, object]:
    """Forty different lines."""
    return {
        "color": f"C{number % 10}",
        "linestyle": ("-", "--", ":", "-.")[number // 10 % 4],
        "linewidth": 1.1,
    }
