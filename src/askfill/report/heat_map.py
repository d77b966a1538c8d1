"""The table as a heat map."""

from itertools import compress
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, ListedColormap
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from askfill.api.model import Model
from askfill.core.arrays import Doubles, Positions
from askfill.core.checks import check_choice
from askfill.core.errors import InputError
from askfill.core.kinds import is_binary
from askfill.data.ids import Ids
from askfill.report.excerpt import Excerpt
from askfill.report.style import COLOURS, Plot, new_plot, plain, styled

PANELS = ("measured", "filled", "uncertain")

_GAP = "#f1f2f4"
# It grows lighter all the way, but stops short of a yellow that would be lost among the gaps.
_VALUES: Colormap = ListedColormap(mpl.colormaps["plasma"](np.linspace(0, 0.87, 256)))
_MOST_NAMED = 20


@styled
def plot_table(model: Model, panel: str | None = None, *, axes: Axes | None = None) -> Figure:
    """What is measured, how it is filled, and what is uncertain, with rings on the next picks.

    Rows and columns are sorted by their means. Of more than 100, a random sample is shown.

    Parameters
    ----------
    panel : {"measured", "filled", "uncertain"}, optional
        Just one of the three, which may be drawn into your own `axes`.
    """
    if panel is not None or axes is not None:
        check_choice("panel", panel, PANELS)
    if not len(model.data):
        raise InputError("The model has no measured values to plot. Tell it some first.")
    excerpt = Excerpt.of(model)
    if panel is not None:
        return draw_panel(excerpt, panel, axes)
    panels = panels_of(excerpt)
    figure = Plot((4.6 * len(panels), 4), layout="constrained")
    for k, name in enumerate(panels):
        own = figure.add_subplot(1, len(panels), k + 1)
        draw_panel(excerpt, name, own)
        own.set_title(name.capitalize(), loc="left", fontweight="bold")
    return figure


def panels_of(excerpt: Excerpt) -> list[str]:
    """Those that have something to show."""
    useful = (True, excerpt.gaps > 0, excerpt.widths is not None)
    return list(compress(PANELS, useful))


@styled
def draw_panel(excerpt: Excerpt, panel: str, axes: Axes | None = None) -> Figure:
    figure, axes = new_plot(axes, height=4, left=0.06, bottom=0.07)
    data, binary = excerpt.data, is_binary(excerpt.data.values)
    unit = "s.d. from its column's mean" if excerpt.rescaled else ""
    if panel != "uncertain":
        grid = excerpt.measured if panel == "measured" else excerpt.filled
        spread = excerpt.filled if excerpt.rescaled else data.values
        colours, limits = _VALUES, (0.0, 1.0) if binary else _limits(spread)
        label = "chance of right" if binary else unit or plain(data.value_name, 30)
    elif excerpt.widths is None:
        raise InputError('Only the default method, "bayes", knows what is uncertain.')
    else:
        grid, colours, limits = excerpt.widths, mpl.colormaps["Blues"], _limits(excerpt.widths)
        label = "width of the 90% interval" + (" (s.d.)" if unit else "")
    image = axes.imshow(
        grid,
        colours.with_extremes(bad=_GAP),
        aspect="auto",
        interpolation="none",
        vmin=limits[0],
        vmax=limits[1],
    )
    bar = figure.colorbar(image, ax=axes, aspect=28, pad=0.025, label=label)
    bar.outline.set_visible(False)
    _label(axes.yaxis, data.row_name, data.row_ids, excerpt.rows)
    _label(axes.xaxis, data.col_name, data.col_ids, excerpt.cols, rotation=90)
    axes.grid(False)
    axes.spines[:].set_visible(False)
    if panel == "uncertain":
        down, across = excerpt.places_of_picks()
        rings: dict[str, Any] = {"markersize": 9, "markeredgewidth": 2, "fillstyle": "none"}
        halo = [withStroke(linewidth=4.5, foreground="white")]
        axes.plot(across, down, "o", color=COLOURS[1], path_effects=halo, clip_on=False, **rings)
    return figure


def _limits(grid: Doubles) -> tuple[float, float]:
    """All but the most extreme values, which would take the colours from the rest."""
    low, high = np.percentile(grid, [1, 99] if grid.size > 200 else [0, 100])
    return float(low), float(high)


def _label(axis: Any, name: str, ids: Ids, shown: Positions, **text: Any) -> None:
    named = shown if len(shown) <= _MOST_NAMED else shown[:0]
    axis.set_ticks(range(len(named)), [plain(label) for label in ids.take(named)], **text)
    axis.set_tick_params(length=0, labelsize=8.5)
    sampled = f" ({len(shown)} of {len(ids):,})" if len(shown) < len(ids) else ""
    axis.set_label_text(plain(name, 24) + sampled)
