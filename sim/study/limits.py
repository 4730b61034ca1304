"""How large a study may be."""

from __future__ import annotations

from ...base.errors import InputError

MAX_CELLS = 5_000
MAX_CALLS = 100_000_000


def check_cells(count: int) -> None:
    """Refuse a sweep that has at least so many cells, if that is too many."""
    if count > MAX_CELLS:
        raise InputError(
            f"The sweep has more than {MAX_CELLS:,} cells. Shorten its axes; 'every edge' and "
            "'every node' give a cell for each."
        )


def check_study_calls(count: int) -> None:
    """Refuse one study that plans too many calls."""
    if count > MAX_CALLS:
        raise InputError(
            f"This study plans up to {count:,} calls; the limit is {MAX_CALLS:,}. "
            "Use fewer questions, repeats, nodes or rounds."
        )


def check_sweep_calls(count: int) -> None:
    """Refuse a sweep whose cells plan at least so many calls, if that is too many."""
    if count > MAX_CALLS:
        raise InputError(
            f"The sweep plans more than {MAX_CALLS:,} calls. Shorten its axes, or use fewer "
            "questions, repeats, nodes or rounds."
        )
