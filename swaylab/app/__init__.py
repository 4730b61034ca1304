"""The browser app. Importing this starts nothing and needs no Solara."""

from .server import serve

__all__ = ["serve"]
