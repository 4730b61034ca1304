"""One self-contained HTML page for a run, and a short form of it for Jupyter."""

from .page import notebook_view, write_report

__all__ = ["notebook_view", "write_report"]
