"""What all plots share: figures, colours and labels."""

import io
import math
import warnings
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from fuzzydsl.inspect.wording import printable, shortened
from fuzzydsl.model.variables import Input, Output

GREY = "#c9ced6"
_COLOURS = matplotlib.color_sequences["tab10"] + matplotlib.color_sequences["tab20"][1::2]
_LONGEST_LABEL = 32
_NO_METADATA = dict.fromkeys(("Date", "Creator", "Format", "Type"))


def colour(number: int) -> tuple[float, float, float]:
    return matplotlib.colors.to_rgb(_COLOURS[number % len(_COLOURS)])


def label(text: str, longest: int = _LONGEST_LABEL) -> str:
    """A name from the data, short enough to fit, and safe from being read as math."""
    return shortened(printable(text), longest).replace("$", r"\$")


def variable_label(variable: Input | Output) -> str:
    return label(variable.name) + (f" ({label(variable.unit, 12)})" if variable.unit else "")


class Drawing(Figure):
    """A figure that a notebook shows without pyplot."""

    caption = ""

    def svg(self) -> bytes:
        content = io.BytesIO()
        # Text stays text, so the browser's fonts draw the scripts that matplotlib's own lacks.
        with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "fuzzydsl"}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            # `savefig` would draw everything twice, the first time only to lay it out.
            canvas, dpi = self.canvas, self.dpi
            FigureCanvasSVG(self).print_svg(content, metadata=_NO_METADATA)  # type: ignore[no-untyped-call]
            self.canvas, self.dpi = canvas, dpi
        return content.getvalue()

    def _repr_svg_(self) -> str:
        return self.svg().decode()


def panels(count: int, size: tuple[float, float] = (3.5, 2.4), across: int = 3) -> tuple[Drawing, list[Axes]]:
    columns, rows = min(count, across), math.ceil(count / across)
    # The tight layout measures each label once and the constrained one twice, but only that places a colour bar well.
    figure = Drawing((size[0] * columns, size[1] * rows), layout="tight" if count > 1 else "constrained")
    axes = [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
    for one in axes:
        one.spines[["top", "right"]].set_visible(False)
        one.tick_params(labelsize=8)
    return figure, axes


def legend(axes: Axes, handles: Sequence[Artist], names: Sequence[str]) -> None:
    """Above the plot, where it hides nothing."""
    labels = [label(name, 18) for name in names]
    columns = max(min(len(labels), 52 // (max(map(len, labels)) + 5)), 1)
    style = {"frameon": False, "fontsize": 8, "handlelength": 1.1, "columnspacing": 1.0, "handletextpad": 0.4}
    axes.legend(handles, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, borderaxespad=0, **style)


def colour_bar(axes: Axes, image: AxesImage, text: str) -> None:
    bar = axes.figure.colorbar(image, ax=axes, pad=0.02)
    bar.set_label(text, fontsize=9)
    bar.ax.tick_params(labelsize=8)


def bars(axes: Axes, names: Sequence[str], sizes: Sequence[float], is_marked: Sequence[bool] | None = None) -> None:
    """Named bars from the top down. Those that are not marked are grey."""
    colours = [colour(0) if marked else GREY for marked in is_marked or [True] * len(names)]
    axes.barh(np.arange(len(names)), sizes, color=colours)
    axes.set_yticks(np.arange(len(names)), [label(name) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
