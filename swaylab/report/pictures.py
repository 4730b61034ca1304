"""Figures by name, for the report and for `Results.figure`."""

from __future__ import annotations

import base64
import io
import warnings
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from ..analysis import Tables, figures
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
    about = f"{tables.topology.name}, {len(tables.panel.question_ids)} questions"
    return figures.finish(figures.OF_A_STUDY[name](tables), tables.synthetic, path, about)


def sweep_figure(overview: Overview, name: str, path: str | Path | None = None) -> Figure:
    """One of `figures.OF_A_SWEEP`."""
    axes = list(next(iter(overview.axes.values()), ()))
    synthetic = any(tables.synthetic for tables in overview.cells.values())
    return figures.finish(figures.OF_A_SWEEP[name](overview.comparison, axes), synthetic, path)
