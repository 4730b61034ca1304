"""The models behind the `Backend` interface. Heavy libraries load only when they are needed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..models import Model
    from ..requests import Backend


def open_backend(
    model: Model, *, embeds: bool = False, concurrency: int = 16, adapted: Sequence[str] = ()
) -> Backend:
    """Make the backend for a model. Nothing is loaded or sent before its first request.

    Args:
        model: What to open.
        embeds: The model gives sentence embeddings, not replies.
        concurrency: The most requests in flight to a server.
        adapted: What an earlier check found that the server refuses.
    """
    if model.kind == "openai":
        from .server.client import Server

        return Server(model, concurrency, adapted)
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
