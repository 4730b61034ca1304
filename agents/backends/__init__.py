"""The models behind the `Backend` interface. Heavy libraries load only when they are needed."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..models import Model
    from ..requests import Backend
    from .server.client import Sender


def open_sender(model: Model, concurrency: int) -> Sender:
    """Connect to an ``openai/`` model's server, with up to `concurrency` requests in flight."""
    from .server.connection import Connection

    return Connection(model, concurrency)


def open_backend(model: Model, *, embeds: bool = False) -> Backend:
    """Make the backend of a model that needs no server. It loads nothing before its first request.

    Args:
        model: What to open.
        embeds: The model gives sentence embeddings, not replies.
    """
    if model.kind == "synthetic":
        from ..behaviours import parse_law
        from .synthetic import Synthetic

        return Synthetic(parse_law(model.path))
    if model.kind == "python":
        from .function import Function

        return model.function if hasattr(model.function, "answer") else Function(model.function)
    if embeds:
        from .embedded.vectors import SentenceVectors

        return SentenceVectors(model.path)
    from .embedded.chat import ChatModel

    return ChatModel(model)
