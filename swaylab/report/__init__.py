"""One self-contained HTML page for a run, and a short form of it for Jupyter.

The modules here take plain data, which a `Run` hands to them.
"""

from __future__ import annotations

from pathlib import Path
from typing import Protocol

__all__ = ["notebook_view", "write_report"]


class _Run(Protocol):
    def report(self) -> Path: ...


class _Results(Protocol):
    def _repr_html_(self) -> str: ...


def write_report(run: _Run) -> Path:
    """Write a run's report. This is `Run.report` as a function.

    Args:
        run: A `Run`.

    Returns:
        The path of ``report.html``.

    Example:
        >>> from swaylab.report import write_report
        >>> write_report(run).name
        'report.html'
    """
    return run.report()


def notebook_view(results: _Results) -> str:
    """Make what Jupyter shows for a run or a log: findings, the main tables and the main figure.

    Args:
        results: A `Run`, or other `Results`.

    Returns:
        A fragment of HTML.

    Example:
        >>> from swaylab.report import notebook_view
        >>> "<table>" in notebook_view(run)
        True
    """
    return results._repr_html_()
