"""What all figures share."""

from __future__ import annotations

import io
import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ...base.errors import InputError
from ...base.files import replacing

COLOURS = ("#0b5c8f", "#c4500a", "#1b7f5c", "#555555", "#8d4a9c", "#8a6d00")
GREY = "#555555"
MARKERS = "osD^vPX<>*"
LINES = ("-", "--", ":", "-.")
_MOST_PLACES = 12
_CHARACTERS_AN_INCH = 14


class _Figure(Figure):
    """Shows itself in Jupyter without pyplot, whose global state a library should leave alone."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=110)
        return buffer.getvalue()


def blank(width: float, height: float) -> Figure:
    """A figure with no axes yet."""
    return _Figure((width, height), layout="constrained")


def canvas(
    panels: int = 1,
    width: float = 5.0,
    height: float = 3.5,
    share: bool = False,
    across: int | None = None,
) -> tuple[Figure, list[Axes]]:
    """A figure with some plain axes side by side, in rows of `across` if that is given."""
    columns = min(panels, across or panels)
    rows = math.ceil(panels / columns)
    figure = blank(width * columns, height * rows)
    grid = list(figure.subplots(rows, columns, squeeze=False, sharey=share).flat)
    axes = grid[:panels]
    for spare in grid[panels:]:
        spare.remove()
    for each in axes:
        tidy(each)
    return figure, axes


def tidy(axes: Axes, grid: Literal["x", "y"] = "y") -> None:
    """Give an axes two spines and a faint grid."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    axes.grid(axis=grid, color="#e6e6e6")


def plain(text: object, most: int = 44) -> str:
    """A user's text as a label: short, printable, and never read as mathematics."""
    words = "".join(char if char.isprintable() else " " for char in str(text))
    if len(words) > most:
        words = f"...{words[3 - most :]}"
    return words.replace("$", r"\$")


def series(
    axes: Axes,
    x: ArrayLike,
    rows: pd.DataFrame,
    *,
    kind: int,
    label: str,
    name: str = "",
    joined: bool = False,
) -> None:
    """Points with their intervals, from estimate, low and high, or from the columns for `name`.

    Series of one `kind` have the same colour and marker.
    """
    keys = (name, f"{name}_low", f"{name}_high") if name else ("estimate", "low", "high")
    value, low, high = (rows[key].to_numpy(float) for key in keys)
    colour = COLOURS[kind % len(COLOURS)]
    axes.errorbar(
        x,
        value,
        yerr=np.nan_to_num([value - low, high - value]).clip(0),
        fmt=MARKERS[kind % len(MARKERS)],
        linestyle=LINES[kind % len(LINES)] if joined else "none",
        color=colour,
        markerfacecolor="white" if kind % 2 else colour,
        capsize=3,
        linewidth=1.2,
        label=label,
    )


def grouped(
    axes: Axes, table: pd.DataFrame, *, along: str, by: str, kinds: Sequence[str], first: int = 0
) -> None:
    """One series for each of `kinds` that has estimates, side by side at each value of `along`."""
    everywhere = list(table[along].unique())
    places = everywhere[:_MOST_PLACES]
    if len(places) < len(everywhere):
        axes.set_xlabel(f"the first {len(places)} of {len(everywhere):,}", fontsize=8, loc="right")
    table = table[table[along].isin(places)].dropna(subset="estimate")
    present = [kind for kind in kinds if (table[by] == kind).any()]
    for at, kind in enumerate(present):
        rows = table[table[by] == kind]
        x = np.array([places.index(place) for place in rows[along]])
        offset = (at - (len(present) - 1) / 2) * 0.13
        series(axes, x + offset, rows, kind=first + kinds.index(kind), label=kind)
    labels = [plain(place).replace(" +", "\n+").replace(" (", "\n(") for place in places]
    axes.set_xticks(range(len(places)), labels, fontsize=10 if len(places) < 7 else 7)
    axes.set_xlim(-0.5, max(len(places), 1) - 0.5)
    legend(axes)


def legend(axes: Axes) -> None:
    """A legend under the axes, where it hides nothing."""
    if count := len(axes.get_legend_handles_labels()[0]):
        axes.legend(
            loc="upper center",
            bbox_to_anchor=(0.5, -0.17),
            ncols=count if count < 4 else (count + 1) // 2,
            frameon=False,
            fontsize=9,
        )


def shared_legend(figure: Figure, title: str, columns: int) -> None:
    """One legend under all of a figure's axes, naming each series once."""
    series_by_name: dict[str, Artist] = {}
    for axes in figure.axes:
        drawn, names = axes.get_legend_handles_labels()
        series_by_name |= dict(zip(names, drawn, strict=True))
    figure.legend(
        list(series_by_name.values()),
        list(series_by_name),
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=9,
        title=title,
        title_fontsize=9,
    )


def heading(axes: Axes, text: str) -> None:
    """An axes' title."""
    axes.set_title(text, loc="left", fontsize=11)


def nothing(axes: Axes, reason: str) -> None:
    """Say why an axes is empty."""
    axes.set_axis_off()
    axes.text(0.5, 0.5, reason, ha="center", va="center", color=GREY, transform=axes.transAxes)


def finish(
    figure: Figure, synthetic: bool, path: str | Path | None = None, about: str = ""
) -> Figure:
    """Label a figure with what it shows, and save it if there is a path.

    Args:
        figure: From one of the functions of `OF_A_STUDY` or `OF_A_SWEEP`.
        synthetic: Whether to say that the agents were synthetic, and not a model.
        path: A file ending in .png, .svg or .pdf. Its folder is made if need be.
        about: A few words on the study, for the top corner.

    Returns:
        The same figure.

    Raises:
        InputError: The path has another ending.

    Example:
        >>> from swaylab.analysis import figures
        >>> figure = figures.OF_A_STUDY["spread"](tables)
        >>> figures.finish(figure, tables.synthetic, "spread.png").get_suptitle()
        'synthetic agents, not a model'
    """
    labels = []
    if about:
        labels.append(plain(about, 200))
    if synthetic:
        labels.append("synthetic agents, not a model")
    if labels:
        lines = textwrap.fill("; ".join(labels), int(figure.get_figwidth() * _CHARACTERS_AN_INCH))
        figure.suptitle(lines, x=0.99, ha="right", fontsize=9, color=GREY)
    if path is not None:
        suffix = Path(path).suffix.lower()
        if suffix not in (".png", ".svg", ".pdf"):
            raise InputError(f"{path}: a figure's name must end in .png, .svg or .pdf.")
        with replacing(Path(path)) as partial:
            figure.savefig(partial, format=suffix.removeprefix("."), dpi=150)
    return figure
