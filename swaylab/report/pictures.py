"""Figures by name, for the report and for `Results.figure`."""

from __future__ import annotations

import base64
import io
import warnings
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from ..analysis import Tables, figures
from ..analysis.figures.weights import weights_of_cells
from ..text.findings import describe
from ..text.overview import Overview


@dataclass(frozen=True)
class Picture:
    """A figure, rendered."""

    png: bytes
    description: str

    @classmethod
    def of(cls, figure: Figure, description: str) -> Picture:
        """Render a figure."""
        buffer = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(buffer, format="png", dpi=130)
        return cls(buffer.getvalue(), description)

    @property
    def address(self) -> str:
        """The picture as a data URL."""
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


def study_figure(tables: Tables, name: str, path: str | Path | None = None) -> Figure:
    """One of `figures.OF_A_STUDY`, labelled with what it shows."""
    figure = figures.OF_A_STUDY[name](tables)
    return figures.finish(figure, tables.synthetic, path, describe([tables]))


def sweep_figure(overview: Overview, name: str, path: str | Path | None = None) -> Figure:
    """One of `figures.OF_A_SWEEP`, or ``weights`` for all the cells."""
    if name == "weights":
        figure = weights_of_cells(overview.cells)
    else:
        axes = list(next(iter(overview.axes.values()), ()))
        figure = figures.OF_A_SWEEP[name](overview.comparison, axes)
    return figures.finish(figure, overview.synthetic, path, overview.about)
