"""Plots as SVG pictures that a page can hold."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib as mpl
from matplotlib.figure import Figure

# An SVG is drawn in points, and its labels are found again where that left them.
_POINTS_PER_INCH = 72


@contextmanager
def for_svg() -> Iterator[None]:
    """Text stays text, so the browser draws it, in whatever font has its characters."""
    as_text = mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "askfill"})
    with as_text, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        yield


def svg_address(plot: Figure) -> str:
    """Laying a plot out nearly doubles its cost, so its margins stay unless they cut a label."""
    layout, dpi = plot.get_layout_engine(), plot.dpi
    plot.set_layout_engine(None)
    plot.set_dpi(_POINTS_PER_INCH)
    picture = _drawn(plot)
    if layout is not None and _is_cut(plot):
        plot.set_dpi(dpi)
        layout.execute(plot)
        picture = _drawn(plot)
    return "data:image/svg+xml;base64," + base64.b64encode(picture).decode()


def _drawn(plot: Figure) -> bytes:
    plot.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()


def _is_cut(plot: Figure) -> bool:
    """An axis's label lies beyond its ticks' labels, so it is the first to go over the edge."""
    outermost = [(axes.xaxis.label, axes.yaxis.label, axes.get_legend()) for axes in plot.axes]
    boxes = [part.get_window_extent() for parts in outermost for part in parts if part]
    return any(plot.bbox.count_contains(box.corners()) < 4 for box in boxes)
