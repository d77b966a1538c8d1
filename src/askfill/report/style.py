"""The look that all plots share. No meaning rests on a hue alone."""

import io
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from askfill.data.wording import printable

INK, GREY, FAINT = "#1c2430", "#68717e", "#e4e7eb"
# Okabe and Ito's colours, which stay apart in colour-blind vision.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")

_MARKERS = "os^Dv<>"
_LONGEST_LABEL = 16
_SETTINGS: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10.5,
    "grid.color": FAINT,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "lines.markersize": 4.5,
    "text.color": INK,
    "text.parse_math": True,
    "text.usetex": False,
    "xtick.color": GREY,
    "xtick.labelsize": 9.5,
    "ytick.color": GREY,
    "ytick.labelsize": 9.5,
}

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Plot(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=110)
        return picture.getvalue()


def styled(draw: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Draw with askfill's settings, and leave the user's as they were."""

    @wraps(draw)
    def with_settings(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        with mpl.rc_context(_SETTINGS):
            return draw(*args, **kwargs)

    return with_settings


def new_plot(
    axes: Axes | None = None, height: float = 3.6, left: float = 0.16, bottom: float = 0.135
) -> tuple[Figure, Axes]:
    """The user's axes and their figure, or new ones that are narrow enough for a phone.

    `left` and `bottom` are the shares that the usual labels need, until the plot is laid out.
    """
    margins = {"left": left, "bottom": bottom, "right": 0.94, "top": 0.945}
    axes = axes or Plot((4.8, height), layout="constrained").subplots(gridspec_kw=margins)
    figure = axes.figure.figure
    assert isinstance(figure, Figure)
    return figure, axes


def line_style(k: int | None) -> dict[str, Any]:
    """The colour and the marker of the k-th line, or of the baseline."""
    if k is None:
        return {"color": GREY, "marker": "x", "linestyle": "--", "linewidth": 1.4}
    return {"color": COLOURS[k % len(COLOURS)], "marker": _MARKERS[k % len(_MARKERS)]}


def short_numbers() -> FuncFormatter:
    """Ticks such as 0.25, 500, 1.5k and 2M."""

    def worded(number: float, _: object) -> str:
        for unit, suffix in ((1e6, "M"), (1e3, "k")):
            if unit <= abs(number) < 1e9:
                return f"{number / unit:g}{suffix}"
        return f"{number:g}"

    return FuncFormatter(worded)


def plain(thing: object, longest: int = _LONGEST_LABEL) -> str:
    r"""A user's text as a label: short, never read as a formula, and with no blank boxes.

    A character that the font lacks is spelled out, unless an SVG viewer is left to draw the text.

    >>> print(plain("$x^2$"), plain("\u85ac"), plain("a very long name, number 7"))
    \$x^2\$ \u85ac a very l…umber 7
    """
    text = printable(str(thing))
    if mpl.rcParams["svg.fonttype"] != "none":
        font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
        text = "".join(c if font.get_char_index(ord(c)) else ascii(c)[1:-1] for c in text)
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    return text.replace("$", r"\$")
