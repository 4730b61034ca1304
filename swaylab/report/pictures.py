"""Figures by name, for the report and for `Results.figure`."""

from __future__ import annotations

import base64
import io
import warnings
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.text import Text

from ..analysis import Tables, figures
from ..analysis.figures.guards import MOST_GUARDS, guards_of_cells
from ..analysis.figures.team import teams_of_cells
from ..analysis.figures.weights import weights_of_cells
from ..text.findings import describe
from ..text.overview import Overview

OF_ALL_CELLS = ("weights", "team", "guards")  # Figures of a study that a sweep has too.
_CELLS_LOOKED_AT = 16  # For distinct teams. Each has to be loaded.
_DOTS_AN_INCH = 130
_CSS_PIXELS_AN_INCH = 96


@dataclass(frozen=True)
class Picture:
    """A figure, rendered.

    Attributes:
        width: In CSS pixels, at which its text has its intended size. So has `height`.
        words: All the text that is drawn in it.
    """

    png: bytes
    description: str
    width: int = 0
    height: int = 0
    words: str = ""

    @classmethod
    def of(cls, figure: Figure, description: str) -> Picture:
        """Render a figure."""
        buffer = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(buffer, format="png", dpi=_DOTS_AN_INCH)
        width, height = (round(side * _CSS_PIXELS_AN_INCH) for side in figure.get_size_inches())
        words = " ".join(text.get_text() for text in figure.findobj(Text))
        return cls(buffer.getvalue(), description, width, height, words)

    @property
    def address(self) -> str:
        """The picture as a data URL."""
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


def study_figure(tables: Tables, name: str, path: str | Path | None = None) -> Figure:
    """One of `figures.OF_A_STUDY`, labelled with what it shows."""
    figure = figures.OF_A_STUDY[name](tables)
    return figures.finish(figure, tables.synthetic, path, describe([tables]))


def sweep_figure(overview: Overview, name: str, path: str | Path | None = None) -> Figure:
    """One of `figures.OF_A_SWEEP`, or of `OF_ALL_CELLS`."""
    if name == "weights":
        figure = weights_of_cells(overview.cells)
    elif name == "team":
        cells = ((cell, overview.cells[cell]) for cell in overview.by_topology[:_CELLS_LOOKED_AT])
        figure = teams_of_cells(cells, len(overview.cells))
    elif name == "guards":
        guarded = {cell: overview.cells[cell] for cell in overview.guarded[:MOST_GUARDS]}
        figure = guards_of_cells(guarded, len(overview.guarded))
    else:
        axes = list(next(iter(overview.axes.values()), ()))
        figure = figures.OF_A_SWEEP[name](overview.comparison, axes)
    return figures.finish(figure, overview.synthetic, path, overview.about)
